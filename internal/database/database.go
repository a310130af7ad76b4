// Package database looks after MariaDB, as its root user over its socket.
package database

import (
	"context"
	"strings"

	"lempctl/internal/host/command"
)

// Socket is where Debian's MariaDB listens.
const Socket = "/run/mysqld/mysqld.sock"

func query(ctx context.Context, sql string) (string, error) {
	return command.Cmd{Name: "mariadb", Args: []string{"--protocol=socket", "--batch", "--raw", "--skip-column-names"}, Stdin: sql}.Run(ctx)
}

// AnonymousUsers returns the accounts that have no name, quoted by the server.
func AnonymousUsers(ctx context.Context) ([]string, error) {
	out, err := query(ctx, `SELECT CONCAT("''@", QUOTE(Host)) FROM mysql.global_priv WHERE User = ''`)
	var accounts []string
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "''@'") {
			accounts = append(accounts, strings.TrimSpace(line))
		}
	}
	return accounts, err
}

// DropUsers removes accounts that AnonymousUsers returned.
func DropUsers(ctx context.Context, accounts []string) error {
	_, err := query(ctx, "DROP USER "+strings.Join(accounts, ", "))
	return err
}
