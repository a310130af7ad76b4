package clone

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lempctl/internal/database"
	"lempctl/internal/fault"
	"lempctl/internal/host/files"
	"lempctl/internal/host/users"
	"lempctl/internal/provision"
	"lempctl/vhost"
)

// phase is how far a clone has come.
type phase string

const (
	copying phase = "copying"
	copied  phase = "copied" // whole, and not served yet
	served  phase = "served"
)

// recordFile has a line with the phase and the original. It is in the copy's
// own folder, which only root can write, and so goes when the copy is purged.
const recordFile = "cloned-from"

func (j *job) recordPath() string { return filepath.Join(j.server.SiteDir(j.to.Domain), recordFile) }

func (j *job) record(now phase) error {
	return files.Replace(j.recordPath(), []byte(string(now)+" "+string(j.from.Domain)+"\n"), 0o600)
}

// recorded returns "" unless the copy's folder is of a clone of this original.
func (j *job) recorded() phase {
	line, _ := os.ReadFile(j.recordPath())
	if was, from, _ := strings.Cut(strings.TrimSpace(string(line)), " "); from == string(j.from.Domain) {
		return phase(was)
	}
	return ""
}

// hasFiles reports whether there is anything but folders, and the link to the logs, at or below a path.
func hasFiles(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || err == nil && (entry.IsDir() || path == filepath.Join(dir, "log")) {
			return nil
		}
		found = true
		return fs.SkipAll
	})
	return found
}

// wasServed reports whether a site of the copy's name ever got as far as the web servers, which gives it logs.
func (j *job) wasServed() bool { return hasFiles(j.to.Domain.LogDir()) }

// checkFree refuses a name under which there is data, unless a killed clone left that.
func (j *job) checkFree(ctx context.Context) (err error) {
	taken := j.wasServed()
	if !taken && j.recorded() != copying {
		tables := 0
		if j.to.DB {
			tables, err = database.CountTables(ctx, j.to.Domain)
		}
		taken = tables > 0 || hasFiles(j.server.SiteDir(j.to.Domain))
	}
	if taken {
		return fault.Input("%s has data from before, which the copy would replace", j.to.Domain).
			Hint("choose another name, or delete that with: lempctl delsite %s --purge; what is left then in %s, move away", j.to.Domain, j.server.SiteDir(j.to.Domain))
	}
	return err
}

// discard deletes an unfinished copy, unless another command has made a site of it meanwhile.
func (j *job) discard(ctx context.Context, s *provision.Session) error {
	if s.LiveSite(j.to.Domain) != nil || j.wasServed() {
		return nil
	}
	accounts, err := users.Read()
	if err != nil {
		return err
	}
	data, err := s.DataOf(ctx, accounts, j.to.Domain)
	if err != nil || data.User == "" {
		return err
	}
	// These go first, so that a kill leaves no files without their record. The admin's own files stay.
	dir := j.server.SiteDir(j.to.Domain)
	data.Paths = slices.DeleteFunc(append([]string{dir + "/public", dir + "/private"}, data.Paths...), func(path string) bool {
		return strings.HasPrefix(path, vhost.CustomDir+"/") || !files.Exists(path)
	})
	quiet := *s
	quiet.Result = &provision.Result{}
	return quiet.Purge(ctx, data)
}
