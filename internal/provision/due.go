package provision

import (
	"maps"
	"slices"

	"lempctl/vhost"
)

// Work that follows from the state and not from a file. Each looks at the state
// that is live when it runs, so it is safe to repeat and right after a switch back.
const (
	startPHP     vhost.Action = "start-php"     // a domain: open its socket if it has PHP
	refreshLogin vhost.Action = "refresh-login" // an FTP login: try it if it exists, and end its sessions
	lockDatabase vhost.Action = "lock-database" // a domain: lock its login unless the site uses it
	stopCommands vhost.Action = "stop-commands" // a domain: end what runs as it, if it is suspended or gone
	purgeCache   vhost.Action = "purge-cache"   // a domain: empty its page cache
	unplace      vhost.Action = "unplace"       // a path: remove it unless the live generation has a file there
)

// due is a set of effects: the targets of each action.
type due map[vhost.Action]map[string]bool

func (d due) add(effects ...vhost.Effect) {
	for _, effect := range effects {
		if d[effect.Action] == nil {
			d[effect.Action] = map[string]bool{}
		}
		d[effect.Action][effect.Target] = true
	}
}

func (d due) has(action vhost.Action, target string) bool { return d[action][target] }

func (d due) targets(action vhost.Action) []string { return slices.Sorted(maps.Keys(d[action])) }

// touches reports whether any work is due for the site.
func (d due) touches(site vhost.Domain) bool {
	return d.has(vhost.VerifySite, string(site)) || d.has(vhost.RestartPHP, string(site))
}

func (d due) list() []vhost.Effect {
	var effects []vhost.Effect
	for _, action := range slices.Sorted(maps.Keys(d)) {
		for _, target := range d.targets(action) {
			effects = append(effects, vhost.Effect{Action: action, Target: target})
		}
	}
	return effects
}
