package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"lempctl/internal/fault"
	"lempctl/internal/sqldump"
)

const largestPacket = 1 << 30 // that the protocol allows

// connectForLoad returns a session that takes longer statements than the server's others, and their limit.
// A row that a site could store must load again, and in a dump it can be several times as long.
func connectForLoad(ctx context.Context, config *mysql.Config) (_ *session, longest int, err error) {
	turn, err := takeTurn(ctx, "packet")
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = turn.Close() }()
	usual, err := queryNumber(ctx, "SELECT @@GLOBAL.max_allowed_packet")
	if err != nil {
		return nil, 0, err
	}
	// A session cannot set its own, but keeps the one that it began with.
	set := func(bytes int) error {
		_, err := query(context.WithoutCancel(ctx), fmt.Sprintf("SET GLOBAL max_allowed_packet = %d", bytes))
		return err
	}
	longest = min(max(4*usual, 64<<20), largestPacket)
	if err := set(longest); err != nil {
		return nil, 0, err
	}
	config = config.Clone()
	config.MultiStatements = true // as MariaDB's client has it
	s, err := connect(ctx, config)
	if resetErr := set(usual); resetErr != nil && err == nil {
		s.close()
		return nil, 0, resetErr
	}
	return s, longest, err
}

// load runs a dump as the account.
func load(ctx context.Context, config *mysql.Config, dump io.Reader, editor Editor) error {
	s, longest, err := connectForLoad(ctx, config)
	if err != nil {
		return err
	}
	defer s.close()
	collations, err := s.names(ctx, "SELECT FULL_COLLATION_NAME AS name FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY")
	if err != nil {
		return err
	}
	options := sqldump.Options{Collations: map[string]bool{}, Longest: longest, Edit: editor.Edit}
	for _, name := range collations {
		options.Collations[name] = true
	}
	reader := sqldump.NewReader(dump, options)
	follow := func() error {
		var mode, charset string
		err := s.QueryRowContext(ctx, "SELECT @@sql_mode, @@character_set_client LIMIT 1").Scan(&mode, &charset)
		reader.Follow(mode, charset)
		return err
	}
	if err := follow(); err != nil {
		return err
	}
	for {
		statement, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a reader's failure
			return s.run(ctx, "COMMIT")
		} else if err != nil {
			return err
		}
		if err = s.run(ctx, statement.SQL); err == nil && statement.Sets {
			err = follow()
		} else if err == nil && statement.Edited {
			err = s.reportCuts(ctx, editor.Cut)
		}
		if err != nil {
			return refusal(statement.Line, err, config.User)
		}
	}
}

var cutColumn = regexp.MustCompile(`^Data truncated for column '(.*)' at row`)

// reportCuts names the columns that were too narrow for the last statement. In a dump's sql_mode that is no error.
func (s *session) reportCuts(ctx context.Context, cut func(column string)) error {
	warnings, err := s.rows(ctx, "SHOW WARNINGS")
	for _, warning := range warnings {
		if match := cutColumn.FindStringSubmatch(warning["Message"]); match != nil {
			cut(match[1])
		}
	}
	return err
}

// MariaDB's numbers for its errors.
const (
	diskFull         = 1021
	engineFailed     = 1030
	databaseDenied   = 1044
	accessDenied     = 1045
	shuttingDown     = 1053
	tableFull        = 1114
	tableDenied      = 1142
	lockWaitTimeout  = 1205
	privilegeDenied  = 1227
	interrupted      = 1317
	connectionKilled = 1927
)

var withinStatement = regexp.MustCompile(` at line (\d+)$`)

// refusal says where and why a statement failed, and whether the dump or the server is at fault.
func refusal(line int, err error, loader string) error {
	refused, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return fault.New("line %d: MariaDB ended the connection: %w", line, err).Hint("see why with: journalctl -u mariadb")
	}
	message := strings.ReplaceAll(refused.Message, loader, strings.TrimPrefix(loader, stagePrefix))
	if match := withinStatement.FindStringSubmatch(message); match != nil {
		within, _ := strconv.Atoi(match[1])
		line, message = line+cmp.Or(within, 1)-1, strings.TrimSuffix(message, match[0])
	}
	switch refused.Number {
	case diskFull, tableFull:
		return fault.New("line %d: %s", line, message).Hint("make room on MariaDB's disk, which must hold the old data and the new at once")
	case shuttingDown, interrupted, connectionKilled, engineFailed:
		return fault.New("line %d: %s", line, message).Hint("see why with: journalctl -u mariadb")
	case databaseDenied, accessDenied, tableDenied, privilegeDenied:
		return fault.Input("line %d: %s", line, message).Hint("a dump runs with a site's rights, which end at its own database; take that statement out")
	}
	return fault.Input("line %d: %s", line, message).Hint("mend that statement, or make the dump again")
}
