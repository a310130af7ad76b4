package cmd

import (
	"fmt"
	"strings"
	"testing"

	"lempctl/internal/fault"
)

func TestTypedRules(t *testing.T) {
	for _, c := range []struct {
		args string
		from []string
		want string // none if it is refused
	}{
		{"80,443 SSH", nil, `["80" "443" "ssh"]`},
		{"192.0.2.1 cloudflare", nil, `["192.0.2.1" "cloudflare"]`},
		{"from ::1", nil, `["::1"]`},
		{"80 ftp from ::1", []string{"10.0.0.0/8"}, `["80 from 10.0.0.0/8" "80 from ::1" "ftp from 10.0.0.0/8" "ftp from ::1"]`},
		{"3306 10.0.0.5", nil, ""},
		{"3306 from", nil, ""},
		{"3306", []string{""}, ""},
		{"80 from ::1 443 from ::2", nil, ""},
		{"10.0.0.1", []string{"10.0.0.2"}, ""},
		{",", nil, ""},
	} {
		rules, err := typedRules(strings.Fields(c.args), c.from)
		if c.want == "" && !fault.IsInput(err) || c.want != "" && (err != nil || fmt.Sprintf("%q", rules) != c.want) {
			t.Errorf("%q %q: got %q, %v", c.args, c.from, rules, err)
		}
	}
}
