package provision

import (
	"context"

	"lempctl/internal/state"
)

func (s *Session) activateFirewall(context.Context, due, state.State) error { return nil }
