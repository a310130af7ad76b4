package cmd

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"lempctl/internal/provision"
	"lempctl/internal/stack"
	"lempctl/vhost"
)

func stackCommands() []command {
	return []command{{
		name: "install", summary: "Set up nginx, Caddy, PHP-FPM, MariaDB and pure-ftpd",
		about:    "Run it again to change a setting; those not given stay as they are.",
		examples: []string{"install", "install --caddy-http-port 8080 --caddy-https-port 8443", "install --public-address 203.0.113.10"},
		flags:    append(settingFlags(vhost.ServerSettings()), unsetFlag()),
		changes:  true, run: runInstall,
	}, {
		name: "update", summary: "Upgrade the stack's packages and render its configuration again",
		examples: []string{"update", "update --dry-run"},
		changes:  true, run: runUpdate,
	}, {
		name: "uninstall", summary: "Remove lempctl's units and configuration",
		about:    "Sites, keys, databases and the packages stay.",
		examples: []string{"uninstall", "uninstall --purge --yes"},
		flags:    []cli.Flag{toggleFlag("purge", "also delete every site's files, user, keys, logs and custom files")},
		changes:  true, run: runUninstall,
	}}
}

func runInstall(c *call) (output, error) {
	changes := givenSettings(c, vhost.ServerSettings())
	if err := vhost.CheckValues(vhost.ServerSettings(), changes); err != nil {
		return output{}, err
	}
	return c.changeStack(func(s *provision.Session) (output, error) {
		err := stack.Install(c.ctx, s, changes)
		server := s.Desired.Server
		done := "The stack is installed and running.\n\n" + table(
			fmt.Sprintf("  nginx\tports %d and %d", vhost.HTTPPort, vhost.HTTPSPort),
			fmt.Sprintf("  Caddy\tports %d and %d", server.CaddyHTTPPort, server.CaddyHTTPSPort),
			fmt.Sprintf("  FTP\tport %d, and %d to %d for transfers", vhost.FTPPort, vhost.FTPPassiveFirst, vhost.FTPPassiveLast),
			"  MariaDB\tthis server only",
			"  Sites\t"+server.SitesRoot,
		) + "\nAdd a site with: lempctl addsite"
		return changeOutput(s, done, "The stack is installed and running; nothing changed."), err
	})
}

func runUpdate(c *call) (output, error) {
	return c.change(func(s *provision.Session) (output, error) {
		err := stack.Update(c.ctx, s)
		return changeOutput(s, "The stack is updated.", "The stack is up to date; nothing changed."), err
	})
}

func runUninstall(c *call) (output, error) {
	purge := c.Bool("purge")
	question, done := "Stop serving every site and remove lempctl's configuration?",
		"lempctl's units and configuration are removed. Sites, keys, databases and the packages are kept."
	if purge {
		question, done = "Remove lempctl's configuration and delete every site's files and keys for good?",
			"lempctl's units, configuration, sites and keys are removed. Databases and the packages are kept."
	}
	uninstall := func(s *provision.Session) (output, error) {
		err := stack.Uninstall(c.ctx, s, purge)
		return changeOutput(s, done, "The stack is not installed; nothing changed."), err
	}
	if err := c.confirmIfChanging(provision.Open, uninstall, question); err != nil {
		return output{}, err
	}
	return c.changeStack(uninstall)
}
