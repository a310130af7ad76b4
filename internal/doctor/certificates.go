package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"lempctl/internal/issuance"
	"lempctl/internal/probe"
	"lempctl/vhost"
)

const importedNotice = 21 * 24 * time.Hour

func (e *exam) certificates(context.Context) error {
	owners := []string{vhost.FTPKeyOwner}
	for _, site := range e.sites {
		owners = append(owners, string(site.Domain))
	}
	for _, owner := range owners {
		if subject, has := issuance.Find(e.Desired, owner); has {
			e.certificate(subject)
		}
	}
	return nil
}

func (e *exam) certificate(subject issuance.Subject) {
	finding := Finding{Check: Certificates, Domain: vhost.Domain(subject.Name()), Remedy: "run: lempctl certs renew " + subject.Name()}
	if subject.Name() == vhost.FTPKeyOwner {
		finding.Domain, finding.Remedy = "", "run: lempctl certs renew"
	}
	set, err := e.Keys(subject.Keys)
	if err != nil {
		e.noteError(finding, err, "")
		return
	}
	imported := subject.Mode == vhost.SSLImported
	if imported {
		finding.Remedy = "get a new one, and run: lempctl certs import " + subject.Name() + " FILE"
	}
	expiry, record, uncovered := set.Certificate().NotAfter, subject.Record(), set.Uncovered(subject.Names)
	switch {
	case time.Now().After(expiry):
		e.note(finding, "the certificate expired on %s", expiry.Format(time.DateOnly))
	case imported && time.Until(expiry) < importedNotice:
		e.note(finding, "the imported certificate expires on %s", expiry.Format(time.DateOnly))
	case record.Error != "":
		e.note(finding, "getting or renewing the certificate fails: %s", record.Error)
	case subject.Pending(set):
		e.note(finding, "the certificate from the CA is still to come")
	case !imported && set.Left(time.Now()) < 0.1:
		e.note(finding, "the certificate expires on %s, and its renewal is overdue", expiry.Format(time.DateOnly))
	case len(uncovered) > 0 && finding.Domain != "":
		finding.Severity = Warning
		e.note(finding, "the certificate is not valid for %s", strings.Join(uncovered, ", "))
	}
}

// dns is a problem only where a CA needs the name to lead here. Any other site may be waiting for its move.
func (e *exam) dns(ctx context.Context) {
	var names []string
	for _, site := range e.sites {
		names = append(names, slices.DeleteFunc(site.CertificateNames(), func(name string) bool { return vhost.Domain(name).IsWildcard() })...)
	}
	if len(names) == 0 || !e.running[vhost.NginxUnit] {
		return
	}
	checks, err := probe.Names(ctx, names)
	if err != nil {
		e.note(Finding{Check: DNS, Severity: Warning, Remedy: "mend that, then run the same command again"}, "the names could not be tried: %v", err)
		return
	}
	var unresolved []string
	byName := map[string]probe.NameCheck{}
	for _, check := range checks {
		byName[check.Name] = check
	}
	for _, site := range e.sites {
		for _, name := range site.CertificateNames() {
			check := byName[name]
			finding := Finding{Check: DNS, Severity: Warning, Domain: site.Domain, Remedy: "point its A and AAAA records at this server"}
			if check.Verdict == probe.Astray && name == string(site.Domain) && site.SSL.IsACME() && site.DNSProvider == "" {
				finding.Severity = Problem
			}
			if check.Verdict == probe.Unresolved {
				unresolved = append(unresolved, name)
			} else if check.Verdict != probe.Reached {
				e.note(finding, "%s", check.Reason)
			}
		}
	}
	if len(unresolved) > 0 {
		e.note(Finding{Check: DNS, Severity: Warning, Remedy: "check their name servers, and this server's resolver in /etc/resolv.conf"},
			"%d names could not be looked up, such as %s", len(unresolved), unresolved[0])
	}
}
