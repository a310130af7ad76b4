package services

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"lempctl/internal/host/command"
	"lempctl/internal/host/users"
	"lempctl/vhost"
)

// Caddy names every enclosing block before the line that is wrong.
var caddyProblem = regexp.MustCompile(`^Error: (?:.*parsing caddyfile tokens for '[^']*': |adapting config using caddyfile: )?(.*)`)

// CheckCaddy has Caddy test a generation. It does so as its own user, since it
// creates the logs that it is given, and root's would stop the service.
func CheckCaddy(ctx context.Context, generation string) error {
	table, err := users.Read()
	if err != nil {
		return err
	}
	caddy, err := table.Account("caddy")
	if err != nil {
		return err
	}
	_, err = command.Cmd{
		Name: "caddy",
		Args: []string{"validate", "--adapter", "caddyfile", "--config", filepath.Join(generation, "caddy", "Caddyfile")},
		Env:  []string{"HOME=" + caddy.Home},
		As:   &syscall.Credential{Uid: uint32(caddy.UID), Gid: uint32(caddy.GID), Groups: []uint32{uint32(table.Groups["www-data"])}},
	}.Run(ctx)
	return refusal("Caddy", err, func(line string) string {
		if match := caddyProblem.FindStringSubmatch(line); match != nil {
			return strings.Replace(match[1], " - Error during parsing", "", 1)
		}
		return ""
	})
}

// Reload has a running web server take up the live generation.
func (s *Systemd) Reload(ctx context.Context, server vhost.WebServer) error {
	if server == vhost.Nginx {
		return s.reloadNginx(ctx)
	}
	return s.run(ctx, "reload", s.conn.ReloadUnitContext, server.Unit())
}
