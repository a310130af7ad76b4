// Package control starts, stops, reloads and reports on the services.
package control

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lempctl/internal/fault"
	"lempctl/internal/probe"
	"lempctl/internal/provision"
	"lempctl/services"
	"lempctl/vhost"
)

// Service is one part of the stack, by the name that users give it.
type Service string

// The services.
const (
	Nginx   Service = "nginx"
	Caddy   Service = "caddy"
	PHP     Service = "php"
	MariaDB Service = "mariadb"
	FTP     Service = "ftp"
)

var (
	everyService = []Service{Nginx, Caddy, PHP, MariaDB, FTP}
	units        = map[Service]string{Nginx: vhost.NginxUnit, Caddy: vhost.CaddyUnit, PHP: vhost.PHPTarget, MariaDB: vhost.MariaDBUnit, FTP: vhost.FTPUnit}
	otherNames   = map[string]Service{"php-fpm": PHP, "mysql": MariaDB, "pure-ftpd": FTP}
)

// Selection is the services that a command is for.
type Selection struct {
	Services []Service
	// Named is false where no service was named, and so all are meant.
	Named bool
	// Site, if set, narrows PHP to that site's.
	Site vhost.Domain
}

// Select reads the names of services. None means all, or with a site its PHP.
func Select(names []string, site vhost.Domain) (Selection, error) {
	var chosen []Service
	for _, name := range names {
		service := Service(strings.ToLower(name))
		if other, ok := otherNames[string(service)]; ok {
			service = other
		}
		if !slices.Contains(everyService, service) {
			return Selection{}, fault.Input("there is no service %q", name).Hint("the services are nginx, caddy, php, mariadb and ftp")
		}
		if site != "" && service != PHP {
			return Selection{}, fault.Input("--site picks one site's PHP, and all sites share %s", service).Hint("leave out --site or %s", name)
		}
		chosen = append(chosen, service)
	}
	if site != "" {
		chosen = []Service{PHP}
	}
	return Selection{slices.DeleteFunc(slices.Clone(everyService), func(s Service) bool { return chosen != nil && !slices.Contains(chosen, s) }), chosen != nil, site}, nil
}

// phpSites returns the sites whose PHP is selected.
func (sel Selection) phpSites(s *provision.Session) []vhost.Domain {
	var domains []vhost.Domain
	for _, site := range s.Desired.Sites {
		if site.HasPHP() && (sel.Site == "" || sel.Site == site.Domain) {
			domains = append(domains, site.Domain)
		}
	}
	return domains
}

// unitsOf returns the units that are active while a service runs.
func (sel Selection) unitsOf(s *provision.Session, service Service) []string {
	if service != PHP {
		return []string{units[service]}
	}
	var all []string
	for _, domain := range sel.phpSites(s) {
		all = append(all, domain.PHPSocket())
	}
	if sel.Site == "" {
		all = append(all, vhost.PHPTarget)
	}
	return all
}

// Start starts what is not running. With restart, it also restarts what is.
// What others depend on goes first, and one failure stops no other service.
func Start(ctx context.Context, s *provision.Session, sel Selection, restart bool) error {
	var problems []error
	for _, service := range slices.Backward(sel.Services) {
		for _, unit := range sel.unitsOf(s, service) {
			problems = append(problems, start(ctx, s, service, unit, restart && service != PHP))
		}
		if service != PHP || !restart {
			continue
		}
		// The sockets stay open, so requests wait and none is refused.
		for _, domain := range sel.phpSites(s) {
			if running, err := s.Systemd.State(ctx, domain.PHPService()); err != nil || running == services.Active || sel.Site != "" {
				problems = append(problems, err, start(ctx, s, PHP, domain.PHPService(), true))
			}
		}
	}
	return errors.Join(problems...)
}

func start(ctx context.Context, s *provision.Session, service Service, unit string, restart bool) error {
	running, err := s.Systemd.State(ctx, unit)
	if err != nil || running == services.Active && !restart {
		return err
	}
	verb, step := "start", "Starting"
	if running == services.Active {
		verb, step = "restart", "Restarting"
	}
	s.Did(verb + " " + unit)
	if s.DryRun {
		return nil
	}
	s.Report.Step("%s %s", step, unit)
	if service == Nginx || service == Caddy {
		// A running server must not be stopped for a configuration that it cannot start on.
		if err := s.CheckLive(ctx, vhost.WebServer(service)); err != nil {
			return err
		}
	}
	if err := s.Systemd.Restart(ctx, unit); err != nil {
		return errors.Join(services.CheckPorts(s.Desired.Server, provision.StackUnits()), err)
	}
	if service == FTP {
		// pure-ftpd does not tell systemd when it is ready.
		set, err := s.Keys(s.Desired.FTPKeys())
		if err != nil {
			return err
		}
		return probe.FTP(ctx, set.Certificate(), "", "")
	}
	return nil
}

// Stop stops the services until they are started or the server boots.
func Stop(ctx context.Context, s *provision.Session, sel Selection) error {
	var problems []error
	for _, service := range sel.Services {
		for _, unit := range sel.unitsOf(s, service) {
			running, err := s.Systemd.State(ctx, unit)
			if err == nil && running != services.Inactive {
				s.Did("stop " + unit)
				if !s.DryRun {
					s.Report.Step("Stopping %s", unit)
					err = s.Systemd.Stop(ctx, unit)
				}
			}
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

var customKinds = map[Service]vhost.CustomKind{Nginx: vhost.CustomNginx, Caddy: vhost.CustomCaddy, PHP: vhost.CustomPHP}

// Reload takes in the admin's files for the services. nginx is always reloaded, since
// it has other files and loses nothing by it; Caddy and PHP if theirs changed or they are named.
func Reload(ctx context.Context, s *provision.Session, sel Selection) error {
	var kinds []vhost.CustomKind
	var effects []vhost.Effect
	for _, service := range sel.Services {
		kind, reloadable := customKinds[service]
		if reloadable {
			kinds = append(kinds, kind)
		}
		switch {
		case !sel.Named && service != Nginx:
		case !reloadable:
			s.Report.Warn("%[1]s reads its settings only when it starts; for that, run: lempctl restart %[1]s", service)
		case service == PHP:
			s.Did("reload php")
			for _, domain := range sel.phpSites(s) {
				if running, err := s.Systemd.State(ctx, domain.PHPService()); err != nil {
					return err
				} else if running == services.Active {
					effects = append(effects, vhost.Effect{Action: vhost.RestartPHP, Target: string(domain)})
				}
			}
		default:
			s.Did("reload " + string(service))
			effects = append(effects, vhost.Effect{Action: vhost.ReloadServer, Target: string(service)})
		}
	}
	var problems []error
	if sel.Site == "" {
		problems = append(problems, s.Desired.TakeInCustom("", kinds...))
	}
	for _, site := range s.Desired.Sites {
		if sel.Site == "" || sel.Site == site.Domain {
			problems = append(problems, s.Desired.TakeInCustom(site.Domain, kinds...))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return s.Commit(ctx, effects...)
}
