package vhost

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"lempctl/internal/fault"
)

// CustomKind is the file name of one kind of the admin's additions.
type CustomKind string

// The kinds of custom file.
const (
	CustomNginx CustomKind = "nginx.conf"
	CustomCaddy CustomKind = "caddy.conf"
	CustomPHP   CustomKind = "php.ini"
	// MaintenancePage replaces lempctl's own page. A site's comes before the server's.
	MaintenancePage CustomKind = "maintenance.html"
)

// CustomKinds returns the kinds that add to a daemon's configuration.
func CustomKinds() []CustomKind { return []CustomKind{CustomNginx, CustomCaddy, CustomPHP} }

// Path returns where the admin keeps this kind of file for a site, or for the
// whole server if the domain is empty.
func (k CustomKind) Path(site Domain) string { return path.Join(CustomDir, string(site), string(k)) }

// Uses reports whether the site's custom file of this kind has any effect.
func (s Site) Uses(kind CustomKind) bool {
	return kind == CustomNginx && s.On(Nginx) || kind == CustomCaddy && s.On(Caddy) ||
		kind == CustomPHP && s.RunsPHP() || kind == MaintenancePage && s.Maintenance
}

// checkCustomCaddy finds what Caddy would blame on another file or accept to
// another site's harm: a brace that leaves the block it is imported into, and
// a log directive, which would shift the numbers that tie error logs to sites.
func checkCustomCaddy(file, text string, inSite bool) error {
	var opened []int
	for _, statement := range statements(text, false) {
		switch {
		case statement.end == '{':
			opened = append(opened, statement.line)
		case statement.end == '}' && len(opened) == 0:
			return fault.Input("%s:%d: this } closes no block", file, statement.line).Hint("remove it")
		case statement.end == '}':
			opened = opened[:len(opened)-1]
		}
		if inSite && statement.name == "log" {
			return fault.Input("%s:%d: a site's log is set by lempctl", file, statement.line).
				Hint("remove the log directive; the site's logs are in %s/sites", LogDir)
		}
	}
	if len(opened) > 0 {
		return fault.Input("%s:%d: this { is never closed", file, opened[len(opened)-1]).Hint("add its }")
	}
	return nil
}

// splitCustomCaddy parts a site's file into what only a site's block can hold, with the
// matchers, and the rules that answer requests. Each part keeps the file's line numbers.
func splitCustomCaddy(text string) (outside, rules string) {
	lines := strings.SplitAfter(text, "\n")
	isOutside := make([]bool, len(lines))
	depth, next, belongs := 0, 0, false
	for _, s := range statements(text, false) {
		if depth == 0 {
			belongs = strings.HasPrefix(s.name, "@") || slices.Contains([]string{"handle_errors", "tls", "bind"}, s.name)
		}
		for ; next < min(s.line, len(lines)); next++ {
			isOutside[next] = belongs
		}
		depth += map[byte]int{'{': 1, '}': -1}[s.end]
	}
	var parts [2]strings.Builder
	for i, line := range lines {
		own, other := &parts[1], &parts[0]
		if isOutside[i] {
			own, other = other, own
		}
		own.WriteString(line)
		other.WriteString(line[len(strings.TrimSuffix(line, "\n")):])
	}
	return parts[0].String(), parts[1].String()
}

// nginxDirectives returns the directives that the texts set outside any block, with their arguments.
func nginxDirectives(texts ...string) map[string][]string {
	set := map[string][]string{}
	for _, text := range texts {
		depth := 0
		for _, statement := range statements(text, true) {
			switch statement.end {
			case '{':
				depth++
			case '}':
				depth--
			default:
				if depth == 0 {
					set[statement.name] = append(set[statement.name], statement.args...)
				}
			}
		}
	}
	return set
}

// unguardedPHP finds the two ways in which a prefix location surprises on a PHP site:
// scripts escape its access rules, or with ^~ are sent as source.
func unguardedPHP(file, text string) (warnings []string) {
	var location statement
	depth, has := 0, map[string]bool{}
	for _, s := range statements(text, true) {
		if depth == 0 {
			location, has = s, map[string]bool{}
		} else {
			has[s.name] = true
			has["php"] = has["php"] || s.name == "location" || slices.Contains(s.args, "lempctl/php.conf")
		}
		if s.end == '{' {
			depth++
		}
		if s.end != '}' {
			continue
		}
		if depth--; depth != 0 || location.name != "location" || len(location.args) == 0 || has["php"] {
			continue
		}
		sendsFiles := !has["return"] && !has["proxy_pass"] && !has["fastcgi_pass"] && (!has["deny"] || has["allow"])
		const remedy = `; add "include lempctl/php.conf;" inside it`
		if first := location.args[0]; first == "^~" && sendsFiles {
			warnings = append(warnings, fmt.Sprintf("%s:%d: this location sends PHP scripts as source%s", file, location.line, remedy))
		} else if first[0] == '/' && (has["deny"] || has["auth_basic"] || has["auth_request"]) {
			warnings = append(warnings, fmt.Sprintf("%s:%d: this location's access rules do not cover PHP scripts%s", file, location.line, remedy))
		}
	}
	return warnings
}

// blank reports whether a custom file has nothing but comments.
func blank(kind CustomKind, text string) bool {
	comment := "#"
	if kind == CustomPHP {
		comment = ";"
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, comment) {
			return false
		}
	}
	return true
}
