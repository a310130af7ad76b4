package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"lempctl/certs"
	"lempctl/internal/fault"
	"lempctl/internal/issuance"
	"lempctl/internal/provision"
	"lempctl/internal/sites"
	"lempctl/internal/state"
	"lempctl/vhost"
)

func certsCommand() command {
	issueSettings := slices.DeleteFunc(vhost.SiteSettings(), func(s vhost.Setting[vhost.Site]) bool { return s.Key != "dns-provider" && s.Key != "key-type" })
	return command{
		name: "certs", summary: "Show, issue, renew, import, rotate and revoke certificates",
		examples: []string{"certs", "certs issue example.com --email me@example.com --agree-tos", "certs pins example.com"},
		sub: []command{{
			name: "list", args: "[DOMAIN]", summary: "List the certificates, when they expire and how renewing goes",
			examples: []string{"certs", "certs list example.com --json"}, flags: []cli.Flag{domainFlag()}, run: runCertsList,
		}, {
			name: "pins", args: "[DOMAIN]", summary: "Show a site's primary and backup pins",
			examples: []string{"certs pins example.com"}, flags: []cli.Flag{domainFlag()}, run: runCertsPins,
		}, {
			name: "issue", args: "[DOMAIN]", summary: "Get a site a certificate from Let's Encrypt or another ACME CA",
			examples: []string{
				"certs issue example.com --email me@example.com --agree-tos", "certs issue example.com --staging --agree-tos",
				"certs issue example.com --dns-provider cloudflare --dns-credentials-file cloudflare.env",
			},
			flags: slices.Concat([]cli.Flag{
				domainFlag(), toggleFlag("staging", "use Let's Encrypt's staging CA; --no-staging goes live"),
				toggleFlag("force", "order even if the site has a valid certificate for its names"), credentialsFlag(),
			}, settingFlags(issueSettings), issuerFlags()),
			changes: true, run: runCertsIssue,
		}, {
			name: "renew", args: "[DOMAIN]", summary: "Renew the certificates that are due, keeping their keys",
			examples: []string{"certs renew", "certs renew example.com --force"},
			flags: []cli.Flag{
				domainFlag(), toggleFlag("force", "renew now, due or not"),
				toggleFlag("scheduled", "keep to the back-off after failures, as the timer does"),
			},
			changes: true, run: runCertsRenew,
		}, {
			name: "rotate", args: "[DOMAIN]", summary: "Move a site to its backup key, with a new backup and a new certificate",
			examples: []string{"certs rotate example.com"}, flags: []cli.Flag{domainFlag(), allowPendingFlag()}, changes: true, run: runCertsRotate,
		}, {
			name: "import", args: "DOMAIN [FILE...]", summary: "Serve a certificate that you bought",
			about:    "The files may be PEM, DER, PKCS#7 or PKCS#12, in any order. No key is needed for a certificate made from the site's CSR.",
			examples: []string{"certs import example.com example.crt ca-bundle.crt example.key", "certs import example.com example.pfx --password-file secret.txt"},
			flags: []cli.Flag{
				listFlag("cert", "FILE", "another way to give a file"), listFlag("chain", "FILE", "the same"), listFlag("key", "FILE", "the same"),
				valueFlag("password-file", "FILE", "read the password of an encrypted key from a file"),
			},
			changes: true, run: runCertsImport,
		}, {
			name: "revoke", args: "[DOMAIN]", summary: "Have the CA revoke a site's certificate, and go back to a self-signed one",
			examples: []string{"certs revoke example.com", "certs revoke example.com --reason key-compromise --yes"},
			flags:    []cli.Flag{domainFlag(), valueFlag("reason", "REASON", "unspecified, superseded, cessation, or key-compromise, which also moves to the backup key")},
			changes:  true, run: runCertsRevoke,
		}, {
			name: "dhparam", args: "[DOMAIN]", summary: "Show or generate the Diffie-Hellman parameters of one site or all",
			examples: []string{"certs dhparam", "certs dhparam example.com --generate"},
			flags: []cli.Flag{
				domainFlag(), toggleFlag("generate", "replace RFC 7919's group with a generated one"),
				valueFlag("bits", "BITS", "2048 (default), 3072 or 4096"),
			},
			changes: true, run: runCertsDHParam,
		}},
	}
}

