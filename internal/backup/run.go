package backup

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"lempctl/internal/backuprecord"
	"lempctl/internal/fault"
	"lempctl/internal/provision"
	"lempctl/internal/restic"
	"lempctl/vhost"
)

// Run is what one backup command did.
type Run struct {
	// Created is set if the repository is new, and so its password news.
	Created bool      `json:"created"`
	Sites   []Outcome `json:"backups"`
	Removed int       `json:"removed"`
}

// Save backs up the sites, each as far as it can be, and then removes what the policy no longer keeps.
// The session only looks. With afresh, a repository that has gone is created again.
func (s *Store) Save(ctx context.Context, session *provision.Session, sites []vhost.Domain, afresh bool) (run Run, err error) {
	settings := session.Desired.Server.Backup
	run.Sites = []Outcome{}
	if s.DryRun {
		for _, site := range sites {
			s.Result.Did(fmt.Sprintf("back up %s to %s", site, s.Location()))
		}
		return run, nil
	}
	// A copy to some other place says nothing of whether the server's own backups work.
	record := func(o Outcome) {
		if s.Location() == settings.Location() {
			s.record(o)
		}
	}
	if run.Created, err = s.makeReady(ctx, afresh); err != nil {
		for _, site := range sites {
			record(Outcome{Backup: Backup{Domain: site}, err: err})
		}
		return run, err
	}
	if run.Created {
		warnOfPassword(s.Report, s.Location())
	}
	if run.Created && s.Location() == (vhost.Backup{}).Location() {
		s.Report.Warn("backups on this server are lost with it; to send them elsewhere, run: lempctl install --backup-repository REPOSITORY")
	}
	var problems []error
	made := map[string]bool{}
	for _, site := range sites {
		outcome := s.saveSite(ctx, session, site)
		if outcome.ID == "" && errors.Is(outcome.err, errDeleted) {
			continue
		}
		if outcome.ID != "" {
			s.Result.Did(fmt.Sprintf("back up %s as %s", site, outcome.ID))
		}
		record(outcome)
		run.Sites, problems, made[outcome.pair] = append(run.Sites, outcome), append(problems, outcome.err), true
		if ctx.Err() != nil {
			return run, errors.Join(problems...)
		}
	}
	err = errors.Join(problems...)
	return run, errors.Join(err, s.tidy(ctx, &run, settings.Rules(), made, errors.Is(err, syscall.ENOSPC)))
}

func (s *Store) record(o Outcome) {
	var err error
	if o.err == nil {
		err = backuprecord.System.Succeeded(o.Domain, o.Time, o.ID)
	} else {
		err = backuprecord.System.Failed(o.Domain, time.Now(), o.err)
	}
	if err != nil {
		s.Report.Warn("doctor and status will not know how the backup of %s went: %v", o.Domain, err)
	}
}

// tidy removes expired backups and what killed runs left. After a disk has filled, it also frees what that run had written.
func (s *Store) tidy(ctx context.Context, run *Run, rules []string, made map[string]bool, filled bool) error {
	if len(rules) == 0 && !filled {
		return nil // the repository may be one that takes no deletions
	}
	release, err := s.lock(ctx, true)
	if err == nil {
		defer release()
		err = s.remove(ctx, run, rules, made, filled)
	}
	switch {
	case errors.Is(err, restic.ErrLocked):
		s.Report.Warn("old backups are removed another time, since another restic is using the repository")
	case err != nil && filled:
		s.Report.Warn("the room that this run took could not be freed: %v", err)
	case err != nil:
		return fault.New("removing old backups failed: %w", err).Hint("%s", fault.HintOf(err))
	}
	return nil
}

func (s *Store) remove(ctx context.Context, run *Run, rules []string, made map[string]bool, filled bool) error {
	// Where a snapshot cannot be read, its dump would look like a stray, so damage stops this.
	catalogue, err := s.List(ctx)
	if err != nil {
		return err
	}
	var expired []string
	// Incomplete backups are counted apart, so that no run of them pushes out a whole one.
	for tag, whole := range map[string]bool{wholeTag: true, incompleteTag: false} {
		if len(rules) == 0 || !catalogue.hasSeveral(s.server, whole) {
			continue
		}
		ids, err := s.repo.Expired(ctx, restic.Label{Host: s.server, Tags: []string{ourTag, fmt.Sprint(formatKey, formatVersion), tag}}, rules)
		if err != nil {
			return err
		}
		expired = append(expired, ids...)
	}
	ids, backups := catalogue.removable(s.server, expired, made)
	if len(ids) == 0 && !filled {
		return nil
	}
	s.Report.Step("Removing what is no longer kept")
	if err := s.repo.Forget(ctx, ids); err != nil {
		return err
	}
	if run.Removed = backups; backups > 0 {
		s.Result.Did(fmt.Sprintf("remove the backups that have expired: %d", backups))
	}
	if !restic.IsLocal(s.Location()) {
		return s.repo.Prune(ctx, !filled)
	}
	if !filled {
		if err := sparingRoom(ctx, s.Location(), func(ctx context.Context) error { return s.repo.Prune(ctx, true) }); !errors.Is(err, syscall.ENOSPC) {
			return err
		}
	}
	return s.repo.Prune(ctx, false)
}

// hasSeveral reports whether any site has more than one backup of a kind by the server, without which none can expire.
func (c Catalogue) hasSeveral(server string, whole bool) bool {
	seen := map[vhost.Domain]bool{}
	for _, b := range c.where(func(b Backup) bool { return b.Server == server && b.Whole == whole }).Backups {
		if seen[b.Domain] {
			return true
		}
		seen[b.Domain] = true
	}
	return false
}
