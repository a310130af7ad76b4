package certs

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-acme/lego/v4/challenge"
	"github.com/go-acme/lego/v4/lego"
	"github.com/go-acme/lego/v4/providers/dns/cloudflare"
	"github.com/go-acme/lego/v4/providers/dns/digitalocean"
	"github.com/go-acme/lego/v4/providers/dns/gcloud"
	"github.com/go-acme/lego/v4/providers/dns/namecheap"
	"github.com/go-acme/lego/v4/providers/dns/rfc2136"
	"github.com/go-acme/lego/v4/providers/dns/route53"
	"github.com/go-acme/lego/v4/providers/dns/vultr"

	"lempctl/internal/fault"
	"lempctl/vhost"
)

// DNS is a provider with its credentials, under the names that lego reads from the environment.
type DNS struct {
	Provider    vhost.DNSProvider
	Credentials map[string]string
}

type dnsProvider struct {
	prefixes []string
	// needs lists the sets of variables of which one is enough. The clouds can do with the machine's own role.
	needs []string
	open  func() (challenge.Provider, error)
}

func opener[P challenge.Provider](open func() (P, error)) func() (challenge.Provider, error) {
	return func() (challenge.Provider, error) { return open() }
}

// lego's package of all providers would add some 60 MB.
var dnsProviders = map[vhost.DNSProvider]dnsProvider{
	vhost.Cloudflare: {[]string{"CLOUDFLARE_", "CF_"}, []string{
		"CF_DNS_API_TOKEN", "CLOUDFLARE_DNS_API_TOKEN", "CF_API_EMAIL and CF_API_KEY", "CLOUDFLARE_EMAIL and CLOUDFLARE_API_KEY",
	}, opener(cloudflare.NewDNSProvider)},
	vhost.Route53:      {[]string{"AWS_"}, nil, opener(route53.NewDNSProvider)},
	vhost.DigitalOcean: {[]string{"DO_"}, []string{"DO_AUTH_TOKEN"}, opener(digitalocean.NewDNSProvider)},
	vhost.GoogleCloud:  {[]string{"GCE_", "GOOGLE_APPLICATION_CREDENTIALS"}, nil, opener(gcloud.NewDNSProvider)},
	vhost.Namecheap:    {[]string{"NAMECHEAP_"}, []string{"NAMECHEAP_API_USER and NAMECHEAP_API_KEY"}, opener(namecheap.NewDNSProvider)},
	vhost.Vultr:        {[]string{"VULTR_"}, []string{"VULTR_API_KEY"}, opener(vultr.NewDNSProvider)},
	vhost.RFC2136:      {[]string{"RFC2136_", "DNSUPDATE_"}, []string{"RFC2136_NAMESERVER", "DNSUPDATE_NAMESERVER"}, opener(rfc2136.NewDNSProvider)},
	vhost.ExecProvider: {[]string{"EXEC_"}, []string{"EXEC_PATH"}, opener(openProgram)},
}

// IsDNSVariable reports whether the provider reads the variable.
func IsDNSVariable(provider vhost.DNSProvider, name string) bool {
	return slices.ContainsFunc(dnsProviders[provider].prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Check refuses credentials that cannot be enough. It contacts nobody.
func (d DNS) Check() error {
	needs := dnsProviders[d.Provider].needs
	met := func(need string) bool {
		return !slices.ContainsFunc(strings.Split(need, " and "), func(name string) bool { return d.Credentials[name] == "" })
	}
	if len(needs) == 0 || slices.ContainsFunc(needs, met) {
		return nil
	}
	return fault.Input("the DNS provider %s needs %s", d.Provider, strings.Join(needs, ", or ")).
		Hint("set that in the environment, or as NAME=value in a file for --dns-credentials-file")
}

func (d DNS) solveWith(client *lego.Client) error {
	provider, known := dnsProviders[d.Provider]
	if !known {
		return fault.Input("there is no DNS provider %q", d.Provider)
	}
	solver, err := provider.open()
	if err != nil {
		return err
	}
	if own, ok := solver.(*program); ok {
		for name, value := range d.Credentials {
			own.env = append(own.env, name+"="+value)
		}
	}
	return client.Challenge.SetDNS01Provider(solver)
}

var environment sync.Mutex

// withEnvironment runs work with these credentials in the environment, and no others of the provider's.
func (d DNS) withEnvironment(work func() error) error {
	if d.Provider == "" {
		return work()
	}
	environment.Lock()
	defer environment.Unlock()
	values := map[string]string{}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); IsDNSVariable(d.Provider, name) {
			values[name] = ""
		}
	}
	maps.Copy(values, d.Credentials)
	maps.DeleteFunc(values, func(name, _ string) bool { return !IsDNSVariable(d.Provider, name) })
	for name, value := range values {
		defer setVariable(name, os.Getenv(name))
		setVariable(name, value)
	}
	return work()
}

// setVariable fails only for a name with = or NUL in it, which then reaches no provider.
func setVariable(name, value string) {
	if value == "" {
		_ = os.Unsetenv(name)
	} else {
		_ = os.Setenv(name, value)
	}
}
