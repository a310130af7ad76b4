package database

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"lempctl/internal/host/files"
	"lempctl/vhost"
)

// takeTurn waits until no other lempctl has the turn of that name. It ends with Close or with the process.
func takeTurn(ctx context.Context, name string) (io.Closer, error) {
	const dir = vhost.RunDir + "/locks"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return files.Lock(ctx, filepath.Join(dir, "database-"+name), syscall.LOCK_EX, func() {})
}
