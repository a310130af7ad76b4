package provision

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"lempctl/internal/fault"
	"lempctl/internal/host/apt"
	"lempctl/internal/host/facts"
	"lempctl/internal/takeover"
	"lempctl/vhost"
)

// ErrNoPackages means that the versions to render for are not known.
var ErrNoPackages = errors.New("the packages nginx and php-fpm are not installed")

var (
	phpPackage   = regexp.MustCompile(`\bphp(\d+\.\d+)-fpm\b`)
	nginxVersion = regexp.MustCompile(`^(?:\d+:)?(\d+)\.(\d+)\.(\d+)`)
)

const anyPHP = "php[0-9]*-fpm"

func phpVersions(packages []string) (versions []string) {
	for _, name := range packages {
		if match := phpPackage.FindStringSubmatch(name); match != nil && match[0] == name {
			versions = append(versions, match[1])
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// hostFacts can fall back on the versions that apt would install.
func hostFacts(ctx context.Context, capacity vhost.Capacity, orCandidates bool) (vhost.Host, error) {
	host := vhost.Host{Capacity: capacity, IPv6: facts.IPv6(), MaxOpenFiles: facts.MaxOpenFiles()}
	packages, err := apt.Installed(ctx, "nginx", "php-fpm", anyPHP)
	if err == nil && (packages["nginx"].Version == "" || packages["php-fpm"].Version == "") && orCandidates {
		packages, err = apt.Candidates(ctx, "nginx", "php-fpm")
	}
	if err != nil {
		return host, err
	}
	php, nginx := phpPackage.FindStringSubmatch(packages["php-fpm"].Depends), nginxVersion.FindStringSubmatch(packages["nginx"].Version)
	if php == nil || nginx == nil {
		return host, fault.New("%w", ErrNoPackages).Hint("run: lempctl install")
	}
	version := make([]int, 3)
	for i := range version {
		version[i], _ = strconv.Atoi(nginx[i+1])
	}
	types, _ := os.ReadFile("/etc/nginx/mime.types") // absent in a dry run of the first install
	host.NginxTypes = string(types)
	modules, _ := filepath.Glob("/etc/nginx/modules-enabled/*headers-more*.conf")
	host.NginxHeadersMore = len(modules) > 0
	host.PHPVersion, host.PHPVersions = php[1], phpVersions(slices.Collect(maps.Keys(packages)))
	host.NginxHTTP2Directive = slices.Compare(version, []int{1, 25, 1}) >= 0
	host.OtherNginxFiles = slices.Collect(maps.Values(takeover.OtherNginxFiles(ctx)))
	return host, nil
}
