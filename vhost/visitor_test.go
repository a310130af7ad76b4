package vhost

import (
	"net/netip"
	"strings"
	"testing"
)

func TestTheVisitorIsTheLastAddressThatIsNotTrusted(t *testing.T) {
	own, cloudflare := []Range{"10.0.0.0/8", "2001:db8::1"}, []Range{CloudflareRanges}
	for _, c := range []struct {
		proxies                  []Range
		peer, forwardedFor, want string // headers are separated by |
	}{
		{nil, "10.0.0.1", "203.0.113.5", "10.0.0.1"},
		{own, "192.0.2.1", "203.0.113.5", "192.0.2.1"},
		{own, "10.0.0.1", "198.51.100.9, 203.0.113.5,10.0.0.2", "203.0.113.5"},
		{own, "::ffff:10.0.0.1", "198.51.100.9|203.0.113.5:4711", "203.0.113.5"},
		{own, "2001:db8::1", "[2001:DB8::7]:443", "2001:db8::7"},
		{own, "10.0.0.1", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{own, "10.0.0.1", "203.0.113.5, unknown", "10.0.0.1"},
		{own, "10.0.0.1", "fe80::1%eth0", "10.0.0.1"},
		{own, "10.0.0.1", "", "10.0.0.1"},
		{cloudflare, "104.16.0.1", "203.0.113.5, 104.16.0.2", "104.16.0.2"},
	} {
		got := Site{TrustedProxies: c.proxies}.VisitorRule().Visitor(netip.MustParseAddr(c.peer), strings.Split(c.forwardedFor, "|"))
		if got.String() != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
