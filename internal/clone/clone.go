// Package clone makes a staging copy of a site. The copy is put together with no lock on
// the server held and is served only once it is whole. The original is only read.
package clone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"lempctl/internal/apps"
	"lempctl/internal/database"
	"lempctl/internal/fault"
	"lempctl/internal/host/facts"
	"lempctl/internal/host/files"
	"lempctl/internal/progress"
	"lempctl/internal/provision"
	"lempctl/internal/sandbox"
	"lempctl/internal/sites"
	"lempctl/internal/state"
	"lempctl/vhost"
)

// Request is what a user asked for.
type Request struct {
	From vhost.Domain // as typed
	// To names the copy, and has the settings that it is not to take from the original.
	To sites.Request
}

// job is one clone.
type job struct {
	request        sites.Request
	report         *progress.Reporter
	server         vhost.Server
	from, to       vhost.Site
	fromNames      []vhost.Domain
	fromBox, toBox sandbox.Sandbox
	app            application
	rewriter       rewriter
	login          apps.Login // the copy's

	// Of the original.
	fileBytes int64
	tables    int
}

func newJob(s *provision.Session, r Request) (*job, error) {
	from, err := sites.Find(s.Desired, r.From)
	if err != nil {
		return nil, err
	}
	to := r.To.Domain.Site()
	if to == from.Domain {
		return nil, fault.Input("%s cannot be its own copy", to).Hint("give the copy another name, such as staging.%s", to)
	}
	j := &job{request: r.To, report: s.Report, server: s.Desired.Server, from: from.Site, fromNames: from.Names()}
	j.rewriter = newRewriter(j.server, j.from, to)
	j.to, err = settingsFor(j.server, j.from, to, r.To.Changes)
	return j, err
}

// Copy makes the copy's user, files and database, or in a dry run only checks that it can. Serve is to follow.
// The caller holds the copy's lock for slow work. If it fails, nothing of the copy is left.
func Copy(ctx context.Context, options provision.Options, r Request) error {
	session := func(ctx context.Context, dryRun bool, result *provision.Result, work func(*provision.Session) error) error {
		own := options
		own.DryRun, own.Result = dryRun, result
		s, err := provision.OpenInstalled(ctx, own)
		if err != nil {
			return err
		}
		defer s.Close()
		return work(s)
	}
	var j *job
	var needed bool
	err := session(ctx, true, &provision.Result{}, func(s *provision.Session) (err error) {
		if j, err = newJob(s, r); err == nil {
			needed, err = j.check(ctx, s)
		}
		return err
	})
	if err != nil || !needed {
		return err
	}
	options.Result.Did(fmt.Sprintf("copy the files of %s to %s", j.from.Domain, j.server.SiteDir(j.to.Domain)))
	if j.from.DB {
		options.Result.Did(fmt.Sprintf("copy the database %s to %s", j.from.Domain.Database(), j.to.Domain.Database()))
	}
	if options.DryRun {
		return nil
	}
	if err := session(ctx, false, options.Result, func(s *provision.Session) error { return j.reserve(ctx, s) }); err != nil {
		return err
	}
	if err = j.fill(ctx); err != nil {
		ctx := context.WithoutCancel(ctx)
		return errors.Join(err, session(ctx, false, options.Result, func(s *provision.Session) error { return j.discard(ctx, s) }))
	}
	return nil
}

// check finds all that speaks against the clone before anything is written, and reports whether there is anything to copy.
func (j *job) check(ctx context.Context, s *provision.Session) (needed bool, err error) {
	if s.LiveSite(j.to.Domain) != nil {
		return false, nil
	}
	if j.from.Suspend {
		return false, fault.Input("%s is suspended, and a copy would run its code", j.from.Domain).Hint("run: lempctl editsite %s --suspend=no", j.from.Domain)
	}
	if err := j.commit(ctx, s); err != nil || j.recorded() == copied {
		return false, err
	}
	if err := j.checkFree(ctx); err != nil {
		return false, err
	}
	if j.from.DB {
		if j.tables, err = sites.CheckDatabase(ctx, s, j.from); err != nil {
			return false, err
		}
	}
	if j.fromBox, err = s.Sandbox(ctx, j.from); err != nil {
		return false, err
	}
	if err := j.findApplication(ctx); err != nil {
		return false, err
	}
	return true, j.checkRoom(ctx)
}

