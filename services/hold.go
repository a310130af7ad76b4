package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"lempctl/internal/host/files"
)

// Holding runs work, during which none of the units can be started. That keeps
// packages from starting their daemons on a stock configuration. The hold names
// this process, so it lapses by itself if the process is killed.
func (s *Systemd) Holding(ctx context.Context, units []string, work func() error) (err error) {
	dropIn := func(unit string) string { return filepath.Join("/run/systemd/system", unit+".d", "lempctl-hold.conf") }
	defer func() {
		for _, unit := range units {
			err = errors.Join(err, files.Remove(dropIn(unit)))
			_ = os.Remove(filepath.Dir(dropIn(unit))) // stays if it holds other drop-ins
		}
		err = errors.Join(err, s.ReadUnits(context.WithoutCancel(ctx)))
	}()
	hold := fmt.Appendf(nil, "[Unit]\nConditionPathExists=!/proc/%d\n", os.Getpid())
	for _, unit := range units {
		if err := os.MkdirAll(filepath.Dir(dropIn(unit)), 0o755); err != nil {
			return err
		}
		if err := files.Replace(dropIn(unit), hold, 0o644); err != nil {
			return err
		}
	}
	if err := s.ReadUnits(ctx); err != nil {
		return err
	}
	return work()
}
