//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"lempctl/e2e/testserver"
)

type family string

const (
	ours       family = "lempctl"
	peer       family = "peer" // another tool's settings, or Debian's, on Debian's nginx
	stockCaddy family = "stock Caddy"
	reference  family = "reference"
)

// contestant is one web server of the comparison.
type contestant struct {
	Name        string
	Family      family
	HTTP, HTTPS int
	RunsPHP     bool
	Unlogged    bool
}

// nginxRival holds the defaults of another tool, as its source had them in mid-2026.
type nginxRival struct {
	contestant
	ID, Root, FastCGI    string
	Connections, Backlog int
	Key, Log             string
	Directives           string
	Pool, Opcache        string
}

func nginxRivals(cpus int) []nginxRival {
	const cached = "open_file_cache max=50000 inactive=60s; gzip_static on; "
	return []nginxRival{{
		contestant: contestant{Name: "Debian's nginx", Family: peer}, Connections: 768, Backlog: 4096, Key: "rsa", Log: "combined",
		Pool: "pm = dynamic\npm.max_children = 5\npm.start_servers = 2\npm.min_spare_servers = 1\npm.max_spare_servers = 3", Opcache: "2",
	}, {
		contestant: contestant{Name: "Centmin Mod", Family: peer}, Connections: 300000, Backlog: 524280, Key: "rsa", Log: "combined buffer=256k",
		Directives: cached + "gzip_comp_level 5; keepalive_timeout 30s; keepalive_requests 100000; ssl_session_cache shared:tls:10m; ssl_session_tickets on; ssl_buffer_size 1369;",
		FastCGI:    "127.0.0.1:9000", Pool: "pm = ondemand\npm.max_children = 8", Opcache: "120",
	}, {
		contestant: contestant{Name: "WordOps", Family: peer}, Connections: 50000, Backlog: 32768, Key: "p384", Log: "combined",
		Directives: cached + "gzip_comp_level 6; keepalive_timeout 8s; keepalive_requests 500; ssl_session_cache shared:tls:50m; ssl_session_tickets off;",
		Pool:       "pm = ondemand\npm.max_children = 100", Opcache: "5",
	}, {
		contestant: contestant{Name: "Webinoly", Family: peer, Unlogged: true}, Connections: 20000, Backlog: 1024 * cpus, Key: "p256",
		Directives: "open_file_cache max=1000 inactive=10s; gzip_comp_level 6; keepalive_timeout 30s; ssl_session_cache shared:tls:50m; ssl_session_tickets off; ssl_buffer_size 4k;",
		Pool:       fmt.Sprint("pm = static\npm.max_children = ", max(3*cpus, 6)), Opcache: "2",
	}, {
		contestant: contestant{Name: "OneinStack", Family: peer}, Connections: 51200, Backlog: 32768, Key: "rsa", Log: "combined",
		Directives: "gzip_comp_level 6; keepalive_timeout 120s; ssl_session_cache shared:tls:10m; ssl_buffer_size 2k;",
		Pool:       "pm = dynamic\npm.max_children = 80\npm.start_servers = 4\npm.min_spare_servers = 2\npm.max_spare_servers = 10", Opcache: "60",
	}, {
		contestant: contestant{Name: "nginx, files compressed ahead", Family: reference}, Connections: 16384, Backlog: 65535, Key: "p256", Log: "combined buffer=256k",
		Directives: cached + "keepalive_requests 100000;", Root: "/srv/rivals/ahead",
	}}
}

// startRivals starts every other server on the given CPUs, to serve the files in root.
func (s *server) startRivals(root, cpus string, cpuCount int) (all []contestant) {
	s.Helper()
	s.sh(`mkdir -p /srv/rivals /var/log/rivals; cd /srv/rivals; cp -a "$1" site; cp -a site ahead; gzip -k9 ahead/*.html
		key() { openssl req -x509 -nodes -subj /CN=$host -addext subjectAltName=DNS:$host -keyout $1.key -out $1.crt -newkey "${@:2}" 2>/dev/null; }
		host=$2; key rsa rsa:2048; key p256 ec -pkeyopt ec_paramgen_curve:P-256; key p384 ec -pkeyopt ec_paramgen_curve:P-384`, root, speedSite)
	next := func(c contestant) contestant {
		c.HTTP, c.HTTPS = 9100+len(all), 9200+len(all)
		all = append(all, c)
		return c
	}
	start := func(config string, data any, command ...string) {
		var text strings.Builder
		s.check(template.Must(template.ParseFiles("testdata/speed/"+config+".tmpl")).Execute(&text, data))
		file := fmt.Sprintf("/srv/rivals/%d-%s", len(all), config)
		s.write(file, text.String())
		s.sh(`systemd-run --quiet -E HOME=/root -p LimitNOFILE=infinity -p "CPUAffinity=$1" "${@:2}"`, append(append([]string{cpus}, command...), file)...)
	}
	listens := func(port int) { s.eventually(fmt.Sprintf("ss -Hltn 'sport = %d' | grep -q .", port)) }

	own := s.sh("cat /proc/sys/net/core/somaxconn")
	setBacklog := func(value string) { s.sh(`echo "$1" >/proc/sys/net/core/somaxconn`, value) }
	for _, rival := range nginxRivals(cpuCount) {
		rival.RunsPHP = rival.Pool != ""
		rival.contestant = next(rival.contestant)
		rival.ID = strconv.Itoa(rival.HTTP)
		setBacklog(strconv.Itoa(rival.Backlog)) // a socket keeps the limit under which it was opened
		if rival.RunsPHP {
			start("php-fpm.conf", rival, s.sh("ls /usr/sbin/php-fpm*"), "--nodaemonize", "--fpm-config")
			s.eventually("grep -q 'ready to handle' /var/log/rivals/" + rival.ID + "-php.log")
		}
		start("nginx.conf", rival, "nginx", "-c")
		listens(rival.HTTPS)
	}
	setBacklog("4096") // Debian's
	for _, c := range []contestant{{Name: "Stock Caddyfile", Family: stockCaddy, Unlogged: true}, {Name: "Stock Caddyfile with a log", Family: reference}} {
		c = next(c)
		start("Caddyfile", c, "caddy", "run", "--adapter", "caddyfile", "--config")
		listens(c.HTTPS)
	}
	if s.release == testserver.Debian12 { // Debian 13 has no h2o
		s.sh("systemctl mask h2o.service")
		s.aptInstall("h2o")
		c := next(contestant{Name: "h2o", Family: reference})
		start("h2o.conf", c, "h2o", "--conf")
		listens(c.HTTPS)
	}
	setBacklog(own)
	return all
}
