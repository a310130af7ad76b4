//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// endpoint is one of the four ports that serve a site.
type endpoint struct{ scheme, port string }

var (
	nginxHTTP, nginxHTTPS = endpoint{"http", "80"}, endpoint{"https", "443"}
	caddyHTTP, caddyHTTPS = endpoint{"http", "8888"}, endpoint{"https", "448"}
	everyEndpoint         = []endpoint{nginxHTTP, nginxHTTPS, caddyHTTP, caddyHTTPS}
)

func (e endpoint) String() string { return e.scheme + ":" + e.port }

// authority is what a browser sends as the host.
func (e endpoint) authority(name string) string {
	if e == nginxHTTP || e == nginxHTTPS {
		return name
	}
	return name + ":" + e.port
}

type request struct {
	method, host string
	path         string // sent as it is
	authority    string // in place of the usual one
	from         string // the client's address, if not 127.0.0.1
	header       map[string]string
	body         string
	chunked      bool
	http1        bool
}

type response struct {
	*http.Response
	body string
}

func (s *server) transport(e endpoint, r request) *http.Transport {
	return &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return s.host.DialFrom(ctx, r.from, e.port) },
		TLSClientConfig:    &tls.Config{InsecureSkipVerify: true}, // other tests look at the certificates
		ForceAttemptHTTP2:  !r.http1,
		DisableCompression: true,
	}
}

func (s *server) try(e endpoint, r request) (response, error) {
	transport := s.transport(e, r)
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(s.Context(), 4*time.Minute)
	defer cancel()
	var body io.Reader = strings.NewReader(r.body)
	if r.chunked {
		body = io.MultiReader(body) // hides the length
	}
	out, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), e.scheme+"://"+e.authority(r.host), body)
	if err != nil {
		return response{}, err
	}
	path, query, _ := strings.Cut(cmp.Or(r.path, "/"), "?")
	out.URL.RawPath, out.URL.RawQuery, out.Host = path, query, r.authority
	if out.URL.Path, err = url.PathUnescape(path); err != nil {
		return response{}, err
	}
	for name, value := range r.header {
		out.Header.Set(name, value)
	}
	in, err := transport.RoundTrip(out)
	if err != nil {
		return response{}, err
	}
	defer in.Body.Close()
	text, err := io.ReadAll(in.Body)
	return response{in, string(text)}, err
}

func (s *server) fetch(e endpoint, r request) response {
	s.Helper()
	got, err := s.try(e, r)
	if err != nil {
		s.Fatalf("%s %s%s: %v", e, r.host, r.path, err)
	}
	return got
}

func (s *server) get(e endpoint, host, path string) response {
	s.Helper()
	return s.fetch(e, request{host: host, path: path})
}

// everywhere checks that a request gets the status on all four ports, with the texts in its body.
func (s *server) everywhere(r request, status int, texts ...string) {
	s.Helper()
	for _, e := range everyEndpoint {
		got := s.fetch(e, r)
		equal(s, fmt.Sprintf("%s %+v", e, r), got.StatusCode, status)
		s.contains(got.body, texts...)
	}
}

// serves checks that sites made by addPHPSite run PHP on all four ports.
func (s *server) serves(domains ...string) {
	s.Helper()
	for _, domain := range domains {
		for _, e := range everyEndpoint {
			equal(s, e.String(), s.get(e, domain, "/name.php").body, "I am "+domain)
		}
	}
}

// servesNothing checks that a name gets no site's content or certificate.
func (s *server) servesNothing(name string, at ...endpoint) {
	s.Helper()
	for _, e := range at {
		got, err := s.try(e, request{host: name})
		switch {
		case e.scheme == "https" && (err == nil || !strings.Contains(err.Error(), "remote error: tls")):
			s.Errorf("%s %s: want a refused handshake, got %v", e, name, err)
		case e.scheme == "http" && (err != nil || got.StatusCode != http.StatusNotFound):
			s.Errorf("%s %s: want 404, got %q, %v", e, name, got.body, err)
		}
	}
}

// php runs code as a site and returns what it prints.
func (s *server) php(domain, code string) string {
	s.Helper()
	name := "run" + time.Now().Format("150405.000000") + ".php"
	s.publish(domain, map[string]string{name: "<?php " + code})
	got := s.get(nginxHTTP, domain, "/"+name)
	equal(s, "status of "+code, got.StatusCode, http.StatusOK)
	return got.body
}

// lftp runs commands over TLS.
func (s *server) lftp(user, password, commands string) result {
	s.Helper()
	return s.run("env", "LFTP_PASSWORD="+password, "timeout", "60", "lftp", "--env-password", "-u", user, "-e",
		"set cmd:fail-exit yes; set ssl:verify-certificate no; set ftp:ssl-force yes; set net:max-retries 1; set xfer:clobber yes; "+commands+"; quit", "127.0.0.1")
}

func (s *server) ftpPassword(domain, user string) string {
	s.Helper()
	for _, login := range s.json("credentials", domain).FTP {
		if login.User == user {
			return login.Password
		}
	}
	s.Fatalf("%s has no login %s", domain, user)
	return ""
}
