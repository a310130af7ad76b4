package apps

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"lempctl/internal/fault"
	"lempctl/internal/progress"
)

const (
	latestRelease    = "https://wordpress.org/latest.tar.gz"
	downloadPatience = 30 * time.Minute
	stallPatience    = time.Minute
)

var checksumText = regexp.MustCompile(`(?i)^(?:sha1=|sha256=)?([0-9a-f]{64}|[0-9a-f]{40})(?:\s|$)`)

// download fetches an archive, and checks it against the sum in the URL's
// fragment or in a file beside it. Only WordPress's own must have one.
func download(ctx context.Context, report *progress.Reporter, source string, to *os.File) error {
	address, fragment, pinned := strings.Cut(source, "#")
	if pinned && !checksumText.MatchString(fragment) {
		return fault.Input("--source: %q is not a checksum", fragment).Hint("end the URL with #sha256= and the sum")
	}
	report.Step("Downloading %s", address)
	short, long := sha1.New(), sha256.New()
	if err := get(ctx, report, address, io.MultiWriter(to, short, long), maxReleaseBytes); err != nil {
		return fault.New("cannot download %s: %w", address, err).Hint("check the server's network, or give --source FOLDER|ARCHIVE")
	}
	expected := checksumText.FindStringSubmatch(fragment)
	for _, suffix := range []string{".sha1", ".sha256"} {
		var text strings.Builder
		if beside, err := url.Parse(address); expected == nil && err == nil {
			beside.Path += suffix
			_ = get(ctx, report, beside.String(), &text, 4096) // many mirrors have none
			expected = checksumText.FindStringSubmatch(text.String())
		}
	}
	switch {
	case expected == nil && address == latestRelease:
		return fault.New("cannot get the checksum of %s", address).Hint("run the same command again, or give --source")
	case expected == nil:
		report.Warn("%s has no checksum beside it; to check one, end the URL with #sha256=SUM", address)
	case !strings.EqualFold(expected[1], hex.EncodeToString(short.Sum(nil))) && !strings.EqualFold(expected[1], hex.EncodeToString(long.Sum(nil))):
		return fault.New("%s does not have the checksum %s", address, expected[1]).Hint("run the same command again; if it stays so, do not trust that file")
	}
	return nil
}

func get(ctx context.Context, report *progress.Reporter, address string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallPatience, func() { cancel(fmt.Errorf("nothing arrived for %s", stallPatience)) })
	defer stalled.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "lempctl")
	request.Header.Set("Accept-Encoding", "identity") // the sum is of the file as it is
	client := http.Client{Timeout: downloadPatience, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= 10 || request.URL.Scheme == "https" && next.URL.Scheme != "https" {
			return errors.New("it redirects too often, or away from HTTPS")
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	for got := int64(0); got <= limit; {
		n, err := io.Copy(to, io.LimitReader(response.Body, 64<<10))
		if err != nil || n == 0 {
			return err
		}
		got += n
		stalled.Reset(stallPatience)
		report.Detail(fmt.Sprintf("%d MB", got>>20))
	}
	return fmt.Errorf("it is larger than the limit of %d MB", limit>>20)
}
