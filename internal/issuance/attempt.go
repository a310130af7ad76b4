package issuance

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lempctl/certs"
	"lempctl/internal/fault"
	"lempctl/internal/keystore"
	"lempctl/internal/probe"
	"lempctl/internal/provision"
	"lempctl/internal/renewal"
	"lempctl/vhost"
)

// Parts of a certificate's lifetime that are left.
const (
	renewWhenLeft = 1.0 / 3
	// From here on a certificate is renewed whatever ARI says, and without names that
	// no longer lead here: losing those is better than losing all.
	urgentWhenLeft = 1.0 / 10
	askAgainAfter  = 6 * time.Hour // RFC 9773's suggestion, where the CA has none
	importWarning  = 21 * 24 * time.Hour
)

// attempt is one look at one subject's certificate.
type attempt struct {
	Subject
	Goal
	provision.Options
	held   *certs.Set
	record renewal.Record
	now    time.Time
}

// next returns the set that should replace the one held, or nil. It may also
// return an error with a set: a certificate that lacks one of the aliases.
func (a *attempt) next(ctx context.Context) (*certs.Set, error) {
	switch {
	case a.Mode.IsACME():
		return a.nextFromCA(ctx)
	case a.Mode == vhost.SSLImported:
		return nil, a.checkImported()
	case a.Rotate:
		return a.held.Rotated()
	case a.Force || a.Renew && a.held.Left(a.now) < renewWhenLeft:
		return a.held.SelfSigned(a.held.Certificate().DNSNames, a.now)
	}
	return nil, nil
}

func (a *attempt) checkImported() error {
	expiry := a.held.Certificate().NotAfter
	request := keystore.LinkPath(a.Keys.Owner) + "/" + a.Keys.Owner
	switch {
	case a.Rotate:
		return fault.Input("its certificate was imported, so only its CA can issue one for the backup key").
			Hint("have %s-backup.csr signed, then run: lempctl certs import %s FILE", request, a.Name())
	case a.Renew && expiry.Sub(a.now) < importWarning && a.held.Left(a.now) < renewWhenLeft:
		return fault.New("its imported certificate expires on %s", expiry.UTC().Format(time.DateOnly)).
			Hint("have %s.csr signed, then run: lempctl certs import %s FILE", request, a.Name())
	case a.Force:
		a.Report.Warn("%s has an imported certificate, which lempctl cannot renew", a.Name())
	}
	return nil
}

func (a *attempt) nextFromCA(ctx context.Context) (*certs.Set, error) {
	names := a.toOrder()
	rightKind := a.held.Origin() == a.origin() && a.held.KeyType() == a.KeyType && !keystore.Revoked(a.held)
	due := a.Force || a.Rotate || !rightKind || a.held.Left(a.now) <= 0 || a.Renew && a.renewalIsDue(ctx)
	if !due && a.held.IsFor(names) {
		return nil, nil
	}
	if kept := a.keptSet(names); kept != nil {
		return kept, nil
	}
	if a.DryRun {
		if !due && !a.Pending(a.held) && len(a.held.Certificate().DNSNames) < len(names) {
			return nil, nil // only www. is missing, and a dry run does not check it
		}
		return a.held, nil
	}
	if limit := a.record.Limit; limit.Directory == a.authority().Directory && a.now.Before(limit.Until) && !a.Force {
		return nil, waiting{fmt.Errorf("the CA asked not to be tried before %s", limit.Until.UTC().Format(time.RFC3339))}
	}

	names, lacking, err := a.reachable(ctx, names, due && rightKind && a.held.Left(a.now) > urgentWhenLeft && !a.Force)
	if err != nil {
		return nil, err
	}
	if !due && a.held.IsFor(names) {
		return nil, lacking
	}
	if kept := a.keptSet(names); kept != nil {
		return kept, lacking
	}
	set, err := a.order(ctx, names, rightKind)
	if err != nil {
		return nil, err
	}
	return set, lacking
}

// waiting is a try that was not made, and so counts as no further failure.
type waiting struct{ error }

// renewalIsDue follows ARI where the CA has it.
func (a *attempt) renewalIsDue(ctx context.Context) bool {
	if !a.DryRun && (!a.Scheduled || a.now.After(a.record.AskAgain)) {
		window, err := a.authority().RenewalWindow(ctx, a.held)
		switch {
		case err != nil:
			// What the CA said last still stands.
			a.Report.Warn("could not ask the CA when to renew %s: %v", a.Name(), err)
		case window == nil:
			a.record.RenewAt, a.record.AskAgain = time.Time{}, a.now.Add(askAgainAfter)
		default:
			a.record.RenewAt, a.record.AskAgain = momentIn(*window, a.held), a.now.Add(askAgainAfter)
			if window.AskAgain > 0 {
				a.record.AskAgain = a.now.Add(min(window.AskAgain, 24*time.Hour))
			}
		}
	}
	if a.record.RenewAt.IsZero() {
		return a.held.Left(a.now) < renewWhenLeft
	}
	return !a.now.Before(a.record.RenewAt) || a.held.Left(a.now) < urgentWhenLeft
}

