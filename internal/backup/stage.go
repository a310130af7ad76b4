package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"lempctl/internal/fault"
	"lempctl/internal/host/facts"
	"lempctl/internal/host/files"
	"lempctl/internal/sitedir"
)

// stage is where a site's files are put together. It is in the site's folder, so on its disk, and only root can enter it.
//
// The site's folder itself is never replaced: PHP and the jobs have it as a mount, and so see the swap at once.
type stage struct {
	siteDir string
	// madeSiteDir is set if the site had no folder.
	madeSiteDir bool
}

func (s stage) dir() string     { return filepath.Join(s.siteDir, sitedir.RestoreFolder) }
func (s stage) content() string { return filepath.Join(s.dir(), "content") }

// intactMark shows that nothing has deleted the stage, or a part of it.
func (s stage) intactMark() string { return filepath.Join(s.dir(), "intact") }

// checkSiteDir refuses a folder in which a swap would be unsafe.
func checkSiteDir(siteDir string) error {
	info, err := os.Lstat(siteDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.IsDir() || info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&0o022 != 0 {
		return fault.New("%s must be a folder that only root can write to", siteDir).Hint("move it away, or run: chown root %[1]s && chmod go-w %[1]s", siteDir)
	}
	mounts, err := facts.MountsBelow(siteDir)
	for _, mount := range mounts {
		for _, name := range append([]string{sitedir.RestoreFolder}, contentFolders...) {
			if inside, _ := filepath.Rel(filepath.Join(siteDir, name), mount); filepath.IsLocal(inside) {
				return fault.New("%s is a mount, and a restore would empty it", mount).Hint("unmount it first")
			}
		}
	}
	return err
}

// newStage first clears what a killed restore left.
func newStage(siteDir string) (stage, error) {
	s := stage{siteDir, !files.Exists(siteDir)}
	if err := checkSiteDir(siteDir); err != nil {
		return s, err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(siteDir), 0o755), os.RemoveAll(s.dir())); err != nil {
		return s, err
	}
	if err := os.MkdirAll(s.content(), 0o700); err != nil {
		return s, err
	}
	return s, os.WriteFile(s.intactMark(), nil, 0o600)
}

func (s stage) checkIntact() error {
	if !files.Exists(s.intactMark()) {
		return fault.New("%s was deleted meanwhile", s.dir()).Hint("run the same command again")
	}
	return checkSiteDir(s.siteDir)
}

// swap puts each folder that the stage has in the place of the site's, which the stage then holds.
func (s stage) swap() error {
	for _, name := range contentFolders {
		staged, live := filepath.Join(s.content(), name), filepath.Join(s.siteDir, name)
		if info, _ := os.Lstat(staged); info == nil || !info.IsDir() {
			continue // an incomplete backup
		}
		if err := exchange(staged, live); err != nil {
			return err
		}
	}
	return files.Sync(s.siteDir)
}

func exchange(staged, live string) error {
	switch err := unix.Renameat2(unix.AT_FDCWD, staged, unix.AT_FDCWD, live, unix.RENAME_EXCHANGE); {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOENT):
		return os.Rename(staged, live)
	case !errors.Is(err, unix.EINVAL):
		return &os.LinkError{Op: "exchange", Old: staged, New: live, Err: err}
	}
	// NFS, and ZFS before 2.2, have no exchange.
	aside := staged + ".earlier"
	if err := os.Rename(live, aside); err != nil {
		return err
	}
	if err := os.Rename(staged, live); err != nil {
		return errors.Join(err, os.Rename(aside, live))
	}
	return nil
}

// discard deletes the stage. It follows no link, whatever a process of the site still does in its earlier folders.
func (s stage) discard() error {
	if err := checkSiteDir(s.siteDir); err != nil {
		return err
	}
	err := os.RemoveAll(s.dir())
	if s.madeSiteDir {
		_ = os.Remove(s.siteDir) // it is empty only if the restore failed
	}
	return err
}