func runCertsIssue(c *call) (output, error) {
	request, err := c.siteRequest(true)
	if err != nil {
		return output{}, err
	}
	issue := func(s *provision.Session) (vhost.Domain, error) {
		site, err := sites.Find(s.Desired, request.Domain)
		if err != nil {
			return "", err
		}
		// A retry stays with the CA that the site has.
		mode := vhost.SSLLetsEncrypt
		if c.Bool("staging") || site.SSL == vhost.SSLStaging && !c.IsSet("staging") {
			mode = vhost.SSLStaging
		}
		request.Changes.Set["ssl"] = []string{string(mode)}
		return sites.Edit(c.ctx, s, request)
	}
	return c.changeSite(issue, issuance.Goal{Renew: true, Force: c.Bool("force")}, "%s has its certificate.", "%s has a valid certificate for its names; nothing changed.")
}

// owners returns the holder of the certificate that the command line names, or all holders.
func (c *call) owners() (owners []string, err error) {
	var typed vhost.Domain
	if c.hasDomain() {
		if typed, err = c.domain(); err != nil {
			return nil, err
		}
	}
	_, err = c.read(func(s *provision.Session) (output, error) {
		for _, subject := range issuance.Subjects(s.Desired) {
			if typed == "" || subject.Name() == string(typed) {
				owners = append(owners, subject.Keys.Owner)
			}
		}
		if len(owners) > 0 {
			return output{}, nil
		}
		site, err := sites.Find(s.Desired, typed)
		if err == nil {
			owners, err = []string{string(site.Domain)}, needCertificate(*site)
		}
		return output{}, err
	})
	return owners, err
}

func needCertificate(site state.Site) error {
	if site.HasTLS() {
		return nil
	}
	return fault.Input("%s has no certificate", site.Domain).Hint("run: lempctl editsite %s --ssl self-signed", site.Domain)
}

func runCertsRenew(c *call) (output, error) {
	owners, err := c.owners()
	if err != nil {
		return output{}, err
	}
	goal := issuance.Goal{Renew: true, Force: c.Bool("force"), Scheduled: c.Bool("scheduled")}
	outcomes, err := issuance.Run(c.ctx, c.options(c.dryRun()), owners, goal)
	if err != nil {
		return output{}, err
	}
	renewed, failed := []string{}, []string{}
	for _, outcome := range outcomes {
		if outcome.Replaced {
			renewed = append(renewed, outcome.Subject.Name())
		}
		if outcome.Err != nil {
			failed = append(failed, outcome.Subject.Name())
		}
	}
	report := c.changeReport()
	out := output{problem: failuresOf(outcomes), json: struct {
		changeReport
		Renewed []string `json:"renewed"`
		Failed  []string `json:"failed"`
	}{report, renewed, failed}}
	if len(renewed) > 0 || len(failed) == 0 {
		out.text = report.text("Renewed: "+strings.Join(renewed, ", "), "No certificate is due; nothing changed.")
	}
	if len(failed) > 0 {
		out.exit = exitFailed
	}
	// The timer's idle runs would drown the log.
	c.logged = !c.dryRun() && len(renewed)+len(failed) > 0
	return out, nil
}

func runCertsRotate(c *call) (output, error) {
	var domain vhost.Domain
	_, err := c.readSite(func(_ *provision.Session, site state.Site) (output, error) {
		domain = site.Domain
		return output{}, needCertificate(site)
	})
	if err != nil {
		return output{}, err
	}
	c.logged = !c.dryRun()
	outcomes, err := issuance.Run(c.ctx, c.options(c.dryRun()), []string{string(domain)}, issuance.Goal{Rotate: true})
	if err == nil && !slices.ContainsFunc(outcomes, func(o issuance.Outcome) bool { return o.Replaced }) {
		err = failuresOf(outcomes)
	}
	if err != nil {
		return output{}, err
	}
	out, err := c.read(func(s *provision.Session) (output, error) {
		return c.siteChange(s, domain, "%s now uses its backup key. Give clients the new backup pin before you rotate again.", "%s is unchanged.")
	})
	return c.withPending(out, failuresOf(outcomes)), err
}

