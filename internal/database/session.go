package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// session is one connection of an account that lasts for one piece of work. It speaks
// to the server itself, so there is no client whose commands could reach a shell or a file.
type session struct {
	*sql.Conn
	pool *sql.DB
}

// quoteName makes any name a name.
func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// grantAll gives an account one database. In a grant, an underscore would stand for any character.
func grantAll(database, user string) string {
	return "GRANT ALL ON " + strings.ReplaceAll(quoteName(database), "_", `\_`) + ".* TO " + accountOf(user)
}

func accountOf(user string) string { return "'" + user + "'@'localhost'" }

// dropAccount also ends what the account's connections are doing.
func dropAccount(user string) string {
	return "DROP USER IF EXISTS " + accountOf(user) + "; KILL USER '" + user + "'"
}

// newAccount makes an account afresh, and returns how to connect as it, with a password that is stored nowhere.
func newAccount(ctx context.Context, user, database string, grants ...string) (*mysql.Config, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd, config.DBName = "unix", Socket, user, rand.Text(), database
	config.MaxAllowedPacket, config.Logger = largestPacket, &mysql.NopLogger{}
	config.Params = map[string]string{"wait_timeout": "31536000", "max_statement_time": "0"} // whatever the admin allows sites
	create := "CREATE USER " + accountOf(user) + " IDENTIFIED BY PASSWORD '" + hashOf(config.Passwd) + "'"
	_, err := query(ctx, strings.Join(append([]string{dropAccount(user), create}, grants...), ";\n"))
	return config, err
}

func connect(ctx context.Context, config *mysql.Config) (*session, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to MariaDB: %w", err), pool.Close())
	}
	return &session{conn, pool}, nil
}

func (s *session) close() {
	_ = s.Close()
	_ = s.pool.Close()
}

// run stops at the first statement that fails.
func (s *session) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// row has a result's values by the names of their columns.
type row map[string]string

func (s *session) rows(ctx context.Context, statement string) ([]row, error) {
	result, err := s.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var all []row
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		one := row{}
		for i, column := range columns {
			one[column] = values[i].String
		}
		all = append(all, one)
	}
	return all, result.Err()
}

// names returns the column "name" of a result.
func (s *session) names(ctx context.Context, statement string) ([]string, error) {
	rows, err := s.rows(ctx, statement)
	names := make([]string, len(rows))
	for i, each := range rows {
		names[i] = each["name"]
	}
	return names, err
}
