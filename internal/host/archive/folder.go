package archive

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

const maxLinkedFolders = 4 // within one another, which ends a loop

// walkFolder follows only the links that root made to root's public files, as
// Debian's packages have them. The folder may be a site's, and change meanwhile.
func walkFolder(dir, prefix string, visit Visit, depth int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		as := path.Join(prefix, name)
		if found.Type().IsRegular() {
			return visitFile(root.OpenFile, name, as, visit)
		}
		if found.Type() == fs.ModeSymlink && isRootsAlone(dir, name) {
			target, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
			switch info, err := os.Stat(target); {
			case err != nil || info.Mode()&0o004 == 0 || !isRootsAlone("/", target[1:]):
			case info.Mode().IsRegular():
				return visitFile(os.OpenFile, target, as, visit)
			case info.IsDir() && depth < maxLinkedFolders:
				return walkFolder(target, as, visit, depth+1)
			}
		}
		return visit.named(as, Entry{Mode: found.Type()})
	})
}

// isRootsAlone reports whether root owns each step from dir to name.
func isRootsAlone(dir, name string) bool {
	for ; ; name = path.Dir(name) {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil || info.Sys().(*syscall.Stat_t).Uid != 0 {
			return false
		}
		if name == "." {
			return true
		}
	}
}

func visitFile(open func(string, int, fs.FileMode) (*os.File, error), name, as string, visit Visit) error {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return visit.named(as, Entry{Mode: info.Mode(), Size: info.Size(), Content: file})
}
