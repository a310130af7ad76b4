package firewall

import (
	"slices"
	"testing"
)

func TestBlocks(t *testing.T) {
	table := func(name, chain, policy, rules string) string {
		return "table " + name + " {\n\tchain " + chain + " {\n\t\ttype filter hook input priority 0; policy " + policy + ";\n" + rules +
			"\t}\n\n\tchain forward {\n\t\ttype filter hook forward priority 0; policy drop;\n\t}\n}\n"
	}
	for name, c := range map[string]struct {
		nft, iptables string
		want          []Block
	}{
		"no firewall":          {iptables: "-P INPUT ACCEPT\n-P FORWARD DROP\n"},
		"only forwarding":      {nft: table("inet filter", "input", "accept", "")},
		"one address is shut":  {nft: table("inet f2b", "input", "accept", "\t\tip saddr 192.0.2.1 tcp dport 80 drop\n")},
		"everything is opened": {nft: table("inet filter", "input", "drop", "\t\ttcp dport { 80, 30000-40000 } ct state 0x8 accept\n")},
		"a final reject": {
			nft:  table("inet filter", "input", "accept", "\t\ttcp dport { 22, 80 } accept\n\t\tcounter packets 0 bytes 0 reject\n"),
			want: []Block{{"30001-30999", "nft insert rule inet filter input tcp dport '{ 30001-30999 }' accept"}},
		},
		"one port is shut": {
			iptables: "-P INPUT ACCEPT\n-A INPUT -p tcp -m tcp --dport 80 -j DROP\n",
			want:     []Block{{"80", "iptables -I INPUT -p tcp -m multiport --dports 80 -j ACCEPT"}},
		},
		"ufw": {
			nft:      table("ip filter", "INPUT", "drop", ""),
			iptables: "-P INPUT DROP\n-A ufw-user-input -p tcp -m tcp --dport 22 -j ACCEPT\n-A ufw-user-input -p udp -m udp --dport 80 -j ACCEPT\n",
			want:     []Block{{"80, 30001-30999", "ufw allow 80,30001:30999/tcp"}},
		},
		"firewalld": {
			nft:  table("inet firewalld", "filter_INPUT", "accept", "\t\treject with icmpx 3\n"),
			want: []Block{{"80, 30001-30999", "firewall-cmd --permanent --add-port=80/tcp --add-port=30001-30999/tcp && firewall-cmd --reload"}},
		},
	} {
		if got := blocks(append(parseNftables(c.nft), parseIptables(c.iptables)), []Range{{80, 80}, {30001, 30999}}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
