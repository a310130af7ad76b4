package testserver

import (
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const proxyAddress = "127.0.0.1:3142"

var mirrorURL = regexp.MustCompile(`http://\S+`)

// servePackages passes on requests for the mirrors that the image was built from, and no others.
func servePackages(listener net.Listener, image string) {
	sources, _ := os.ReadFile(filepath.Join(image, "etc/apt/sources.list"))
	mirrors := mirrorURL.FindAllString(string(sources), -1)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := path.Clean("/" + r.URL.Path)
		known := func(mirror string) bool { return strings.HasPrefix("http://"+r.URL.Host+file, mirror+"/") }
		if r.Method != http.MethodGet || !slices.ContainsFunc(mirrors, known) {
			http.Error(w, "a test server reaches only its package mirrors", http.StatusForbidden)
			return
		}
		cached := filepath.Join(Dir(), "packages", file)
		// Packages and lists that are named by their hash never change.
		immutable := strings.HasSuffix(file, ".deb") || strings.Contains(file, "/by-hash/")
		if _, err := os.Stat(cached); err != nil || !immutable {
			if status := download(r, cached); status != http.StatusOK {
				w.WriteHeader(status)
				return
			}
		}
		http.ServeFile(w, r, cached)
	})}
	_ = server.Serve(listener) // ends when the server halts
}

func download(r *http.Request, to string) (status int) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, r.URL.String(), nil)
	if err != nil || os.MkdirAll(filepath.Dir(to), 0o755) != nil {
		return http.StatusInternalServerError
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return http.StatusBadGateway
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.StatusCode
	}
	file, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)))
	if err != nil {
		return http.StatusInternalServerError
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := io.Copy(file, response.Body); err != nil || file.CloseAtomicallyReplace() != nil {
		return http.StatusBadGateway
	}
	return http.StatusOK
}
