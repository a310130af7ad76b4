package sqldump

import (
	"cmp"
	"slices"

	"lempctl/internal/fault"
)

// tokens are those of one statement.
type tokens []token

// at returns a token that is nothing for a place outside the statement.
func (all tokens) at(i int) token {
	if i < 0 || i >= len(all) {
		return token{}
	}
	return all[i]
}

// after returns the first place from i on that has none of the keywords.
func (all tokens) after(i int, keywords ...string) int {
	for all.at(i).is(keywords...) {
		i++
	}
	return i
}

// edit replaces a part of a statement.
type edit struct {
	from, to int
	with     string
}

// apply leaves out an edit that is within an earlier one.
func apply(text []byte, edits []edit) string {
	if len(edits) == 0 {
		return string(text)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	out, done := make([]byte, 0, len(text)), 0
	for _, e := range edits {
		if e.from >= done {
			out, done = append(append(out, text[done:e.from]...), e.with...), e.to
		}
	}
	return string(append(out, text[done:]...))
}

// fit returns no SQL for a statement that has no meaning here.
func (r *Reader) fit(text []byte) (Statement, error) {
	var all tokens
	for t := range r.tokens(text) {
		if all = append(all, t); t.is("VALUES", "VALUE") && all[0].is("INSERT", "REPLACE") {
			values := r.values(text, t.end())
			return Statement{SQL: apply(text, append(r.qualifiers(all), values...)), Edited: len(values) > 0}, nil
		}
	}
	first := all.at(0)
	object := all.after(1, "OR", "REPLACE", "TEMPORARY")
	switch {
	case first.is("USE"):
		return Statement{}, r.choose(all.at(1))
	case first.is("CREATE", "ALTER", "DROP") && all.at(object).is("DATABASE", "SCHEMA"):
		return r.fitDatabase(all, all.after(object+1, "IF", "NOT", "EXISTS"))
	case isForReplica(all):
		return Statement{}, nil
	// mariadb-dump locks a table without the sequence that its default draws on, and the server then refuses its rows.
	case first.is("LOCK") && r.hasSequence:
		return Statement{}, nil
	case r.byPHPMyAdmin && first.is("START"):
		r.awaited = "COMMIT;"
	case r.byPHPMyAdmin && first.is("COMMIT"):
		r.awaited = ""
	case first.is("CREATE", "DROP") && all.at(object).is("TABLE", "VIEW", "SEQUENCE"):
		name := all.after(object+1, "IF", "NOT", "EXISTS")
		if all.at(name + 1).is(".") {
			name += 2
		}
		r.tables[all.at(name).name()] = true
		r.hasSequence = r.hasSequence || all.at(object).is("SEQUENCE")
	}
	return Statement{SQL: apply(text, slices.Concat(definers(all), r.qualifiers(all), r.collations(all))), Sets: first.is("SET")}, nil
}

func (r *Reader) choose(database token) error {
	name := database.name()
	if r.database = cmp.Or(r.database, name); name != r.database {
		return fault.Input("the dump has a second database, %s, after %s", name, r.database).Hint("a site has one database; dump that one alone")
	}
	return nil
}

// fitDatabase keeps, of a statement about a database, only the character set and the collation.
func (r *Reader) fitDatabase(all tokens, name int) (Statement, error) {
	if t := all.at(name); !t.is("DEFAULT", "CHARACTER", "CHARSET", "COLLATE") {
		if err := r.choose(t); err != nil {
			return Statement{}, err
		}
	}
	var options string
	for i, t := range all {
		switch value := all.at(all.after(i+1, "=")); {
		case t.is("SET", "CHARSET"):
			options += " CHARACTER SET " + string(value.text)
		case t.is("COLLATE"):
			options += " COLLATE " + cmp.Or(r.standIn(value.name()), string(value.text))
		}
	}
	if options == "" {
		return Statement{}, nil
	}
	return Statement{SQL: "ALTER DATABASE" + options}, nil
}

// isForReplica reports whether the statement tells a replica of the dumped server where to go on.
func isForReplica(all tokens) bool {
	variable := all.at(all.after(1, "@", "SESSION", "GLOBAL", "."))
	return all.at(0).is("SET") && variable.is("SQL_LOG_BIN", "GTID_PURGED", "GTID_SLAVE_POS") ||
		all.at(0).is("CHANGE") && all.at(1).is("MASTER", "REPLICATION")
}

// definers gives each view, trigger, routine and event to the account that creates it.
func definers(all tokens) (edits []edit) {
	for i, t := range all {
		if !t.is("DEFINER") || !all.at(i+1).is("=") || !all.at(i-1).is("CREATE", "ALTER", "REPLACE", "UNDEFINED", "MERGE", "TEMPTABLE") {
			continue
		}
		last := i + 2
		if all.at(last + 1).is("@") {
			last += 2
			for all.at(last + 1).is(".") { // a host without quotation marks
				last += 2
			}
		}
		if last < len(all) {
			edits = append(edits, edit{all[i+2].at, all[last].end(), "CURRENT_USER"})
		}
	}
	return edits
}

// qualifiers takes the dumped database's name from before those of its tables and routines.
func (r *Reader) qualifiers(all tokens) (edits []edit) {
	for i, t := range all {
		if !all.at(i+1).is(".") || all.at(i-1).is(".", "@") || !t.isName() || !all.at(i+2).isName() {
			continue
		}
		name := t.name()
		if name != r.database && name != r.origin {
			continue
		}
		// shop.id is a column where a table or an alias is called as the database is.
		if all.at(i+3).is(".", "(") || r.tables[all[i+2].name()] && !r.tables[name] ||
			all.at(i-1).is("FROM", "JOIN", "INTO", "TABLE", "TABLES", "EXISTS", "CALL", "VIEW", "TRIGGER", "EVENT", "SEQUENCE") ||
			all.at(i-1).is("UPDATE", "ON") && all.at(i+3).is("SET", "FOR") {
			edits = append(edits, edit{t.at, all[i+1].end(), " "})
		}
	}
	return edits
}
