package backup

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"lempctl/internal/host/files"
	"lempctl/internal/progress"
	"lempctl/internal/state"
	"lempctl/vhost"
)

// adminFile is one of the custom files, hooks and ACME accounts, as it was on the disk.
type adminFile struct {
	Path string      `json:"path"` // within /etc/lempctl
	Mode fs.FileMode `json:"mode"`
	UID  int         `json:"uid"`
	GID  int         `json:"gid"`

	content []byte
}

const customFolder = "custom"

var adminFolders = []string{customFolder, "hooks", "acme"}

// largestAdminFile bounds the memory that they take.
const largestAdminFile = 16 << 20

func (f adminFile) isAdmins() bool {
	folder, _, isInside := strings.Cut(f.Path, "/")
	return fs.ValidPath(f.Path) && isInside && slices.Contains(adminFolders, folder)
}

func (f adminFile) isOf(site vhost.Domain) bool {
	return strings.HasPrefix(f.Path, path.Join(customFolder, string(site))+"/")
}

// readAdminFiles reads the server's and one site's. A link to a file is saved as that file, since its target is not saved,
// and so is a link that stands for the site's custom folder.
func readAdminFiles(etc string, site vhost.Domain, isSite map[vhost.Domain]bool, report *progress.Reporter) (all []adminFile, err error) {
	root := os.DirFS(etc)
	var visit fs.WalkDirFunc
	visit = func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		info, _ := fs.Stat(root, name)
		owner, isFolder := vhost.Domain(entry.Name()), info != nil && info.IsDir()
		isSites := isFolder && path.Dir(name) == customFolder && (owner == site || isSite[owner])
		switch {
		case entry.IsDir() && isSites && owner != site:
			return fs.SkipDir
		case entry.IsDir(), isSites && owner != site:
			return nil
		case isSites:
			return fs.WalkDir(root, name, visit)
		}
		if info == nil || !info.Mode().IsRegular() || info.Size() > largestAdminFile {
			report.Warn("%s is not saved, since it is not a file of up to %d MB", filepath.Join(etc, name), largestAdminFile>>20)
			return nil
		}
		stat := info.Sys().(*syscall.Stat_t)
		content, err := fs.ReadFile(root, name)
		all = append(all, adminFile{name, info.Mode().Perm(), int(stat.Uid), int(stat.Gid), content})
		return err
	}
	for _, folder := range adminFolders {
		err = errors.Join(err, fs.WalkDir(root, folder, visit))
	}
	return all, err
}

// placement is a change to the admin's files that can be taken back.
type placement struct {
	store  state.Store
	report *progress.Reporter
	undos  []func() error
}

// put writes a file, and keeps a copy of another text that is there.
func (p *placement) put(file adminFile, to owners) error {
	target := filepath.Join(p.store.Root, file.Path)
	if present, err := os.ReadFile(target); err == nil && bytes.Equal(present, file.content) {
		return nil
	}
	if err := p.setAside(target); err != nil {
		return err
	}
	p.undos = append(p.undos, func() error { return files.Remove(target) })
	mode := fs.FileMode(0o755)
	if path.Dir(file.Path) == "acme" {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(target), mode); err != nil {
		return err
	}
	if err := files.Replace(target, file.content, 0o600); err != nil {
		return err
	}
	// An owner who is not known here becomes root, and no site: root reads and runs these files.
	return files.Mode{Path: target, Perm: file.Mode.Perm(), UID: to.users[file.UID], GID: to.groups[file.GID]}.Set()
}

// setAside removes a file, if there is one, and keeps a copy.
func (p *placement) setAside(target string) error {
	info, err := os.Lstat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if link, err := os.Readlink(target); err == nil {
		p.report.Warn("%s was a link to %s, which stays as it is", target, link)
		p.undos = append(p.undos, func() error { return files.Link(link, target) })
		return files.Remove(target)
	}
	content, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	kept, err := p.store.KeepCopy(target, content)
	if err != nil {
		return err
	}
	p.report.Warn("the backup does not have %s as it is now; that is kept as %s", target, kept)
	owner := info.Sys().(*syscall.Stat_t)
	p.undos = append(p.undos, func() error {
		return errors.Join(files.Replace(target, content, 0o600), files.Mode{Path: target, Perm: info.Mode().Perm(), UID: int(owner.Uid), GID: int(owner.Gid)}.Set())
	})
	return files.Remove(target)
}

func (p *placement) undo() (err error) {
	for _, undo := range slices.Backward(p.undos) {
		err = errors.Join(err, undo())
	}
	p.undos = nil
	return err
}

// putSites gives a site the custom files of the backup. One that it did not have then would come in at the next reload.
func (p *placement) putSites(site vhost.Domain, all []adminFile, to owners) error {
	for _, kind := range vhost.CustomKinds() {
		name := path.Join(customFolder, string(site), string(kind))
		if !slices.ContainsFunc(all, func(f adminFile) bool { return f.Path == name }) {
			if err := p.setAside(filepath.Join(p.store.Root, name)); err != nil {
				return err
			}
		}
	}
	for _, file := range all {
		if file.isOf(site) {
			if err := p.put(file, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// putServers writes only the files that are missing, so that the admin can mend one that the new server refuses.
func (p *placement) putServers(savedSite vhost.Domain, all []adminFile, to owners) error {
	for _, file := range all {
		target := filepath.Join(p.store.Root, file.Path)
		switch present, err := os.ReadFile(target); {
		case file.isOf(savedSite):
		case errors.Is(err, fs.ErrNotExist):
			if err := p.put(file, to); err != nil {
				return err
			}
		case !bytes.Equal(present, file.content):
			p.report.Warn("%s differs from the backup's, and stays as it is", target)
		}
	}
	return nil
}
