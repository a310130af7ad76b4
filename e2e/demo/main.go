// Command demo shows lempctl on a throwaway server. scripts/demo builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"lempctl/e2e/testserver"
)

const page = `<?php echo 'PHP ', PHP_VERSION, ' behind ', $_SERVER['SERVER_SOFTWARE'];`

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo LEMPCTL INSTALL_SH")
		os.Exit(2)
	}
	// An interrupt reaches the step that is running; this program stays to clean up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := demo(ctx, os.Args[1], os.Args[2])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(ctx context.Context, binary, script string) (err error) {
	fmt.Println("Booting a throwaway Debian 13 server (the first run builds its image)")
	image, err := testserver.Fresh(testserver.Debian13)
	if err != nil {
		return err
	}
	server, err := testserver.Boot(image)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\nDeleting the server")
		err = errors.Join(err, server.Close())
	}()
	if err := errors.Join(copyIn(server, binary, "/root/lempctl"), copyIn(server, script, "/root/install.sh")); err != nil {
		return err
	}
	run := func(words ...string) error {
		command := server.Command(append([]string{"TERM=" + os.Getenv("TERM")}, words...)...)
		command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
		if err := command.Start(); err != nil {
			return err
		}
		done := make(chan error, 1)
		go func() { done <- command.Wait() }()
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	show := func(line string) error {
		fmt.Println("\n# " + line)
		return run(strings.Fields(line)...)
	}

	if err := show("/root/install.sh --binary /root/lempctl --site example.com -- --ftp-user bob"); err != nil {
		return err
	}
	err = errors.Join(
		server.WriteFile("/home/nginx/domains/example.com/public/index.php", strings.NewReader(page), 0o644),
		server.WriteFile("/etc/hosts", strings.NewReader("127.0.0.1 localhost server example.com www.example.com\n"), 0o644),
		show("lempctl status"))
	if err != nil {
		return err
	}
	fmt.Println("\nThe four URLs, with an index.php in the web root:")
	for _, url := range []string{"http://example.com/", "https://example.com/", "http://example.com:8888/", "https://example.com:448/"} {
		fmt.Printf("  %-26s ", url)
		err := run("curl", "--silent", "--show-error", "--fail", "--cacert", "/etc/lempctl/certs/example.com/example.com.crt",
			"--write-out", ", status %{http_code}, HTTP/%{http_version}\n", url)
		if err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
	}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Println("\nHere is a shell in the server. Try \"lempctl addsite\" or \"lempctl help\"; \"exit\" deletes it.")
		// script gives the shell a terminal of the server's own. Its exit code is the user's last command's.
		_ = run("SHELL=/bin/bash", "script", "--quiet", "--command", "cd && exec bash --login", "/dev/null")
	}
	return nil
}

func copyIn(server *testserver.Server, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return server.WriteFile(to, file, 0o755)
}
