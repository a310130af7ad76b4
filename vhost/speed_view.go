package vhost

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func (*serverView) CompressedDir() string { return RunDir + "/compressed" }

func (v *serverView) CaddyMemoryMB() int64 { return int64(v.Host.Memory / 3 / MB) }

func (v *serverView) KernelLimits() map[string]int { return v.Host.KernelLimits() }

func (v *serverView) NginxHTTP3() bool { return v.Host.NginxHTTP3 && !v.Server.NoHTTP3 }
func (v *serverView) CaddyHTTP3() bool { return v.Host.CaddyHTTP3 && !v.Server.NoHTTP3 }

var socketOption = regexp.MustCompile(`^(backlog=|rcvbuf=|sndbuf=|fastopen=|ipv6only=|so_keepalive=|(reuseport|deferred|bind)$)`)

// adminSetsSocketOptions looks at the TCP or at the QUIC listeners. nginx takes an address's options from one line only.
func (v *serverView) adminSetsSocketOptions(quic bool) bool {
	return slices.ContainsFunc(statements(strings.Join(v.adminsNginxFiles(), "\n"), true), func(s statement) bool {
		return s.name == "listen" && slices.Contains(s.args, "quic") == quic && slices.ContainsFunc(s.args, socketOption.MatchString)
	})
}

func (v *serverView) ListenOptions() string {
	if v.adminSetsSocketOptions(false) {
		return ""
	}
	return fmt.Sprint(" backlog=", v.Sizing.Backlog)
}

func (v *serverView) QUICOptions() string {
	if v.adminSetsSocketOptions(true) {
		return ""
	}
	return " reuseport"
}

// Brotli follows an admin who has turned gzip off.
func (v *serverView) Brotli() string {
	if slices.Contains(v.adminsDirectives["gzip"], "off") {
		return "off"
	}
	return "on"
}

func (s *siteView) RefusesBrotli() bool {
	return s.All.Host.NginxBrotli && slices.Contains(s.adminsDirectives["gzip"], "off") && !s.adminSets("brotli")
}

// adminSets reports whether the site's custom file has a directive that begins so, or includes a file that might.
func (s *siteView) adminSets(prefixes ...string) bool {
	for name, args := range s.adminsDirectives {
		if name == "include" && slices.ContainsFunc(args, func(file string) bool { return !strings.HasPrefix(file, "lempctl/") }) ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}

// CompressesOnce is false where the admin's file changes what is sent for a file, which the compressor would not know.
func (s *siteView) CompressesOnce() bool {
	rewritesBodies := slices.ContainsFunc([]string{"sub_filter", "ssi"}, func(name string) bool { return s.All.adminsDirectives[name] != nil })
	return !rewritesBodies && !s.hasCustomTypes() && !s.adminSets("gzip", "brotli", "sub_filter", "subs_filter", "ssi", "add_before_body",
		"add_after_body", "xslt", "charset", "source_charset", "default_type", "etag", "proxy_")
}

func (s *siteView) hasCustomTypes() bool {
	return slices.ContainsFunc(statements(s.All.Custom[CustomNginx.Path(s.Domain)], true), func(each statement) bool { return each.name == "types" })
}

// Restricted reports whether a shared cache must not keep the site's files.
func (s *siteView) Restricted() bool {
	return len(s.Auth)+len(s.Allow)+len(s.CaddyAllow) > 0 || s.Closed()
}

// assetAge is how long browsers keep the files with some endings.
type assetAge struct {
	Endings []string
	Seconds int
}

func (a assetAge) Pattern() string { return strings.Join(a.Endings, "|") }
func (a assetAge) Globs() string   { return "*." + strings.Join(a.Endings, " *.") }

// AssetAges gives code less time, since it must fit the pages that name it.
func (*serverView) AssetAges() []assetAge {
	return []assetAge{
		{strings.Fields("css js mjs wasm"), 60 * 60},
		{strings.Fields("avif gif ico jpeg jpg png svg webp otf ttf woff woff2 mp3 mp4 ogg webm"), 7 * 24 * 60 * 60},
	}
}
