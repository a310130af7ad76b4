// Package packaging holds the parts of the .deb, and tests how it is numbered.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDpkgOrdersVersionsAsHistoryDoes(t *testing.T) {
	script, err := os.ReadFile("../scripts/version")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run := func(line string) (string, error) {
		shell := exec.Command("bash", "-ec", `git() { command git -c user.name=test -c user.email=test@example.com "$@"; }
			commit() { git add -A; git commit -q --allow-empty -m test; }; `+line)
		shell.Dir, shell.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		out, err := shell.CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	if err := os.Mkdir(filepath.Join(dir, "scripts"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "scripts/version"), script, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, given := range []string{"", "latest", "'1 2'", "1/2"} {
		if out, err := run("bash scripts/version " + given); err == nil || !strings.Contains(out, "hint:") {
			t.Errorf("%q outside a repository: got %s", given, out)
		}
	}
	earlier := "0"
	for _, step := range [][2]string{
		{"git init -q -b main; commit", "0.0.0+1.gHASH"},
		{"git tag other; for i in {1..9}; do commit; done", "0.0.0+10.gHASH"},
		{"git tag -a -m test v1.2.0-rc1", "1.2.0~rc1"},
		{"commit", "1.2.0~rc1+1.gHASH"},
		{"git tag -a -m test v1.2.0-rc2", "1.2.0~rc2"},
		{"git tag v1.2.0", "1.2.0"},
		{"touch new", "1.2.0+0.gHASH.dirty"},
		{"commit", "1.2.0+1.gHASH"},
		{"git tag v1.2.1", "1.2.1"},
		{"commit; git tag v1.10.0", "1.10.0"},
	} {
		got, err := run(step[0] + "; bash scripts/version")
		if err != nil || regexp.MustCompile(`g[0-9a-f]{7}`).ReplaceAllString(got, "gHASH") != step[1] {
			t.Fatalf("after %s: got %s, %v; want %s", step[0], got, err, step[1])
		}
		if out, err := exec.Command("dpkg", "--compare-versions", earlier, "lt", got).CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("dpkg does not put %s before %s: %s", earlier, got, out)
		}
		earlier = got
	}
}
