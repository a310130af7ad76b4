package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"lempctl/internal/fault"
	"lempctl/internal/progress"
	"lempctl/vhost"
)

const (
	// Not in /run/lock, where any user could take it first.
	lockFile     = "/run/lempctl.lock"
	lockPatience = time.Hour
)

// Lock waits for its turn to change the server. The turn ends with Close or with the process.
func Lock(ctx context.Context, report *progress.Reporter) (io.Closer, error) {
	return lock(ctx, report, lockFile)
}

// LockOwner waits for its turn at one owner's certificate. It is never taken with the server's lock held.
func LockOwner(ctx context.Context, report *progress.Reporter, owner string) (io.Closer, error) {
	const dir = vhost.RunDir + "/locks"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return lock(ctx, report, filepath.Join(dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(owner)))))
}

func lock(ctx context.Context, report *progress.Reporter, path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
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
