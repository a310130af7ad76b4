package issuance

import (
	"cmp"
	"errors"
	"maps"
	"reflect"

	"lempctl/certs"
	"lempctl/internal/fault"
	"lempctl/internal/renewal"
	"lempctl/internal/state"
	"lempctl/vhost"
)

// ErrNoAgreement means that an account is needed first.
var ErrNoAgreement = errors.New("nobody has agreed to the terms of service of the CA")

// Given is what a command line says about dealing with a CA.
type Given struct {
	Changes       vhost.Changes // to the ACME settings
	Roots, EABKey string
	// DNSFile holds the variables of a credentials file. Without one, those of Environment are used.
	DNSFile, Environment map[string]string
}

// Keep stores what was given in the desired state, for a site or for state.ServerIssuer.
// It then refuses what could never lead to the certificate that the state asks for.
func (g Given) Keep(desired state.State, owner string) error {
	before := desired.OwnIssuer(owner)
	issuer := before
	var err error
	if issuer.ACME, err = issuer.With(g.Changes); err != nil {
		return err
	}
	if issuer.Directory != before.Directory {
		// What belonged to the other CA goes, unless it is given again.
		_, agreed := g.Changes.Set["agree-tos"]
		_, bound := g.Changes.Set["acme-eab-kid"]
		issuer.Roots, issuer.EABKey, issuer.AgreeTOS = "", "", agreed && issuer.AgreeTOS
		if !bound {
			issuer.EABKeyID = ""
		}
	}
	issuer.Roots, issuer.EABKey = cmp.Or(g.Roots, issuer.Roots), cmp.Or(g.EABKey, issuer.EABKey)
	if issuer.EABKeyID == "" && g.EABKey == "" {
		issuer.EABKey = ""
	}
	if (issuer.EABKeyID == "") != (issuer.EABKey == "") {
		return fault.Input("an external account binding has an ID and a key").Hint("give both --acme-eab-kid and --acme-eab-key-file")
	}
	if site := desired.Site(vhost.Domain(owner)); site != nil {
		if issuer.DNS, err = g.credentials(site.DNSProvider, issuer.DNS); err != nil {
			return err
		}
	}
	if desired.Issuers[owner] = issuer; reflect.DeepEqual(issuer, state.Issuer{ACME: vhost.NewACME()}) {
		delete(desired.Issuers, owner)
	}
	if subject, has := Find(desired, owner); has && needsAgreement(subject) {
		return fault.Input("%w at %s", ErrNoAgreement, subject.authority().Directory).
			Hint("add --agree-tos, and --email for the account's contact")
	}
	return nil
}

// needsAgreement reports whether ordering would need terms that nobody has agreed to.
func needsAgreement(s Subject) bool {
	return s.Mode.IsACME() && !s.issuer.AgreeTOS && !renewal.HasAccount(s.authority().Directory)
}

// credentials prefers a file to the environment, and either to those that are kept.
func (g Given) credentials(provider vhost.DNSProvider, kept map[string]string) (map[string]string, error) {
	if provider == "" && g.DNSFile != nil {
		return nil, fault.Input("--dns-credentials-file needs a DNS provider").Hint("add --dns-provider")
	}
	sources := []map[string]string{g.Environment, kept}
	if g.DNSFile != nil {
		sources = []map[string]string{g.DNSFile}
	}
	var chosen map[string]string
	for _, source := range sources {
		own := maps.Clone(source)
		maps.DeleteFunc(own, func(name, _ string) bool { return !certs.IsDNSVariable(provider, name) })
		if len(own) > 0 {
			chosen = own
			break
		}
	}
	chosen, err := inlineFiles(chosen)
	if err != nil {
		return nil, err
	}
	return chosen, certs.DNS{Provider: provider, Credentials: chosen}.Check()
}
