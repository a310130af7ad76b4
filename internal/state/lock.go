package state

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"lempctl/internal/fault"
	"lempctl/internal/progress"
)

const (
	// Not in /run/lock, where any user could take it first.
	lockFile     = "/run/lempctl.lock"
	lockPatience = time.Hour
)

// Lock waits for its turn to change the server. The turn ends with Close or with the process.
func Lock(ctx context.Context, report *progress.Reporter) (io.Closer, error) {
	file, err := os.OpenFile(lockFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience,
		fault.New("another lempctl command has run for over %s", lockPatience).Hint("find it with: pgrep -a lempctl"))
	defer cancel()
	for announced := false; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errors.Join(err, file.Close())
		}
		if !announced {
			report.Step("Waiting for another lempctl command to finish")
			announced = true
		}
	}
	return nil, errors.Join(context.Cause(ctx), file.Close())
}
