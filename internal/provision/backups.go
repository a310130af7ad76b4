package provision

import (
	"cmp"
	"context"

	"lempctl/internal/state"
	"lempctl/services"
	"lempctl/vhost"
)

// activateBackups runs the timer for as long as there is a schedule. A backup that is under way goes on.
func (s *Session) activateBackups(ctx context.Context, work due, live state.State) error {
	changed, scheduled := work.has(vhost.RestartUnit, vhost.BackupTimer), live.Server.Backup.Hours() > 0
	if changed && !scheduled {
		return s.Systemd.Disable(ctx, vhost.BackupTimer)
	}
	if !scheduled || !changed && !s.StartAll {
		return nil
	}
	running, err := s.Systemd.State(ctx, vhost.BackupTimer)
	if err == nil && (changed || running != services.Active) {
		s.Did("start " + vhost.BackupTimer)
		err = s.Systemd.Restart(ctx, vhost.BackupTimer)
	}
	if err != nil {
		return err
	}
	return s.enable(ctx, []string{vhost.BackupTimer})
}

// ReplaceContent runs replace, which swaps a live site's folders or its tables, and then renews all that may
// hold on to the earlier ones: PHP, jobs, caches and FTP sessions. After a kill, the next Commit does that.
func (s *Session) ReplaceContent(ctx context.Context, domain vhost.Domain, replace func() error) error {
	site := s.Desired.Site(domain)
	effects, err := state.System.Due()
	if err != nil {
		return err
	}
	work := due{}
	work.add(effects...)
	work.add(vhost.Effect{Action: vhost.VerifySite, Target: string(domain)}, vhost.Effect{Action: purgeCache, Target: string(domain)},
		vhost.Effect{Action: vhost.ReloadServer, Target: string(vhost.Nginx)}) // it keeps files open
	if site.RunsPHP() {
		work.add(vhost.Effect{Action: vhost.RestartPHP, Target: string(domain)})
	}
	for _, unit := range s.Desired.Server.UnitsOf(site.Site) {
		if !unit.IsTimer() {
			work.add(vhost.Effect{Action: vhost.SyncUnit, Target: unit.Name})
		}
	}
	for _, name := range site.FTPUsers {
		work.add(vhost.Effect{Action: refreshLogin, Target: name})
	}
	if err := state.System.SetDue(work.list()); err != nil {
		return err
	}
	replaceErr := replace() // it may have done a part
	ctx, noted := context.WithoutCancel(ctx), len(s.Result.Changes)
	err = cmp.Or(replaceErr, s.FindDenied(ctx, site), s.Commit(ctx))
	s.Result.Changes = s.Result.Changes[:noted] // to Commit, this work looks like an interrupted command's
	return err
}
