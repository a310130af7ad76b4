package vhost

import (
	"regexp"
	"slices"
	"strings"
)

func (*serverView) CompressedDir() string { return RunDir + "/compressed" }

func (v *serverView) KernelLimits() map[string]int { return v.Host.KernelLimits() }

func (v *serverView) NginxHTTP3() bool { return v.Host.NginxHTTP3 && !v.Server.NoHTTP3 }
func (v *serverView) CaddyHTTP3() bool { return v.Host.CaddyHTTP3 && !v.Server.NoHTTP3 }

// hasStatement looks at an nginx file's statements at any depth.
func hasStatement(text string, is func(statement) bool) bool {
	return slices.ContainsFunc(statements(text, true), is)
}

var everyAddress443 = regexp.MustCompile(`^(\*:|0\.0\.0\.0:|\[::\]:)?443$`)

func listensForQUIC(s statement) bool {
	return s.name == "listen" && slices.Contains(s.args, "quic") && everyAddress443.MatchString(s.args[0])
}

// AdminSetsQUICOptions matters since nginx takes an address's options from one line only.
func (v *serverView) AdminSetsQUICOptions() bool {
	texts := v.adminsNginxFiles()
	for _, site := range v.sitesWhere(func(s *siteView) bool { return s.On(Nginx) }) {
		texts = append(texts, site.customNginx())
	}
	return hasStatement(strings.Join(texts, "\n"), func(s statement) bool { return listensForQUIC(s) && slices.Contains(s.args, "reuseport") })
}

func (s *siteView) customNginx() string       { return s.All.Custom[CustomNginx.Path(s.Domain)] }
func (s *siteView) AdminListensForQUIC() bool { return hasStatement(s.customNginx(), listensForQUIC) }

// Brotli is false where the admin has turned compression off.
func (v *serverView) Brotli() bool {
	return v.Host.NginxBrotli && !slices.Contains(slices.Concat(v.adminsDirectives["gzip"], v.adminsDirectives["brotli"]), "off")
}

func (s *siteView) UsesBrotli() bool {
	return s.All.Brotli() && !s.adminSets("brotli") &&
		!hasStatement(s.customNginx(), func(each statement) bool { return each.name == "gzip" && slices.Contains(each.args, "off") })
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

// CompressesOnce is false where the admin's files change what is sent for a file, which the
// compressor would not know, or build pages from files, which must then come uncompressed.
func (s *siteView) CompressesOnce() bool {
	joinsFiles := func(each statement) bool {
		return slices.Contains([]string{"ssi", "add_before_body", "add_after_body"}, each.name)
	}
	_, filtersAll := s.All.adminsDirectives["sub_filter"]
	_, joinsAll := s.All.adminsDirectives["ssi"]
	return !filtersAll && !joinsAll &&
		!hasStatement(s.customNginx(), func(each statement) bool { return joinsFiles(each) || each.name == "types" }) &&
		!s.adminSets("gzip", "brotli", "sub_filter", "subs_filter", "xslt", "charset", "source_charset", "default_type", "etag", "proxy_", "limit_conn")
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
