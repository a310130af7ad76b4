package services

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"lempctl/internal/fault"
	"lempctl/internal/host/procs"
	"lempctl/vhost"
)

// CheckPorts reports each port of the stack that another program listens on.
// The units that are given may hold any of them.
func CheckPorts(server vhost.Server, allowed []string) error {
	wanted := map[int]string{vhost.FTPPort: vhost.FTPUnit, vhost.MariaDBPort: vhost.MariaDBUnit}
	for _, endpoint := range server.Endpoints() {
		wanted[endpoint.Port] = endpoint.Server.Unit()
	}
	all, err := procs.All()
	if err != nil {
		return err
	}
	listeners, err := procs.Listeners(all)
	if err != nil {
		return err
	}
	var problems []error
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		holders, taken := listeners[port]
		if !taken || slices.ContainsFunc(holders, func(p procs.Process) bool { return slices.Contains(allowed, p.Unit) }) {
			continue
		}
		program, remedy := "a program outside this container", "stop it"
		if len(holders) > 0 {
			program = fmt.Sprintf("%s (PID %d)", holders[0].Name(), holders[0].PID)
			// A program that was started by hand belongs to the unit of whatever gave it a shell.
			if unit := holders[0].Unit; unit != "" {
				program += " of " + unit
			}
		}
		if wanted[port] == vhost.CaddyUnit {
			remedy += ", or move Caddy with --caddy-http-port and --caddy-https-port"
		}
		problems = append(problems, fault.New("port %d is held by %s, and %s needs it", port, program, wanted[port]).
			Hint("%s, then run the same command again", remedy))
	}
	return errors.Join(problems...)
}
