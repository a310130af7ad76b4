package cmd

import (
	"context"

	"github.com/urfave/cli/v2"

	"lempctl/internal/fault"
	"lempctl/internal/progress"
	"lempctl/internal/provision"
	"lempctl/internal/state"
)

// call is one run of one command.
type call struct {
	*cli.Context
	ctx    context.Context
	args   []string
	json   bool
	report *progress.Reporter
	output output
}

type (
	opener func(context.Context, provision.Options) (*provision.Session, error)
	work   func(*provision.Session) (output, error)
)

// read runs work that only looks at an installed server.
func (c *call) read(do work) (output, error) {
	return c.session(provision.OpenInstalled, true, do)
}

// change runs work that changes an installed server.
func (c *call) change(do work) (output, error) {
	return c.session(provision.OpenInstalled, c.Bool("dry-run"), do)
}

// changeStack runs work that changes a server with or without the stack.
func (c *call) changeStack(do work) (output, error) {
	return c.session(provision.Open, c.Bool("dry-run"), do)
}

func (c *call) session(open opener, dryRun bool, do work) (output, error) {
	s, err := open(c.ctx, provision.Options{DryRun: dryRun, ShowSecrets: c.Bool("show-secrets"), Report: c.report})
	if err != nil {
		return output{}, err
	}
	defer s.Close()
	out, err := do(s)
	// Bad input touches nothing, and neither does an install that its checks refuse.
	if !dryRun && !fault.IsInput(err) && (s.Live != nil || s.Result.Changed()) {
		if err := state.Record(c.args, err); err != nil {
			c.report.Warn("this command could not be logged: %v", err)
		}
	}
	return out, err
}
