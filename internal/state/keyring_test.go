package state

import (
	"bytes"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	"lempctl/internal/progress"
)

func TestTheKeyringOfFormat1Opens(t *testing.T) {
	got, err := KeyringFile("testdata/keyring-1/repositories.yaml").Read()
	want := Keyring{Version: 1, Server: "web1-k3x7qa", Repositories: []Repository{
		{Location: "/var/backups/lempctl", Password: "first", Used: true},
		{Location: "s3:s3.example/bucket", Password: `it's "#2"`, Earlier: []string{"first"}, Credentials: map[string]string{"AWS_ACCESS_KEY_ID": "007"}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if moved := got.Find("/mnt/moved"); moved.Password != `it's "#2"` || moved.Used || moved.Credentials != nil {
		t.Errorf("a repository that is not known has %+v", moved)
	}
}

func TestTheKeyringLosesNoPassword(t *testing.T) {
	file := KeyringFile(t.TempDir() + "/backup/repositories.yaml")
	set := func(password string, dryRun, changes bool) {
		t.Helper()
		changed, err := file.Update(t.Context(), progress.New(io.Discard, 0), dryRun, func(k *Keyring) { k.Entry("/b").Set(password, nil) })
		if err != nil || changed != changes {
			t.Fatalf("%q: changed is %v, %v", password, changed, err)
		}
	}
	set("never", true, true)
	set("0123: #é\t\\", false, true)
	set("0123: #é\t\\", false, false)
	set("", false, false)
	set("mistyped", false, true)
	keyring, err := file.Read()
	if want := (Repository{Location: "/b", Password: "mistyped", Earlier: []string{"0123: #é\t\\"}}); err != nil || !reflect.DeepEqual(keyring.Find("/b"), want) {
		t.Errorf("got %+v, %v", keyring, err)
	}

	damaged := []byte("version: 1\nrepositories: hunter2\n")
	if err := os.WriteFile(string(file), damaged, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = file.Update(t.Context(), progress.New(io.Discard, 0), false, func(k *Keyring) { k.Entry("/b").Set("new", nil) })
	if left, _ := os.ReadFile(string(file)); err == nil || strings.Contains(err.Error(), "hunter2") || !bytes.Equal(left, damaged) {
		t.Errorf("a damaged keyring became %q, with %v", left, err)
	}
}