// changeCertificate runs work on the named site, and ends with the site's summary.
func (c *call) changeCertificate(typed vhost.Domain, do func(*provision.Session, *state.Site) error, done, unchanged string) work {
	return func(s *provision.Session) (output, error) {
		site, err := sites.Find(s.Desired, typed)
		if err == nil {
			err = do(s, site)
		}
		if err != nil {
			return output{}, err
		}
		return c.siteChange(s, site.Domain, done, unchanged)
	}
}

func runCertsImport(c *call) (output, error) {
	var bundle certs.Bundle
	typed, err := c.domain()
	problems := []error{err, c.withText("password-file", func(text string) error {
		bundle.Password, _, _ = strings.Cut(text, "\n")
		return nil
	})}
	paths := slices.Concat(c.Args().Tail(), c.StringSlice("cert"), c.StringSlice("chain"), c.StringSlice("key"))
	if len(paths) == 0 {
		problems = append(problems, fault.Input("certs import needs the certificate's files").Hint("usage: lempctl certs import DOMAIN FILE..."))
	}
	for _, path := range paths {
		content, err := readInput(path)
		if err == nil {
			if err = bundle.Add(content); err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return output{}, err
	}
	return c.change(c.changeCertificate(typed, func(s *provision.Session, site *state.Site) error {
		return issuance.Import(c.ctx, s, site, &bundle)
	}, "%s serves the imported certificate.", "%s serves that certificate already; nothing changed."))
}

var revocationReasons = map[string]certs.RevocationReason{
	"": certs.Unspecified, "unspecified": certs.Unspecified, "keycompromise": certs.KeyCompromise,
	"superseded": certs.Superseded, "cessation": certs.CessationOfOperation, "cessationofoperation": certs.CessationOfOperation,
}

func runCertsRevoke(c *call) (output, error) {
	typed, err := c.domain()
	if err != nil {
		return output{}, err
	}
	reason, known := revocationReasons[strings.ToLower(strings.ReplaceAll(c.String("reason"), "-", ""))]
	if !known {
		return output{}, fault.Input("--reason: %q is not one of the choices", c.String("reason")).Hint("use unspecified, superseded, cessation or key-compromise")
	}
	revoke := c.changeCertificate(typed, func(s *provision.Session, site *state.Site) error {
		return issuance.Revoke(c.ctx, s, site, reason)
	}, "The certificate is revoked, and %s is on a self-signed one until you run: lempctl certs issue "+string(typed), "%s is unchanged.")
	question := fmt.Sprintf("Revoke the certificate of %s for good? Browsers will warn until it has a new one.", typed)
	if err := c.confirmIfChanging(provision.OpenInstalled, revoke, question); err != nil {
		return output{}, err
	}
	return c.change(revoke)
}

func runCertsDHParam(c *call) (output, error) {
	bits := 2048
	if c.IsSet("bits") {
		if bits, _ = strconv.Atoi(c.String("bits")); !slices.Contains([]int{2048, 3072, 4096}, bits) || !c.Bool("generate") {
			return output{}, fault.Input("--bits takes 2048, 3072 or 4096, and goes with --generate").Hint("run it like: lempctl certs dhparam --generate --bits 3072")
		}
	}
	var domains []vhost.Domain
	listed, err := c.readSites(func(s *provision.Session, all []state.Site) (output, error) {
		for _, site := range all {
			if site.HasTLS() {
				domains = append(domains, site.Domain)
			} else if c.hasDomain() {
				return output{}, needCertificate(site)
			}
		}
		return listDHParams(s, domains)
	})
	if err != nil || !c.Bool("generate") || len(domains) == 0 {
		return listed, err
	}
	c.report.Warn("only nginx uses these, for DHE with an RSA key; Caddy has no DHE ciphers")
	if c.dryRun() {
		c.result.Did(fmt.Sprintf("generate %d-bit parameters for %v", bits, domains))
		return c.changeOutput("", ""), nil
	}
	text, err := issuance.GenerateDHParam(c.ctx, c.report, bits)
	if err != nil {
		return output{}, err
	}
	return c.change(func(s *provision.Session) (output, error) {
		err := issuance.SetDHParam(c.ctx, s, domains, text)
		return c.changeOutput("The new parameters are in use.", "The sites are gone; nothing changed."), err
	})
}
