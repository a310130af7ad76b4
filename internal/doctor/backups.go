package doctor

import "context"

func (e *exam) backups(context.Context) error { return nil }
