package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"lempctl/internal/fault"
	"lempctl/internal/host/files"
	"lempctl/vhost"
)

// Passwords are those that a site's own files and database depend on. Like its
// keys they are kept outside the generations, and so last until the data is purged.
type Passwords struct {
	Version  int    `yaml:"version"`
	Database string `yaml:"database,omitempty"`
	// The administrator's login, if lempctl installed the site's WordPress.
	AdminUser     string `yaml:"wordpress-user,omitempty"`
	AdminPassword string `yaml:"wordpress-password,omitempty"`
}

const passwordsVersion = 1

// PasswordsFile returns where a site's passwords are kept.
func (s Store) PasswordsFile(site vhost.Domain) string {
	return filepath.Join(s.Root, "passwords", site.User()+".yaml")
}

// Passwords returns a site's, which are empty if it has none.
func (s Store) Passwords(site vhost.Domain) (Passwords, error) {
	file := s.PasswordsFile(site)
	return readPasswords(os.DirFS(filepath.Dir(file)), file)
}

// readPasswords reads the file from dir, and names it in full in an error.
func readPasswords(dir fs.FS, file string) (Passwords, error) {
	var p Passwords
	switch err := decode(dir, filepath.Base(file), &p); {
	case p.Version > passwordsVersion:
		return Passwords{}, unreadable(file, errNewer)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		// The parser's message may quote a password.
		return Passwords{}, fault.New("%s is damaged", file).Hint("restore it from a backup, or delete it to have a new database password made")
	}
	return p, nil
}

// SetPasswords stores a site's.
func (s Store) SetPasswords(site vhost.Domain, p Passwords) error {
	p.Version = passwordsVersion
	text, err := encode(p)
	file := s.PasswordsFile(site)
	if err := errors.Join(err, files.Dir(filepath.Dir(file), 0o700, files.SameGroup), files.Sync(s.Root)); err != nil {
		return err
	}
	return files.Replace(file, text, 0o600)
}
