package vhost

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// realm is one path that asks for a password.
type realm struct {
	Name  string
	Path  string
	Users []string
}

// Pattern ignores case and a front controller's own name, since applications do.
func (r realm) Pattern() string {
	if r.Path == "/" {
		return "^/"
	}
	return `(?i)^(/index\.php)?` + regexp.QuoteMeta(r.Path) + `(/|;|$)`
}

// Realms returns the longest path first, since that decides.
func (s *siteView) Realms() []realm {
	var realms []realm
	for _, rule := range s.Auth {
		i := slices.IndexFunc(realms, func(r realm) bool { return r.Path == rule.Path() })
		if i < 0 {
			i, realms = len(realms), append(realms, realm{Path: rule.Path()})
		}
		realms[i].Users = append(realms[i].Users, rule.User())
	}
	slices.SortFunc(realms, func(a, b realm) int { return cmp.Or(len(b.Path)-len(a.Path), strings.Compare(a.Path, b.Path)) })
	for i := range realms {
		realms[i].Name = fmt.Sprint("area-", i+1)
	}
	return realms
}

// DotSegments matches a request that climbs with "..". An application sees the path as it
// was sent, and so could be led into a guarded one by a path that the server takes for another.
func (s *siteView) DotSegments() string {
	if !slices.ContainsFunc(s.Auth, func(rule AuthRule) bool { return rule.Path() != "/" }) {
		return ""
	}
	return `(?i)^[^?]*(/|%2f)(\.|%2e)(\.|%2e)(/|%2f|\?|$)`
}

func (s *siteView) AuthHash(user string) string { return s.All.AuthHashes[s.Domain][user] }

func (s *siteView) Allowed() []string      { return expandRanges(s.Allow) }
func (s *siteView) CaddyAllowed() []string { return expandRanges(s.CaddyAllow) }
func (s *siteView) Proxies() []string      { return expandRanges(s.TrustedProxies) }

// StillAdmitted returns who sees the site while it is closed.
func (s *siteView) StillAdmitted() []string {
	if s.Suspend {
		return nil
	}
	return expandRanges(s.MaintenanceAllow)
}

// ChainsProxies is false for Cloudflare alone, since its customers' code can send from its addresses too.
func (s *siteView) ChainsProxies() bool {
	return !slices.Equal(s.TrustedProxies, []Range{CloudflareRanges})
}

// Gated reports whether the site has a rule that must come before the admin's own in Caddy.
func (s *siteView) Gated() bool {
	return len(s.Auth)+len(s.Allow)+len(s.CaddyAllow)+len(s.TrustedProxies)+len(s.DeniedPatterns(Caddy)) > 0 || s.Closed()
}

// Limits on a site's denied folders. A site chooses their number and names, and must not break a server by either.
const (
	MaxDeniedFolders = 500
	MaxDeniedPath    = 900 // escaped, it fits the 4 KB that nginx reads at once
)

// DeniedPatterns returns a regular expression, in a server's dialect, for each path that is not served.
func (s *siteView) DeniedPatterns(server WebServer) []string {
	var patterns []string
	if own := uploadedScripts[s.Type]; own != "" {
		patterns = append(patterns, own)
	}
	if s.Autoprotects() {
		for _, folder := range s.All.Denied[s.Domain] {
			patterns = append(patterns, "^"+literalPattern(strings.TrimSuffix(folder, "/"), server)+"(/|$)")
		}
	}
	return patterns
}

var uploadedScripts = map[SiteType]string{
	TypeWordPress: `(?is)/wp-content/uploads/.*\.php(/|$)`,
	TypeLaravel:   `(?is)^/storage/.*\.php(/|$)`,
}

// literalPattern matches any text with nothing but letters, digits and escapes.
// nginx matches bytes, and Caddy characters.
func literalPattern(text string, server WebServer) string {
	var pattern strings.Builder
	for len(text) > 0 {
		r, size := rune(text[0]), 1
		if server == Caddy {
			r, size = utf8.DecodeRuneInString(text)
		}
		switch text = text[size:]; {
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/_-", r)):
			pattern.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&pattern, `\x%02x`, r)
		default:
			fmt.Fprintf(&pattern, `\x{%x}`, r)
		}
	}
	return pattern.String()
}
