package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"lempctl/internal/database"
	"lempctl/internal/probe"
	"lempctl/internal/provision"
	"lempctl/internal/stack"
	"lempctl/internal/state"
	"lempctl/services"
	"lempctl/vhost"
)

func (e *exam) units(ctx context.Context) error {
	var problems []error
	stateOf := func(unit string) services.State {
		running, err := e.Systemd.State(ctx, unit)
		problems = append(problems, err)
		return running
	}
	for _, unit := range provision.StackUnits() {
		running := stateOf(unit)
		if e.Systemd.Masked(ctx, unit) {
			e.running[unit] = running == services.Active
			e.note(Finding{Check: Units, Remedy: "run: systemctl unmask " + unit + " && lempctl doctor --fix"}, "%s is masked", unit)
			continue
		}
		if e.running[unit] = running == services.Active; !e.running[unit] {
			e.note(Finding{Check: Units}, "%s is %s", unit, running)
		}
		enabled, err := e.Systemd.Enabled(ctx, unit)
		if problems = append(problems, err); !enabled {
			e.note(Finding{Check: Units}, "%s does not start at boot", unit)
		}
	}
	for _, site := range e.sites {
		fixable := Finding{Check: Units, Domain: site.Domain}
		inJournal := func(severity Severity, unit string) Finding {
			return Finding{Check: Units, Severity: severity, Domain: site.Domain, Remedy: "see why with: journalctl -u " + unit}
		}
		if socket, service := site.Domain.PHPSocket(), site.Domain.PHPService(); site.RunsPHP() {
			if running := stateOf(socket); running != services.Active {
				e.note(fixable, "%s is %s", socket, running)
			} else if stateOf(service) == services.Failed {
				e.note(inJournal(Problem, service), "its PHP has failed")
			}
		}
		for _, unit := range e.Desired.Server.UnitsOf(site.Site) {
			switch running := stateOf(unit.Name); {
			case running == services.Inactive || running == services.Failed:
				e.note(fixable, "%s is %s", unit.Name, running)
			case running != services.Active:
				e.note(inJournal(Problem, unit.Name), "a %s does not stay running", unit.Kind)
			case unit.IsTimer() && stateOf(unit.Service()) == services.Failed:
				e.note(inJournal(Warning, unit.Service()), "the last run of a %s job failed", unit.Kind)
			}
		}
	}
	return errors.Join(problems...)
}

func (e *exam) ports(ctx context.Context) error {
	if err := services.CheckPorts(e.Desired.Server, provision.StackUnits()); err != nil {
		e.noteError(Finding{Check: Ports}, err, "run the same command again")
	}
	for _, block := range stack.FirewallBlocks(ctx, e.Session) {
		finding := Finding{Check: Ports, Remedy: "run: " + block.Remedy}
		if block.OnlyUDP {
			finding.Severity = Warning // browsers stay on HTTP/2
		}
		e.note(finding, "a firewall blocks %s", block.Ports)
	}
	if set, err := e.Keys(e.Desired.FTPKeys()); err == nil && e.running[vhost.FTPUnit] {
		if err := probe.FTP(ctx, set.Certificate(), "", ""); err != nil {
			e.note(Finding{Check: Ports, Remedy: "run: lempctl restart ftp"}, "%v", err)
		}
	}
	return nil
}

func (e *exam) databases(ctx context.Context) error {
	var conditions map[string]database.Condition
	for _, site := range e.sites {
		if !state.UsesDatabase(site.Site) || !e.running[vhost.MariaDBUnit] {
			continue
		}
		if conditions == nil {
			var err error
			if conditions, err = database.Inspect(ctx); err != nil {
				e.noteError(Finding{Check: Databases}, err, "let root in over the socket, or put its password in /root/.my.cnf")
				return nil
			}
		}
		passwords, err := state.System.Passwords(site.Domain)
		file := state.System.PasswordsFile(site.Domain)
		toRecord := "put the password that the site uses in " + file + `, as "database: PASSWORD"`
		switch name := site.Domain.Database(); {
		case !conditions[name].Schema:
			remedy := "for an empty one to load a dump into, run: lempctl addsite " + string(site.Domain)
			e.note(Finding{Check: Databases, Domain: site.Domain, Remedy: remedy, isLoss: true}, "the database %s is gone", name)
		case err != nil || passwords.Database == "":
			e.note(Finding{Check: Databases, Domain: site.Domain, Remedy: toRecord}, "%s is gone or damaged", file)
		case !conditions[name].Open():
			e.note(Finding{Check: Databases, Domain: site.Domain, effect: verify(site.Domain)}, "the database's user is missing, locked or without its rights")
		case !conditions[name].Accepts(passwords.Database):
			e.note(Finding{Check: Databases, Severity: Warning, Domain: site.Domain, Remedy: toRecord}, "the database's password is not the one that lempctl has")
		}
	}
	return nil
}

func (e *exam) answers(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(2 * runtime.NumCPU())
	for _, site := range e.sites {
		certificate, err := e.Certificate(site)
		if err != nil || ctx.Err() != nil {
			continue // it is among the findings on certificates
		}
		if site.Closed() {
			e.note(Finding{Check: Answers, Severity: Warning, Domain: site.Domain, Remedy: "to open it: lempctl editsite " + string(site.Domain) + " --unset maintenance,suspend"},
				"it is suspended or in maintenance")
		}
		e.Report.Detail(string(site.Domain))
		group.Go(func() error {
			return e.LeavingIdle(ctx, site.Site, false, func() error {
				e.visit(ctx, site.Site, certificate)
				return nil
			})
		})
	}
	return group.Wait()
}

func (e *exam) visit(ctx context.Context, site vhost.Site, certificate *x509.Certificate) {
	for _, endpoint := range e.Desired.Server.EndpointsOf(site) {
		if !e.running[endpoint.Server.Unit()] {
			continue
		}
		switch complaint, err := probe.SiteNow(ctx, endpoint, site.Domain, certificate); {
		case err != nil:
			e.note(Finding{Check: Answers, Domain: site.Domain, effect: vhost.Effect{Action: vhost.ReloadServer, Target: string(endpoint.Server)}}, "%v", err)
		case complaint != "" && !site.Closed():
			e.note(Finding{Check: Answers, Domain: site.Domain, Remedy: "see the logs in " + site.Domain.LogDir()}, "%s", complaint)
		}
	}
}
