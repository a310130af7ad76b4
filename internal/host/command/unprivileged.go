package command

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
)

// Debian gives the user nobody and the group nogroup this ID.
const nobody = 65534

// RunUnprivileged is Run for a tool that reads what sites send. It runs as nobody, and
// is told to stop, with time to clean up, when ctx is cancelled or lempctl is killed.
func RunUnprivileged(ctx context.Context, name string, args ...string) (string, error) {
	// Cancelling kills timeout, whose death signals the tool. If lempctl dies, timeout passes the signal on.
	chain := []string{"--no-new-privs", "--pdeathsig=TERM", "timeout", "--kill-after=5s", "1h", "setpriv", "--pdeathsig=TERM", "--", name}
	out, err := Cmd{
		Name: "setpriv", Args: slices.Concat(chain, args), Env: []string{"HOME=/nonexistent"},
		As: &syscall.Credential{Uid: nobody, Gid: nobody},
	}.Run(ctx)
	if failure, failed := errors.AsType[*Error](err); failed {
		failure.Name = name
	}
	return out, err
}

// Scratch is a folder for the files of an unprivileged tool.
type Scratch struct{ *os.Root }

// NewScratch makes one in /run, where no other user can take its name and a boot clears what a kill left.
func NewScratch() (Scratch, error) {
	dir, err := os.MkdirTemp("/run", "lempctl-tool-")
	if err != nil {
		return Scratch{}, err
	}
	root, err := os.OpenRoot(dir)
	if err = errors.Join(err, os.Chown(dir, nobody, nobody)); err != nil {
		return Scratch{}, errors.Join(err, os.Remove(dir))
	}
	return Scratch{root}, nil
}

// Discard removes the folder with all that is in it.
func (s Scratch) Discard() {
	_ = s.Close()
	os.RemoveAll(s.Name())
}
