package sites

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"lempctl/internal/database"
	"lempctl/internal/fault"
	"lempctl/internal/host/archive"
	"lempctl/internal/pagecache"
	"lempctl/internal/progress"
	"lempctl/internal/provision"
	"lempctl/internal/state"
	"lempctl/services"
	"lempctl/vhost"
)

// Dump is a file of SQL, compressed or not, that is open for Import.
type Dump struct {
	file *os.File
	size int64 // 0 for a pipe
	read int64
	// report is told how much has been read.
	report *progress.Reporter
}

// OpenDump takes - for standard input. The caller closes it.
func OpenDump(path string, report *progress.Reporter) (_ *Dump, err error) {
	d := &Dump{file: os.Stdin, report: report}
	if path != "-" {
		if d.file, err = os.Open(path); err != nil {
			return nil, fault.Input("cannot read the dump: %w", err).Hint("check the path")
		}
	}
	if info, err := d.file.Stat(); err == nil && info.IsDir() {
		d.Close()
		return nil, fault.Input("%s is a folder", path).Hint("give the dump's own path")
	} else if err == nil && info.Mode().IsRegular() {
		d.size = info.Size()
	}
	return d, nil
}

// Close closes the file.
func (d *Dump) Close() { _ = d.file.Close() }

func (d *Dump) Read(p []byte) (int, error) { return d.count(d.file.Read(p)) }

// ReadAt is for a zip archive.
func (d *Dump) ReadAt(p []byte, at int64) (int, error) { return d.count(d.file.ReadAt(p, at)) }

func (d *Dump) count(n int, err error) (int, error) {
	before := d.read
	if d.read += int64(n); d.read>>20 == before>>20 {
		return n, err
	}
	if d.size == 0 {
		d.report.Detail(fmt.Sprintf("%d MB", d.read>>20))
	} else {
		d.report.Detail(fmt.Sprintf("%d of %d MB", min(d.read, d.size)>>20, d.size>>20))
	}
	return n, err
}

// unpack writes plain SQL, once install has seen to the packages that it needs.
func (d *Dump) unpack(ctx context.Context, to io.Writer, install func(...string) error) error {
	stream := bufio.NewReaderSize(d, 256<<10)
	compression := archive.Sniff(stream)
	if packages := compression.Packages(); packages != nil {
		if err := install(packages...); err != nil {
			return err
		}
	}
	var whole *io.SectionReader
	if d.size > 0 {
		whole = io.NewSectionReader(d, 0, d.size)
	}
	return compression.Unpack(ctx, to, stream, whole)
}

// CheckDatabase fails unless the site has its database, and returns how many tables that has.
func CheckDatabase(ctx context.Context, s *provision.Session, site vhost.Site) (tables int, err error) {
	if !site.DB {
		return 0, noDatabase(site.Domain)
	}
	if err := s.NeedMariaDB(ctx); err != nil {
		return 0, err
	}
	conditions, err := database.Inspect(ctx)
	if err != nil {
		return 0, err
	}
	if has := conditions[site.Domain.Database()]; !has.Schema || !has.Account {
		return 0, fault.New("the database of %s, or its user, is gone", site.Domain).Hint("make it again with: lempctl editsite %s --db", site.Domain)
	}
	return database.CountTables(ctx, site.Domain)
}

// Import replaces the site's database. It is slow work, for a session that does not hold the server's lock.
func Import(ctx context.Context, s *provision.Session, site vhost.Site, dump *Dump, install func(packages ...string) error) error {
	lock, err := state.LockData(ctx, s.Report, site.Domain)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Through a pipe, an interrupt also ends the wait for input that does not come.
	sql, unpacked := io.Pipe()
	context.AfterFunc(ctx, func() { sql.CloseWithError(context.Cause(ctx)) })
	s.Report.Step("Loading the dump beside %s", site.Domain.Database())
	var installing sync.Mutex
	defer installing.Lock() // but it waits for apt
	go func() {
		unpacked.CloseWithError(dump.unpack(ctx, unpacked, func(packages ...string) error {
			installing.Lock()
			defer installing.Unlock()
			return install(packages...)
		}))
	}()
	staged, err := database.Stage(ctx, site.Domain, sql)
	if err != nil {
		return fmt.Errorf("%s keeps its data: %w", site.Domain, err)
	}
	defer staged.Discard(ctx)
	if empty, err := staged.IsEmpty(ctx); err != nil {
		return err
	} else if empty {
		return fault.Input("%s keeps its data: the dump makes no table", site.Domain).Hint("check that the right database was dumped, by a user who may read it")
	}
	s.Report.Step("Switching to the new data")
	if err := staged.Switch(ctx); err != nil {
		return err
	}
	if err := EmptyCaches(context.WithoutCancel(ctx), s, site); err != nil {
		s.Report.Warn("the caches of %s may still show the old data: %v", site.Domain, err)
	}
	return nil
}

// EmptyCaches is for a site whose data has changed behind its application's back.
func EmptyCaches(ctx context.Context, s *provision.Session, site vhost.Site) error {
	for _, unit := range s.Desired.Server.UnitsOf(site) {
		if unit.Kind != vhost.ObjectCacheUnit {
			continue
		}
		running, err := s.Systemd.State(ctx, unit.Name)
		if err == nil && running == services.Active {
			err = s.Systemd.Restart(ctx, unit.Name)
		}
		if err != nil {
			return err
		}
	}
	_, err := pagecache.Purge(site.Domain)
	return err
}
