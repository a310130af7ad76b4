// Command testapp is the application behind the proxy sites of the tests.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/websocket"
)

func main() {
	if _, err := net.Interfaces(); err != nil { // as many servers do when they start
		log.Fatal(err)
	}
	listener, err := net.Listen(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	next := make(chan struct{})
	handlers := map[string]http.HandlerFunc{
		"/ws": websocket.Handler(func(conn *websocket.Conn) { _, _ = io.Copy(conn, conn) }).ServeHTTP,
		// The stream ends only when /next is asked for, so a client that sees its first line saw it early.
		"/stream": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			_, _ = fmt.Fprintln(w, "first")
			w.(http.Flusher).Flush()
			<-next
			_, _ = fmt.Fprintln(w, "last")
		},
		"/next": func(http.ResponseWriter, *http.Request) { next <- struct{}{} },
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, known := handlers[r.URL.Path]; known {
			handler(w, r)
			return
		}
		size, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %d host=%s", r.Method, r.RequestURI, size, r.Host)
		for _, name := range strings.Fields("X-Forwarded-For X-Real-IP X-Forwarded-Proto X-Forwarded-Host X-Forwarded-Port Forwarded") {
			_, _ = fmt.Fprintf(w, " %s", strings.Join(r.Header.Values(name), "|"))
		}
	})))
}