// momentIn spreads certificates over the window, each always to the same point.
// A window that is as good as over, as for a revoked certificate, means now.
func momentIn(window certs.Window, set *certs.Set) time.Time {
	if time.Until(window.End) < time.Hour {
		return window.Start
	}
	share := float64(sha256.Sum256(set.Certificate().Raw)[0]) / 256
	return window.Start.Add(time.Duration(share * float64(window.End.Sub(window.Start))))
}

// keptSet finds a certificate that was issued before and will do: one from a
// command that was killed before it went live, or from before a change was undone.
func (a *attempt) keptSet(names []string) *certs.Set {
	if a.Force || a.Rotate {
		return nil
	}
	renewing := a.held.Origin() == a.origin() && a.held.IsFor(names) && a.held.KeyType() == a.KeyType
	for _, set := range keystore.Kept(a.Keys.Owner) {
		sameKeys := slices.Equal(set.Pins(), a.held.Pins()) || a.held.KeyType() != a.KeyType
		if sameKeys && set.Origin() == a.origin() && set.IsFor(names) && set.KeyType() == a.KeyType && !keystore.Revoked(set) &&
			set.Left(a.now) > renewWhenLeft && (!renewing || set.Certificate().NotBefore.After(a.held.Certificate().NotBefore)) {
			dhparam, _ := a.held.DHParam()
			return set.WithDHParam(dhparam)
		}
	}
	return nil
}

// reachable drops the names that a CA would fail on, and says what that leaves lacking.
// With keepHeld it fails sooner than drop a name that the certificate has, since DNS can fail for a while.
func (a *attempt) reachable(ctx context.Context, names []string, keepHeld bool) (kept []string, lacking, err error) {
	if a.dns != "" || !a.issuer.Check {
		return names, nil, nil
	}
	a.Report.Step("Checking that %s leads to this server", a.Name())
	checks, err := probe.Names(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	const hint = "point its DNS at this server, then run: %s (--no-acme-check orders it regardless)"
	var reasons []string
	for _, check := range checks {
		switch {
		case check.Verdict == probe.Unknown:
			a.Report.Warn("%s; ordering all the same, since a server behind NAT may not reach itself", check.Reason)
			fallthrough
		case check.Verdict == probe.Reached:
			kept = append(kept, check.Name)
		case check.Name == a.Name() || keepHeld && slices.Contains(a.held.Certificate().DNSNames, check.Name):
			return nil, nil, fault.New("no certificate was ordered: %s", check.Reason).Hint(hint, a.retryCommand())
		case check.Name == a.optional:
			a.Report.Warn("%s, so the certificate goes without it until that is mended", check.Reason)
		default:
			reasons = append(reasons, check.Reason)
		}
	}
	if len(reasons) > 0 {
		lacking = fault.New("the certificate lacks a name: %s", strings.Join(reasons, "; ")).Hint(hint, a.retryCommand())
	}
	return kept, lacking, nil
}

func (a *attempt) order(ctx context.Context, names []string, renews bool) (*certs.Set, error) {
	authority := a.authority()
	if needsAgreement(a.Subject) {
		return nil, fault.New("%w", ErrNoAgreement).Hint("run: %s --agree-tos", a.retryCommand())
	}
	accountKey, err := renewal.AccountKey(authority.Directory, certs.NewAccountKey)
	if err != nil {
		return nil, err
	}
	keys := a.held
	if a.held.KeyType() != a.KeyType {
		a.Report.Warn("%s gets new keys, so clients that hold its pins need the new ones", a.Name())
		keys, err = a.held.Rekeyed(a.KeyType)
	} else if a.Rotate {
		keys, err = a.held.Rotated()
	}
	if err != nil {
		return nil, err
	}
	order := certs.Order{
		Names: names, Mode: a.Mode, ChallengeDir: vhost.ChallengeDir, DNS: certs.DNS{Provider: a.dns, Credentials: a.issuer.DNS},
		Account: certs.Account{KeyPEM: accountKey, Email: a.issuer.Email, EABKeyID: a.issuer.EABKeyID, EABKey: a.issuer.EABKey},
	}
	if renews {
		order.Replaces = a.held
	}
	a.Report.Step("Ordering a certificate for %s", strings.Join(names, ", "))
	set, err := authority.Obtain(ctx, keys, order)
	refusal, refused := errors.AsType[*certs.CAError](err)
	if !refused {
		return set, err
	}
	reason := a.withoutSecrets(refusal.Reason)
	if !refusal.RetryAfter.IsZero() {
		a.record.Limit = renewal.Limit{Directory: authority.Directory, Until: refusal.RetryAfter}
		reason += "; it asks not to be tried before " + refusal.RetryAfter.UTC().Format(time.RFC3339)
	}
	return nil, fault.New("the CA gave no certificate: %s", reason).Hint("the timer tries again; to try now, run: %s", a.retryCommand())
}

// withoutSecrets covers for providers whose errors quote the request that failed.
func (a *attempt) withoutSecrets(text string) string {
	for name, value := range a.issuer.DNS {
		isSecret := func(ending string) bool { return strings.HasSuffix(name, ending) }
		if value != "" && slices.ContainsFunc([]string{"TOKEN", "API_KEY", "ACCESS_KEY", "SECRET", "PASSWORD", "SERVICE_ACCOUNT"}, isSecret) {
			text = strings.ReplaceAll(text, value, "("+name+")")
		}
	}
	return text
}
