package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"lempctl/internal/fault"
	"lempctl/vhost"
)

// MariaDB renames any number of tables as one step, which also survives a crash. But it moves neither
// a table that has triggers nor anything that is not a table. So the switch first stores a plan of what
// the database must have beside its tables, before that step and after it. The plan's own table is
// renamed in the step, so its name says which half holds, whenever the switch was cut short.
const (
	planBefore = "plan_before"
	planAfter  = "plan_after"
)

type plan struct {
	// Before has only the triggers, since the rest of the old objects stay until the tables are switched.
	Before, After remainder
}

// lockPatience is how many seconds the switch waits for the site's transactions, whose queries wait behind it.
const lockPatience = "30"

// Switch puts what was loaded in the place of all that the site's database has, which must exist.
// An interrupt waits for it.
func (s *Staged) Switch(ctx context.Context) error { return s.SwitchThen(ctx, nil) }

// SwitchThen is Switch, and calls then, if it is given, as soon as the new tables are in place: dropping the old ones may be slow.
func (s *Staged) SwitchThen(ctx context.Context, then func()) error {
	defer s.Discard(ctx)
	if s.turn == nil {
		return errors.New("the loaded dump was discarded")
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := query(ctx, "CREATE DATABASE "+quoteName(asidePrefix+s.site.Database())); err != nil {
		return err
	}
	mover, err := connectMover(ctx, s.site)
	if err == nil {
		err = s.swapTables(ctx, mover)
		mover.close()
	}
	if err != nil {
		err = fault.New("the tables of %s could not be switched: %w", s.site.Database(), err).
			Hint("if a long transaction or a dump was holding them, run the same command again once that has ended")
	} else if then != nil {
		then()
	}
	return errors.Join(clearUp(ctx, s.site), err)
}

// connectMover returns a session in the site's database that can also reach the other two, and name a
// definer. It is given one statement at a time, and of a dump only what the server itself prints as a definition.
func connectMover(ctx context.Context, site vhost.Domain) (*session, error) {
	live := site.Database()
	name := asidePrefix + live
	config, err := newAccount(ctx, name, live,
		grantAll(live, name), grantAll(stagePrefix+live, name), grantAll(name, name), "GRANT SET USER ON *.* TO "+accountOf(name))
	if err != nil {
		return nil, err
	}
	config.Params["lock_wait_timeout"], config.Params["sql_mode"], config.Params["autocommit"] = lockPatience, "''", "1"
	return connect(ctx, config)
}

func (s *session) tables(ctx context.Context, database string) ([]string, error) {
	return s.names(ctx, "SELECT TABLE_NAME AS name FROM information_schema.TABLES WHERE TABLE_TYPE <> 'VIEW' AND TABLE_SCHEMA = '"+database+"'")
}

func (s *Staged) swapTables(ctx context.Context, mover *session) error {
	live := s.site.Database()
	stage, aside := stagePrefix+live, asidePrefix+live
	p := plan{After: s.rest}
	var old, fresh []string
	var objects []object
	if err := steps(
		func() (err error) { old, err = mover.tables(ctx, live); return err },
		func() (err error) { fresh, err = mover.tables(ctx, stage); return err },
		func() (err error) { p.Before.Collation, err = mover.collation(ctx); return err },
		func() (err error) { objects, err = mover.listObjects(ctx); return err },
		func() error { p.Before.Objects = only(trigger, objects); return mover.describe(ctx, p.Before.Objects) },
		func() error { return mover.storePlan(ctx, aside, p) },
		func() error { return mover.dropTriggers(ctx, p.Before.Objects, old) },
	); err != nil {
		return err
	}
	var moves []string
	move := func(database, name, toDatabase, toName string) {
		moves = append(moves, quoteName(database)+"."+quoteName(name)+" TO "+quoteName(toDatabase)+"."+quoteName(toName))
	}
	for i, name := range old {
		move(live, name, aside, fmt.Sprint("table_", i)) // its own name might be the plan's
	}
	for i, o := range only(view, objects) {
		if slices.Contains(fresh, o.Name) {
			move(live, o.Name, live, fmt.Sprint(asidePrefix, i))
		}
	}
	for _, name := range fresh {
		move(stage, name, live, name)
	}
	move(aside, planBefore, aside, planAfter)
	return mover.run(ctx, "RENAME TABLE "+strings.Join(moves, ", "))
}

// dropTriggers first waits until nobody uses the tables, so that they are without triggers for a moment, and not for as long as a transaction lasts.
func (s *session) dropTriggers(ctx context.Context, triggers []object, tables []string) error {
	if len(triggers) == 0 {
		return nil
	}
	var locks []string
	for _, name := range tables {
		locks = append(locks, quoteName(name)+" WRITE")
	}
	// A damaged table cannot be locked, and must not stand in the way of its own replacement.
	err := s.run(ctx, "LOCK TABLES "+strings.Join(locks, ", "))
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok && refused.Number == lockWaitTimeout {
		return err
	}
	return errors.Join(s.dropObjects(ctx, triggers), s.run(ctx, "UNLOCK TABLES"))
}

// storePlan gives the table its name last, so that a plan is whole or not there.
func (s *session) storePlan(ctx context.Context, aside string, p plan) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	draft := quoteName(aside) + ".plan_draft"
	statements := []string{"CREATE TABLE " + draft + " (id SERIAL, part LONGBLOB) ENGINE = InnoDB"}
	for part := range slices.Chunk(text, 256<<10) {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (part) VALUES (0x%x)", draft, part))
	}
	return s.run(ctx, append(statements, "RENAME TABLE "+draft+" TO "+quoteName(aside)+"."+planBefore)...)
}

