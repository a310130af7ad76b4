package provision

import (
	"context"

	"lempctl/internal/state"
)

func (s *Session) activateBackups(context.Context, due, state.State) error { return nil }
