package stack

import (
	"os"
	"slices"

	"lempctl/internal/host/files"
	"lempctl/internal/provision"
)

// systemdPaths are where the renewal unit looks for lempctl.
var systemdPaths = []string{"/usr/local/bin/lempctl", "/usr/local/sbin/lempctl", "/usr/sbin/lempctl", "/usr/bin/lempctl"}

// installSelf is for a binary that is run from where it was downloaded.
func installSelf(s *provision.Session) error {
	if slices.ContainsFunc(systemdPaths, files.Exists) {
		return nil
	}
	s.Did("copy lempctl to " + systemdPaths[0] + " for the renewal timer")
	if s.DryRun {
		return nil
	}
	binary, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	return files.Replace(systemdPaths[0], binary, 0o755)
}
