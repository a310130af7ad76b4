package progress

import (
	"strings"
	"testing"
)

func TestWithoutATerminalThereAreOnlyPlainLines(t *testing.T) {
	var out strings.Builder
	report := New(&out, 0)
	report.Step("Reading %s", "bücher\x1b[2J\r\u202e")
	report.Detail("42%")
	report.Warn("once")
	report.Warn("once")
	report.Done()
	if want := "Reading bücher\\x1b[2J\\r\\u202e\nwarning: once\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
