package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"lempctl/internal/fault"
	"lempctl/internal/host/files"
	"lempctl/vhost"
)

func (s Store) dueFile() string { return filepath.Join(s.Root, "due.json") }

// Due returns the work that a killed command left undone.
func (s Store) Due() ([]vhost.Effect, error) {
	text, err := os.ReadFile(s.dueFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var due []vhost.Effect
	if err == nil {
		err = json.Unmarshal(text, &due)
	}
	if err != nil {
		return nil, fault.New("cannot read %s: %w", s.dueFile(), err).Hint("delete it, then run: lempctl reload")
	}
	return due, nil
}

// SetDue records work before the switch that makes it necessary. None removes the record.
func (s Store) SetDue(due []vhost.Effect) error {
	if len(due) == 0 {
		return files.Remove(s.dueFile())
	}
	text, err := json.Marshal(due)
	if err != nil {
		return err
	}
	return files.Replace(s.dueFile(), text, 0o600)
}
