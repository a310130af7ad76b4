package clone

import (
	"path"
	"strings"

	"lempctl/internal/fault"
	"lempctl/vhost"
)

// settingsFor returns the original's, without what is the original's alone, and then with the changes.
func settingsFor(server vhost.Server, from vhost.Site, to vhost.Domain, changes vhost.Changes) (vhost.Site, error) {
	site := from
	site.Domain, site.WWW, site.Aliases, site.FTPUsers = to, vhost.NewSite(to).WWW, nil, nil
	site.AdminEmail, site.Source = "", ""
	if site.DNSProvider, site.HSTS, site.HPKP = "", false, false; site.HasTLS() {
		site.SSL = vhost.SSLSelfSigned
	}
	site.NoIndex, site.NoJobs = true, true

	r := newRewriter(server, from, to).withURLs(from, to)
	site.Cron, site.Workers = r.lines(from.Cron), r.lines(from.Workers)

	if site.Type == vhost.TypeProxy && changes.Set["upstream"] == nil {
		socket, isSocket := strings.CutPrefix(string(from.Upstream), "unix:")
		if socket = strings.TrimPrefix(socket, server.SiteDir(from.Domain)+"/"); !isSocket || path.IsAbs(socket) {
			return site, fault.Input("the copy would pass its requests to %s, which is the application of %s", from.Upstream, from.Domain).
				Hint("give it one of its own with --upstream")
		}
		site.Upstream = vhost.Upstream("unix:" + socket)
	}
	return site.With(changes)
}

// newRewriter knows the original's folders, and the name of its user, which is also in its database's and its sockets'.
func newRewriter(server vhost.Server, from vhost.Site, to vhost.Domain) rewriter {
	r := rewriter{words: []swap{{[]byte(from.Domain.User()), []byte(to.User())}}}
	for _, pair := range [][2]string{{server.SiteDir(from.Domain), server.SiteDir(to)}, {from.Domain.LogDir(), to.LogDir()}} {
		for _, slash := range []string{"/", `\/`} { // also as JSON has them
			r.folders = append(r.folders, swap{[]byte(strings.ReplaceAll(pair[0], "/", slash)), []byte(strings.ReplaceAll(pair[1], "/", slash))})
		}
	}
	return r
}

// withURLs also knows the original's names.
func (r rewriter) withURLs(from vhost.Site, to vhost.Domain) rewriter {
	r.host = []byte(to)
	for _, name := range from.Names() {
		if r.hosts = append(r.hosts, []byte(name)); name.Unicode() != string(name) {
			r.hosts = append(r.hosts, []byte(name.Unicode()))
		}
	}
	return r
}
