package state

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"lempctl/internal/host/files"
	"lempctl/vhost"
)

// Plan is the files of the next generation and how they differ from the live ones.
type Plan struct {
	Files   []vhost.File
	Changes []Change

	unchanged map[string]bool
}

// Change is one file that differs.
type Change struct {
	Verb          string // add, change or remove
	Path          string
	Before, After []byte
	Secret        bool
	// Drifted is set where Before is not what lempctl wrote.
	Drifted bool
	Place   vhost.Place
	Effects []vhost.Effect
}

// Compare plans the step from live, which may be nil, to the files. It reads
// what is on the disk, and so notices files that were edited by hand.
func Compare(live *Generation, next []vhost.File) (Plan, error) {
	plan := Plan{Files: next, unchanged: map[string]bool{}}
	left := map[string]Entry{}
	if live != nil {
		left = maps.Clone(live.Manifest)
	}
	for _, file := range next {
		change := Change{Verb: "add", Path: file.Path, After: file.Content, Secret: file.Secret, Place: file.Place, Effects: file.Effects}
		if entry, known := left[file.Path]; known {
			delete(left, file.Path)
			present, err := change.readBefore(live, entry)
			if err != nil {
				return plan, err
			}
			if present && bytes.Equal(change.Before, file.Content) && !change.Drifted && entry.Place == file.Place {
				plan.unchanged[file.Path] = true
				continue
			}
			change.Verb = "change"
		}
		plan.Changes = append(plan.Changes, change)
	}
	for _, path := range slices.Sorted(maps.Keys(left)) {
		entry := left[path]
		change := Change{Verb: "remove", Path: path, Secret: entry.Secret, Place: entry.Place, Effects: entry.Effects}
		if _, err := change.readBefore(live, entry); err != nil {
			return plan, err
		}
		plan.Changes = append(plan.Changes, change)
	}
	return plan, nil
}

func (c *Change) readBefore(live *Generation, entry Entry) (present bool, err error) {
	c.Before, err = os.ReadFile(filepath.Join(live.Dir, c.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	c.Drifted = digest(c.Before) != entry.SHA256
	return true, err
}

// KeepCopy saves someone else's text before it is replaced, and returns where.
func (s Store) KeepCopy(name string, content []byte) (string, error) {
	root := filepath.Join(s.Root, "replaced")
	path := filepath.Join(root, time.Now().UTC().Format("20060102T150405Z")+"-"+digest(content)[:8], name)
	if err := errors.Join(files.Dir(root, 0o700, files.SameGroup), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return "", err
	}
	return path, files.Replace(path, content, 0o600)
}
