package doctor

import "context"

func (e *exam) firewall(context.Context) error { return nil }
