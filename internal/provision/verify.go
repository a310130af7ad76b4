package provision

import (
	"context"
	"crypto/x509"
	"errors"
	"time"

	"lempctl/internal/probe"
	"lempctl/internal/state"
	"lempctl/services"
	"lempctl/vhost"
)

// applicationPatience is how long a proxy site's worker gets to begin listening.
const applicationPatience = 15 * time.Second

// verify tries, as a client would, all that the work has touched on the daemons that run.
func (s *Session) verify(ctx context.Context, work due, live state.State) error {
	running := map[string]bool{}
	units, err := s.Systemd.Running(ctx, StackUnits()...)
	if err != nil {
		return err
	}
	for _, unit := range units {
		running[unit] = true
	}
	starting, err := s.verifyWorkers(ctx, work, live)
	if err != nil {
		return err
	}
	announced := false
	for _, site := range live.Sites {
		if !work.touches(site.Domain) {
			continue
		}
		if !announced {
			s.Report.Step("Verifying that the servers answer")
			announced = true
		}
		s.Report.Detail(string(site.Domain))
		if err := s.verifySite(ctx, work, live.Server, site, running, starting[site.Domain]); err != nil {
			return err
		}
	}
	if !running[vhost.FTPUnit] {
		if len(work[refreshLogin]) > 0 {
			s.Report.Warn("%s is stopped, and takes up the change when it is started", vhost.FTPUnit)
		}
		return nil
	}
	return s.verifyFTP(ctx, work, live)
}

func (s *Session) verifySite(ctx context.Context, work due, server vhost.Server, site state.Site, running map[string]bool, starting bool) (err error) {
	if site.RunsPHP() {
		socket, socketErr := s.Systemd.State(ctx, site.Domain.PHPSocket())
		service, serviceErr := s.Systemd.State(ctx, site.Domain.PHPService())
		if err := errors.Join(socketErr, serviceErr); err != nil {
			return err
		}
		if socket == services.Active && service != services.Active {
			// Our own visit must not leave a process behind for an idle site.
			defer func() { err = errors.Join(err, s.Systemd.Stop(ctx, site.Domain.PHPService())) }()
			if work.has(vhost.RestartPHP, string(site.Domain)) {
				if err := s.Systemd.Start(ctx, site.Domain.PHPService()); err != nil {
					return err
				}
			}
		}
	}
	var certificate *x509.Certificate
	if site.HasTLS() {
		set, err := s.Keys(site.Keys())
		if err != nil {
			return err
		}
		certificate = set.Certificate()
	}
	complained, patience := site.Closed(), time.Now() // a closed site's 503 is meant
	if starting && site.Type == vhost.TypeProxy {
		patience = patience.Add(applicationPatience)
	}
	for _, endpoint := range server.EndpointsOf(site.Site) {
		if !running[endpoint.Server.Unit()] {
			s.Report.Warn("%s is stopped, and takes up the change when it is started", endpoint.Server.Unit())
			continue
		}
		complaint, err := probe.Site(ctx, endpoint, site.Domain, certificate)
		for ; complaint != "" && !complained && time.Now().Before(patience); time.Sleep(200 * time.Millisecond) {
			complaint, err = probe.Site(ctx, endpoint, site.Domain, certificate)
		}
		if err != nil {
			return err
		}
		if complaint != "" && !complained {
			s.Report.Warn("%s; see the logs in %s", complaint, site.Domain.LogDir())
			complained = true
		}
	}
	return nil
}

func (s *Session) verifyFTP(ctx context.Context, work due, live state.State) error {
	var users []string
	if work.has(vhost.RestartUnit, vhost.FTPUnit) {
		users = append(users, "")
	}
	for _, site := range live.Sites {
		for _, name := range site.FTPUsers {
			if work.has(refreshLogin, name) && !site.Suspend {
				users = append(users, name)
			}
		}
	}
	for _, user := range users {
		set, err := s.Keys(live.FTPKeys())
		if err == nil {
			err = probe.FTP(ctx, set.Certificate(), user, live.Logins[user].Password)
		}
		// Whoever fills the server's slots must not be able to keep a password from being changed.
		if errors.Is(err, probe.ErrBusy) {
			s.Report.Warn("the login was not tried: %v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
