package files

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceSetsTheModeOfAFileThatWasThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := errors.Join(Replace(path, nil, 0o644), Replace(path, []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || info.Size() != 1 {
		t.Errorf("got %+v, %v", info, err)
	}
}
