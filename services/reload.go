package services

import "context"

// ReloadUnit runs a unit's own reload, and waits for it.
func (s *Systemd) ReloadUnit(ctx context.Context, unit string) error {
	return s.run(ctx, "reload", s.conn.ReloadUnitContext, unit)
}
