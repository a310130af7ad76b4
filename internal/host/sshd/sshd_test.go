package sshd

import (
	"net/netip"
	"slices"
	"testing"
)

func TestConfiguredPorts(t *testing.T) {
	const settings = "port 22\nport 2222\nlistenaddress [::]:2222\nlistenaddress 0.0.0.0:2222\nlistenaddress 10.0.0.1:2200 rdomain vrf\nx11displayoffset 10\n"
	if got := portsIn(listenAddress, settings); !slices.Equal(got, []int{2222, 2200}) {
		t.Errorf("sshd -T: got %v", got)
	}
	const units = "Listen=[::]:22 (Stream)\nActiveState=inactive\n\nListen=vsock::22 (Stream)\nListen=/run/ssh:1 (Stream)\nActiveState=active\n\n" +
		"Listen=0.0.0.0:2222 (Stream)\nListen=[fe80::1]:2200%eth0 (Stream)\nActiveState=activating\n"
	if got := socketPorts(units); !slices.Equal(got, []int{2222, 2200}) {
		t.Errorf("socket units: got %v", got)
	}
}

func TestASessionIsNoListener(t *testing.T) {
	for process, want := range map[[2]string]bool{
		{"sshd", "sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups"}: true, {"sshd", "/opt/sshd -p 2200"}: true, {"dropbear", "dropbear -F"}: true,
		{"sshd", "sshd: root@pts/0"}: false, {"sshd-session", "sshd-session: root"}: false, {"nginx", "[listener]"}: false,
	} {
		if IsListener(process[0], process[1]) != want {
			t.Errorf("%q: want %v", process, want)
		}
	}
}

func TestSessionIn(t *testing.T) {
	for value, client := range map[string]string{"192.0.2.1 5 192.0.2.2 2222": "192.0.2.1", "fe80::1%eth0 5 fe80::2%eth0 2222": "fe80::1", "::ffff:192.0.2.1 5 ::1 2222": "192.0.2.1"} {
		if got, found := sessionIn([]string{"A=1", "SSH_CONNECTION=" + value}); !found || got != (Session{netip.MustParseAddr(client), 2222}) {
			t.Errorf("%s: got %v", value, got)
		}
	}
	if got, found := sessionIn([]string{"SSH_CONNECTION=UNKNOWN 65535 UNKNOWN 65535"}); found {
		t.Errorf("got %v", got)
	}
}
