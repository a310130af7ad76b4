package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Mode is the owner and the permissions that a path should have.
type Mode struct {
	Path     string
	Perm     fs.FileMode
	UID, GID int // GID may be SameGroup
}

// Wrong says how the path differs, or returns "". One that is missing or a link has no mode to be wrong.
func (m Mode) Wrong() string {
	info, err := os.Lstat(m.Path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return ""
	}
	switch owner := info.Sys().(*syscall.Stat_t); {
	case int(owner.Uid) != m.UID:
		return fmt.Sprintf("belongs to the user %d, and should to %d", owner.Uid, m.UID)
	case m.GID != SameGroup && int(owner.Gid) != m.GID:
		return fmt.Sprintf("belongs to the group %d, and should to %d", owner.Gid, m.GID)
	case info.Mode().Perm() != m.Perm:
		return fmt.Sprintf("has the mode %o, and should have %o", info.Mode().Perm(), m.Perm)
	}
	return ""
}

// Set gives the path its owner and permissions.
func (m Mode) Set() error {
	return errors.Join(os.Lchown(m.Path, m.UID, m.GID), os.Chmod(m.Path, m.Perm))
}
