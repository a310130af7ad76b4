package state

import (
	"fmt"
	"os"
	"testing"

	"lempctl/vhost"
)

func TestFormat1WithBackupsAndAFirewallOpensWhole(t *testing.T) {
	got, err := readState(os.DirFS("testdata/format-1-operations"))
	check(t, err)
	settings := Settings(vhost.ServerSettings(), got.Server)
	for key, want := range map[string]string{
		"backup-repository": "sftp:me@host.example:/backups", "backup-schedule": "23:30", "backup-keep": "last=2,weekly=8",
		"firewall": "true", "firewall-allow": "[3306/tcp from 10.0.0.0/8 51820/udp]", "firewall-deny": "[203.0.113.7 ftp]",
		"bans": "false", "ban-after": "10", "ban-time": "1d", "ban-exempt": "[198.51.100.0/24]",
	} {
		if value := fmt.Sprint(settings[key]); value != want {
			t.Errorf("%s is %s, want %s", key, value, want)
		}
	}
	if site := got.Sites[0]; !site.NoIndex || !site.NoJobs {
		t.Errorf("got %+v", site)
	}
}
