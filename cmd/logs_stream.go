package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// stream is standard output for an answer that is too long to hold, or has no end.
type stream struct{ *bufio.Writer }

func newStream(ctx context.Context) stream {
	return stream{bufio.NewWriterSize(interruptibleOutput{ctx}, 32<<10)}
}

// catchUp writes what is due, and notices a reader that has gone although nothing was due.
func (s stream) catchUp() error {
	if err := s.Flush(); err != nil {
		return err
	}
	// Errors and hang-ups are reported without being asked for.
	if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdout)}}, 0); ready > 0 {
		return syscall.EPIPE
	}
	return nil
}

// interruptibleOutput gives up a write that a pager keeps waiting, once a signal has come.
// It goes past os.Stdout, whose lock that write would hold against the program's last one.
type interruptibleOutput struct{ ctx context.Context }

func (o interruptibleOutput) Write(text []byte) (int, error) {
	done, own := make(chan error, 1), append([]byte(nil), text...)
	go func() { done <- writeOutput(own) }()
	select {
	case <-o.ctx.Done():
		return 0, o.ctx.Err()
	case err := <-done:
		if err != nil {
			return 0, fmt.Errorf("cannot write the output: %w", err)
		}
		return len(text), nil
	}
}

func writeOutput(text []byte) error {
	for len(text) > 0 {
		switch n, err := unix.Write(unix.Stdout, text); {
		case err == nil:
			text = text[n:]
		case errors.Is(err, unix.EAGAIN): // whoever started lempctl has made it non-blocking
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdout), Events: unix.POLLOUT}}, -1)
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
	return nil
}
