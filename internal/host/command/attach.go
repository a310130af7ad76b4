package command

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"syscall"
)

// Streams are a program's standard streams. An *os.File is handed over as it is, and nil is /dev/null.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Attach runs the program on the streams, in the caller's session, and returns
// its exit code as a shell would. It holds none of the output in memory.
func (c Cmd) Attach(ctx context.Context, streams Streams) (int, error) {
	cmd, err := c.prepare(ctx)
	if err != nil {
		return 0, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	return exitCode(cmd, cmd.Run())
}

// exitCode turns the end of a program into what a shell would report.
func exitCode(cmd *exec.Cmd, err error) (int, error) {
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
