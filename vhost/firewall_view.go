package vhost

import (
	"path"
	"slices"
	"strings"
)

// The firewall's units, and its files within a generation.
const (
	FirewallUnit  = "lempctl-firewall.service"
	FirewallTimer = "lempctl-firewall-refresh.timer"
	BansUnit      = "lempctl-fail2ban.service"
	FirewallRules = "firewall/rules.nft"
	BansDir       = "fail2ban"
	// FailedLoginsLog is where nginx notes the failed logins of all sites.
	FailedLoginsLog = LogDir + "/nginx-failed-logins.log"
)

// ReloadUnit is an action on a unit, if that is running.
const ReloadUnit Action = "reload-unit"

// Jails returns the kinds of login that are watched. Each has a filter, and two sets in the table.
func Jails() []string { return []string{sshService, ftpService, "password", "wordpress"} }

func (r *renderer) firewall() {
	settings, view := r.view.Server.Firewall, firewallView{r.view}
	if !settings.On {
		return
	}
	r.add(FirewallRules, view, File{}, Effect{ReloadUnit, FirewallUnit})
	r.addFirewallUnit(FirewallUnit)
	r.addFirewallUnit(FirewallTimer, Effect{RestartUnit, FirewallTimer})
	r.addFirewallUnit("lempctl-firewall-refresh.service")
	for _, name := range []string{"ssh.service", "ssh.socket", "nftables.service"} {
		file := dropIn(name)
		file.Path = "systemd/" + name + ".conf"
		r.add("firewall/follow.conf", name, file, reloadSystemd)
	}
	if !settings.Bans() {
		return
	}
	restart := Effect{RestartUnit, BansUnit}
	within := func(name string) File { return File{Path: path.Join(BansDir, name)} }
	r.addFirewallUnit(BansUnit, restart)
	r.add("firewall/fail2ban.conf", view, within("fail2ban.conf"), restart)
	r.add("firewall/jail.conf", view, within("jail.conf"), restart)
	r.add("firewall/action.conf", view, within("action.d/lempctl.conf"), restart)
	for _, jail := range Jails() {
		r.add("firewall/filter-"+jail+".conf", view, within("filter.d/"+jail+".conf"), restart)
	}
	// A restart would lift the bans for a moment, and a new site is no reason for that.
	r.add("firewall/logs.conf", view, within("jail.d/logs.conf"), Effect{ReloadUnit, BansUnit})
}

// addFirewallUnit adds a copy, by which systemd can still stop the unit once the generation has none.
func (r *renderer) addFirewallUnit(name string, effects ...Effect) {
	file := enabledUnit(name)
	file.Path = "systemd/" + name
	r.add("firewall/"+name, firewallView{r.view}, file, append(effects, reloadSystemd)...)
}

func (*serverView) FailedLoginsLog() string { return FailedLoginsLog }

// firewallView is the data of the firewall's templates.
type firewallView struct{ *serverView }

func (firewallView) Jails() []string   { return Jails() }
func (v firewallView) BanAfter() int   { return v.Server.Firewall.banAfter() }
func (v firewallView) BanSeconds() int { return v.Server.Firewall.banSeconds() }

func (v firewallView) NeverBanned() []string {
	var sites []Site
	for _, site := range v.Sites {
		sites = append(sites, site.Site)
	}
	return expandRanges(v.Server.Firewall.NeverBanned(sites))
}

// Served returns nft's tests for the ports of the services, one for each protocol.
func (v firewallView) Served(services ...string) []string {
	served := v.Server.ServedPorts(v.Host)
	var ports []Ports
	for _, service := range services {
		ports = append(ports, served[service]...)
	}
	return nftPorts(ports)
}

func nftPorts(all []Ports) (tests []string) {
	for _, protocol := range []string{"tcp", "udp"} {
		var numbers []string
		for _, ports := range all {
			if ports.Has(protocol, ports.First) {
				numbers = append(numbers, ports.numbers())
			}
		}
		if numbers != nil {
			tests = append(tests, protocol+" dport "+nftSet(numbers))
		}
	}
	return tests
}

func nftSet(elements []string) string {
	if len(elements) == 1 {
		return elements[0]
	}
	var lines []string
	for line := range slices.Chunk(elements, 6) {
		lines = append(lines, strings.Join(line, ", "))
	}
	return "{ " + strings.Join(lines, ",\n            ") + " }"
}

// Rules returns the admin's rules for nft. Those that differ only in their address
// are one with a set, so that a packet meets few however many there are.
func (v firewallView) Rules() (rules []string) {
	for rest := v.Server.Firewall.verdicts(v.Server.ServedPorts(v.Host)); len(rest) > 0; {
		first := rest[0]
		var sources []string
		for ; len(rest) > 0 && first.sharesRule(rest[0]); rest = rest[1:] {
			source := rest[0].from.String()
			if rest[0].from.IsSingleIP() {
				source = rest[0].from.Addr().String()
			}
			sources = append(sources, source)
		}
		rules = append(rules, first.nftRules(nftSet(sources))...)
	}
	return rules
}

func (v verdict) sharesRule(other verdict) bool {
	return v.allows == other.allows && v.what == other.what && v.from.Bits() == other.from.Bits() && v.from.Addr().Is4() == other.from.Addr().Is4()
}

func (v verdict) nftRules(sources string) (rules []string) {
	from, fate, tests := "", "drop", nftPorts(v.ports)
	if v.from.Addr().Is4() {
		from = "ip saddr " + sources
	} else if v.from.IsValid() {
		from = "ip6 saddr " + sources
	}
	if v.allows {
		fate = "accept"
	}
	switch v.what {
	case sshService:
		tests = []string{"tcp dport @ssh"}
	case "":
		tests = []string{""}
	}
	for _, test := range tests {
		if !v.allows && v.what != sshService && strings.HasPrefix(test, "tcp") {
			test += " tcp dport != @ssh"
		}
		rules = append(rules, strings.TrimSpace(from+" "+test)+" "+fate)
	}
	return rules
}
