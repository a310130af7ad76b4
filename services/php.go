package services

import (
	"context"
	"path/filepath"
	"regexp"

	"lempctl/internal/host/command"
	"lempctl/vhost"
)

var phpProblem = regexp.MustCompile(`(?:^PHP: +|ERROR: |(?:Fatal error|Warning): +)(.*)`)

// CheckPHP has PHP-FPM of the given version test one site's files in a generation.
func CheckPHP(ctx context.Context, generation, version string, site vhost.Domain) error {
	dir := filepath.Join(generation, site.PHPDir())
	out, err := command.Cmd{
		Name: "php-fpm" + version,
		// The site can write to its log, so root's PHP must not. Nor may it run the site's preload script.
		Args: []string{
			"--test", "--allow-to-run-as-root", "--fpm-config", filepath.Join(dir, "php-fpm.conf"),
			"-d", "error_log=", "-d", "opcache.enable=0",
		},
		Env: []string{"PHP_INI_SCAN_DIR=:" + dir},
	}.Run(ctx)
	reason := func(line string) string {
		if match := phpProblem.FindStringSubmatch(line); match != nil {
			return match[1]
		}
		return ""
	}
	// PHP skips the rest of an ini file that it cannot parse, and still reports success.
	if problems := pickLines(out, reason); err == nil && phpIniSyntax.MatchString(problems) {
		return &Refusal{"PHP", problems}
	}
	return refusal("PHP", err, reason)
}

var phpIniSyntax = regexp.MustCompile(`\.ini on line \d+`)