// checkRoom keeps a copy from filling the disk under the live sites.
func (j *job) checkRoom(ctx context.Context) error {
	out, err := j.fromBox.Output(ctx, nil, "sh", "-c", `cd "$1" && du --bytes --count-links --summarize --total public private 2>/dev/null | tail -n 1`, "sh", j.server.SiteDir(j.from.Domain))
	if err != nil {
		return err
	}
	total, _, _ := strings.Cut(out, "\t")
	if j.fileBytes, err = strconv.ParseInt(total, 10, 64); err != nil {
		return fmt.Errorf("measuring the files of %s: %w", j.from.Domain, err)
	}
	needs := map[string]int64{j.server.SitesRoot: j.fileBytes}
	if j.from.DB {
		dir, bytes, err := database.Size(ctx, j.from.Domain)
		if err != nil {
			return err
		}
		needs[dir] += bytes
	}
	onDisk := map[any]int64{}
	for dir, bytes := range needs {
		disk, err := facts.DiskOf(dir)
		if err != nil {
			return err
		}
		if onDisk[disk.ID] += bytes; j.recorded() != copying && onDisk[disk.ID] > int64(disk.FreeBytes) {
			return fault.New("the copy needs %d MB on the disk of %s, which has %d MB free", onDisk[disk.ID]>>20, dir, disk.FreeBytes>>20).
				Hint("free some space, then run the same command again")
		}
	}
	return nil
}

// reserve starts afresh, whatever a killed clone left.
func (j *job) reserve(ctx context.Context, s *provision.Session) (err error) {
	if s.LiveSite(j.to.Domain) != nil {
		return j.errExists()
	}
	if err := j.checkFree(ctx); err != nil {
		return err
	}
	if err := j.discard(ctx, s); err != nil {
		return err
	}
	s.Report.Step("Creating the user and the folders")
	if err := s.Reserve(ctx, j.to); err != nil {
		return err
	}
	if j.toBox, err = s.Sandbox(ctx, j.to); err != nil {
		return err
	}
	j.toBox.Task = "clone"
	return j.record(copying)
}

func (j *job) errExists() error {
	return fault.Input("the site %s exists already, and is no copy of %s", j.to.Domain, j.from.Domain).
		Hint("name the original first, and then a new name for its copy")
}

func (j *job) fill(ctx context.Context) error {
	if err := j.takeLogin(); err != nil {
		return err
	}
	if err := j.copyFiles(ctx); err != nil {
		return err
	}
	if j.from.DB {
		if err := j.copyDatabase(ctx); err != nil {
			return err
		}
	}
	if err := files.SyncAll(j.server.SiteDir(j.to.Domain)); err != nil {
		return err
	}
	return j.record(copied)
}

// learnPasswords has the rewriter put the password of the copy's database for the original's.
func (j *job) learnPasswords() (from, to state.Passwords, err error) {
	from, fromErr := state.System.Passwords(j.from.Domain)
	to, toErr := state.System.Passwords(j.to.Domain)
	j.login = apps.Login{Database: j.to.Domain.Database(), Password: to.Database}
	if from.Database != "" {
		j.rewriter.words = append(j.rewriter.words, swap{[]byte(from.Database), []byte(to.Database)})
	}
	return from, to, errors.Join(fromErr, toErr)
}

// takeLogin learns the passwords. WordPress's own login is in the data, and so is the copy's too.
func (j *job) takeLogin() error {
	from, to, err := j.learnPasswords()
	if err != nil || !j.to.DB {
		return err
	}
	to.AdminUser, to.AdminPassword = from.AdminUser, from.AdminPassword
	return state.System.SetPasswords(j.to.Domain, to)
}