// followPlan gives the session's database the objects that go with the tables that it has.
func (s *session) followPlan(ctx context.Context, aside string) error {
	tables, err := s.tables(ctx, aside)
	found := slices.IndexFunc(tables, func(name string) bool { return name == planBefore || name == planAfter })
	if err != nil || found < 0 {
		return err
	}
	table := quoteName(aside) + "." + tables[found]
	parts, err := s.names(ctx, "SELECT part AS name FROM "+table+" ORDER BY id")
	if err != nil {
		return err
	}
	var p plan
	if err := json.Unmarshal([]byte(strings.Join(parts, "")), &p); err != nil {
		return err
	}
	present, err := s.listObjects(ctx)
	if err != nil {
		return err
	}
	wanted := p.After
	if tables[found] == planBefore {
		// Triggers that were not dropped yet stay, as a transaction may be holding their tables.
		wanted = p.Before
		wanted.Objects = slices.DeleteFunc(wanted.Objects, func(o object) bool {
			return slices.ContainsFunc(only(trigger, present), func(p object) bool { return p.Name == o.Name })
		})
		present = nil
	}
	return steps(
		func() error { return s.dropObjects(ctx, present) },
		func() error { _, err := s.createObjects(ctx, wanted.Objects, wanted.Collation); return err },
		func() error { return s.run(ctx, "DROP TABLE "+table) },
	)
}

// hasPlan reports whether a switch of the site's database is under way, or was cut short.
func hasPlan(ctx context.Context, site vhost.Domain) (bool, error) {
	found, err := queryNumber(ctx, "SELECT COUNT(*) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME IN ('"+site.Database()+"', '"+asidePrefix+site.Database()+"')")
	return found == 2, err
}

// clearUp finishes or undoes a switch, and drops the two databases. The caller has the site's turn.
func clearUp(ctx context.Context, site vhost.Domain) error {
	ctx = context.WithoutCancel(ctx)
	aside := asidePrefix + site.Database()
	pending, err := hasPlan(ctx, site)
	if err != nil {
		return err
	}
	if pending {
		mover, err := connectMover(ctx, site)
		if err == nil {
			err = mover.followPlan(ctx, aside)
			mover.close()
		}
		if err != nil {
			_, _ = query(ctx, dropAccount(aside)) // nobody has its password
			return fault.New("%s has its tables whole, but not all of its views, triggers, routines and events: %w", site.Database(), err).
				Hint("mend that and run the same command again, or give them up with: mariadb -e 'DROP DATABASE %s'", aside)
		}
	}
	_, err = query(ctx, dropHelpers(site))
	return err
}

func dropHelpers(site vhost.Domain) string {
	return dropHelper(stagePrefix+site.Database()) + "; " + dropHelper(asidePrefix+site.Database())
}
