package services

import (
	"context"
	"path/filepath"
	"strings"
	"syscall"

	"lempctl/internal/host/command"
	"lempctl/internal/host/users"
	"lempctl/vhost"
)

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
		if reason, ok := strings.CutPrefix(line, "Error: "); ok {
			return strings.TrimPrefix(reason, "adapting config using caddyfile: ")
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
