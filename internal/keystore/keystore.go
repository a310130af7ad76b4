// Package keystore keeps key sets on the disk, each as an immutable folder.
package keystore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lempctl/certs"
	"lempctl/internal/fault"
	"lempctl/internal/host/files"
	"lempctl/vhost"
)

// keptSets is no fewer than the generations that are kept, each of which names one set.
const keptSets = 12

// Name returns what a set is called once it is written.
func Name(owner string, set *certs.Set) vhost.KeySet {
	sum := sha256.Sum256(slices.Concat(set.Certificate().Raw, []byte(set.Pins()[1])))
	return vhost.KeySet{Owner: owner, ID: fmt.Sprintf("%s-%x", set.Certificate().NotBefore.UTC().Format("20060102"), sum[:4])}
}

// LinkPath returns the link through which the admin finds an owner's keys.
func LinkPath(owner string) string { return filepath.Join(vhost.CertsDir, owner) }

// Read reads a set.
func Read(name vhost.KeySet) (*certs.Set, error) {
	set, err := certs.ReadSet(os.DirFS(name.Dir()), name.Owner)
	if err != nil {
		return nil, fault.New("cannot read the keys in %s: %w", name.Dir(), err).
			Hint("restore the folder from a backup; or delete it and run lempctl addsite %s for new keys and pins", name.Owner)
	}
	return set, nil
}

// Last names the set that the owner had last, also once its site is deleted. Its ID is "" if there is none.
func Last(owner string) vhost.KeySet {
	name := vhost.KeySet{Owner: owner}
	if dir, err := filepath.EvalSymlinks(LinkPath(owner)); err == nil {
		name.ID = filepath.Base(dir)
	}
	return name
}

// Write stores a set, which Caddy's group may read but for the backup key.
func Write(name vhost.KeySet, set *certs.Set, caddyGroup int) error {
	contents, err := set.Files(name.Owner)
	if err != nil {
		return err
	}
	ownerDir := filepath.Dir(name.Dir())
	partial := filepath.Join(ownerDir, ".partial")
	err = errors.Join(files.Dir(vhost.KeysDir, 0o750, caddyGroup), os.RemoveAll(partial), files.Dir(partial, 0o755, files.SameGroup))
	for _, file := range contents {
		mode, group := fs.FileMode(0o644), files.SameGroup
		if file.Name == name.Owner+".key" {
			mode, group = 0o640, caddyGroup
		} else if strings.HasSuffix(file.Name, ".key") {
			mode = 0o600
		}
		if err == nil {
			err = files.Create(filepath.Join(partial, file.Name), file.Content, mode, group)
		}
	}
	if err == nil {
		err = errors.Join(files.Sync(partial), os.Rename(partial, name.Dir()), files.Sync(ownerDir), files.Sync(vhost.KeysDir))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	// If this command goes no further, the next one finds these keys.
	if Last(name.Owner).ID == "" {
		return Link(name)
	}
	return nil
}

// Link points the owner's link at the set, and deletes the owner's oldest sets.
func Link(name vhost.KeySet) error {
	target := filepath.Join("..", filepath.Base(vhost.KeysDir), name.Owner, name.ID)
	if present, _ := os.Readlink(LinkPath(name.Owner)); present == target {
		return nil
	}
	if err := errors.Join(os.MkdirAll(vhost.CertsDir, 0o755), files.Link(target, LinkPath(name.Owner))); err != nil {
		return err
	}
	ownerDir := filepath.Dir(name.Dir())
	entries, err := os.ReadDir(ownerDir)
	var others []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != name.ID {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range others[min(len(others), keptSets-1):] {
		err = errors.Join(err, os.RemoveAll(filepath.Join(ownerDir, old.Name())))
	}
	return err
}

// Paths returns all that the store may hold for an owner.
func Paths(owner string) []string {
	return []string{LinkPath(owner), filepath.Join(vhost.KeysDir, owner)}
}
