package services

import (
	"errors"
	"slices"
	"strings"

	"lempctl/internal/host/command"
)

// Refusal is a daemon's verdict that a configuration is wrong.
type Refusal struct {
	Daemon string
	Reason string // in the daemon's words, with the file and line where it gives them
}

func (r *Refusal) Error() string { return r.Daemon + " refuses the configuration: " + r.Reason }

// refusal turns a checker's failure into a Refusal, with the lines that reason picks out.
func refusal(daemon string, err error, reason func(line string) string) error {
	failed, ok := errors.AsType[*command.Error](err)
	if !ok {
		return err
	}
	if picked := pickLines(failed.Output, reason); picked != "" {
		return &Refusal{daemon, picked}
	}
	return &Refusal{daemon, failed.Error()}
}

func pickLines(output string, pick func(line string) string) string {
	var picked []string
	for line := range strings.Lines(output) {
		if text := pick(strings.TrimSpace(line)); text != "" && !slices.Contains(picked, text) {
			picked = append(picked, text)
		}
	}
	return strings.Join(picked, "\n")
}