func (j *job) copyDatabase(ctx context.Context) error {
	j.report.Step("Copying the database")
	r := j.rewriter
	if j.app.isWordPress {
		r = r.withURLs(j.from, j.to.Domain)
	}
	namesCopy := false
	edit := func(value []byte) []byte {
		// A network keeps each site's bare name.
		if j.app.network && j.isOriginal(string(value)) {
			return r.host
		}
		value = r.text(value)
		namesCopy = namesCopy || strings.Contains(string(value), "//"+string(j.to.Domain))
		return value
	}
	dump, dumper := io.Pipe()
	defer func() { _ = dump.Close() }()
	go func() { dumper.CloseWithError(database.Dump(ctx, j.from.Domain, dumper)) }()
	cut := func(column string) {
		j.report.Warn("in the copy, values of the column %s were cut short, since they do not fit with its longer name", column)
	}
	staged, err := database.StageEdited(ctx, j.to.Domain, dump, database.Editor{Edit: edit, Cut: cut})
	if err != nil {
		return fault.New("copying the database of %s failed: %w", j.from.Domain, err)
	}
	if j.app.isWordPress && !namesCopy {
		j.report.Warn("the WordPress of %s has none of the site's names as its address, so the copy's links lead where the original's do", j.from.Domain)
	}
	return staged.Switch(ctx)
}

// Serve makes a site of what Copy has made. One that is a copy of the original already is left as it is.
func Serve(ctx context.Context, s *provision.Session, r Request) (vhost.Domain, error) {
	j, err := newJob(s, r)
	if err != nil {
		return "", err
	}
	was := j.recorded()
	switch live := s.LiveSite(j.to.Domain); {
	case live != nil && (was == copied || was == served):
		_, err = sites.Add(ctx, s, r.To)
	case live != nil:
		err = j.errExists()
	case was == copied:
		// The admin's custom files and jobs may hold the original's login too.
		if _, _, err = j.learnPasswords(); err == nil {
			logins := rewriter{words: j.rewriter.words}
			j.to.Cron, j.to.Workers = logins.lines(j.to.Cron), logins.lines(j.to.Workers)
			err = j.commit(ctx, s)
		}
	case s.DryRun:
		err = j.commit(ctx, s)
	default:
		err = fault.New("the copy was deleted before it could be served").Hint("run the same command again")
	}
	if err == nil && was == copied && !s.DryRun {
		err = j.record(served)
	}
	return j.to.Domain, err
}

func (j *job) commit(ctx context.Context, s *provision.Session) error {
	if err := j.copyCustomFiles(s); err != nil {
		return err
	}
	s.Content = map[vhost.Domain]func(context.Context, state.Site) error{j.to.Domain: nil}
	if err := sites.Put(ctx, s, j.to, j.request); err != nil {
		return err
	}
	if err := j.request.KeepIssuer(s.Desired, string(j.to.Domain)); err != nil {
		return err
	}
	return s.Commit(ctx, vhost.Effect{Action: vhost.VerifySite, Target: string(j.to.Domain)})
}

// copyCustomFiles gives the copy the admin's additions, which may be what keeps strangers out. Any that it has already stay.
func (j *job) copyCustomFiles(s *provision.Session) error {
	r := j.rewriter.withURLs(j.from, j.to.Domain)
	for _, kind := range slices.Concat(vhost.CustomKinds(), []vhost.CustomKind{vhost.MaintenancePage}) {
		text, has := s.Desired.Custom[kind.Path(j.from.Domain)]
		path := kind.Path(j.to.Domain)
		if !has || files.Exists(path) {
			continue
		}
		s.Did("write " + path)
		s.Report.Warn("%s is a copy of the original's; check that it suits the copy", path)
		if s.DryRun {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := files.Replace(path, r.plain([]byte(text)), 0o600); err != nil {
			return err
		}
	}
	return nil
}
