package command

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
)

// Debian gives the user nobody and the group nogroup this ID.
const nobody = 65534

// RunUnprivileged is Run for a tool that reads what sites send. It runs as nobody, and
// is told to stop, with time to clean up, when ctx is cancelled or lempctl is killed.
func RunUnprivileged(ctx context.Context, name string, args ...string) (string, error) {
	return Cmd{Name: name, Args: args}.RunUnprivileged(ctx)
}

// RunUnprivileged is the function of that name, with Env too.
func (c Cmd) RunUnprivileged(ctx context.Context) (string, error) {
	tool := Cmd{Name: "setpriv", Args: slices.Concat([]string{"--no-new-privs", "--", c.Name}, c.Args), Env: slices.Concat(c.Env, []string{"HOME=/nonexistent"})}
	cmd, err := tool.prepare(ctx)
	if err != nil {
		return "", err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, Setsid: true, Pdeathsig: syscall.SIGTERM}
	ended := make(chan struct{})
	cmd.Cancel = func() error {
		go askToStop(cmd.Process.Pid, ended)
		return nil
	}
	out, err := cmd.CombinedOutput()
	close(ended)
	switch {
	case ctx.Err() != nil:
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if none is left
		}
		return "", context.Cause(ctx)
	case err != nil:
		return string(out), &Error{Name: c.Name, Output: string(out), cause: err}
	}
	return string(out), nil
}

// askToStop signals the whole group, since a script obeys only once the program that it waits
// for has ended. It does so repeatedly, since testssl.sh can miss a signal while it starts.
func askToStop(group int, ended <-chan struct{}) {
	for {
		_ = syscall.Kill(-group, syscall.SIGTERM) // fails if it has just ended
		select {
		case <-ended:
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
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
