package vhost

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"lempctl/internal/fault"
)

const maxCommandBytes = 4000

// parseCommand checks a command for the site's shell. It reaches no file but its own script.
func parseCommand(text string) (string, error) {
	if len(text) > maxCommandBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", fault.Input("a command is one line of UTF-8, of up to %d bytes", maxCommandBytes).Hint("put a longer one in a script, and name that")
	}
	return text, nil
}

var cronShorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

var cronLine = regexp.MustCompile(`^(@\S+|(?:\S+[ \t]+){4}\S+)[ \t]+(\S.*)$`)

// cronJob is one line of a crontab.
type cronJob struct {
	schedule, command string
	calendars         []string // as systemd's OnCalendar= takes them
}

func parseCronLine(text string) (string, error) {
	job, err := readCronLine(text)
	return job.schedule + " " + job.command, err
}

func readCronLine(text string) (job cronJob, err error) {
	const example = `write it like "*/5 * * * * php task.php" or "@daily php task.php"`
	if _, err := parseCommand(text); err != nil {
		return job, err
	}
	parts := cronLine.FindStringSubmatch(text)
	if parts == nil {
		return job, fault.Input("%q is not five fields and a command", text).Hint(example)
	}
	job.schedule, job.command = strings.Join(strings.Fields(strings.ToLower(parts[1])), " "), parts[2]
	fields, known := cronShorthands[job.schedule]
	switch {
	case job.schedule == "@reboot":
		return job, fault.Input("@reboot is not a schedule").Hint("use --worker for a command that runs from boot on")
	case !known && job.schedule[0] == '@':
		return job, fault.Input("there is no schedule %q", job.schedule).Hint(example)
	case strings.HasPrefix(job.command, "* "):
		return job, fault.Input("%q has more than five fields before its command", text).Hint("leave out seconds and years")
	case !known:
		fields = job.schedule
	}
	job.calendars, err = calendars(strings.Fields(fields))
	return job, err
}

type cronField struct {
	name        string
	first, last int
	names       []string // from first on
}

var (
	weekdays   = strings.Fields("sun mon tue wed thu fri sat")
	cronFields = []cronField{
		{"minute", 0, 59, nil}, {"hour", 0, 23, nil}, {"day of the month", 1, 31, nil},
		{"month", 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
		{"day of the week", 0, 7, weekdays},
	}
	longestMonths = []int{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
)

func calendars(fields []string) ([]string, error) {
	values, spelt := make([][]int, len(fields)), make([]string, len(fields))
	for i, field := range cronFields {
		var err error
		if values[i], err = field.values(fields[i]); err != nil {
			return nil, err
		}
		spelt[i] = field.spell(values[i])
	}
	var days []string
	for day, name := range weekdays {
		if slices.Contains(values[4], day) || slices.Contains(values[4], day+7) {
			days = append(days, strings.ToUpper(name[:1])+name[1:])
		}
	}
	onDays := strings.Join(days, ",") + " "
	if len(days) == len(weekdays) {
		onDays = ""
	}
	date := func(day string) string { return fmt.Sprintf("*-%s-%s %s:%s:00", spelt[3], day, spelt[1], spelt[0]) }
	// Where neither kind of day begins with a star, cron runs on both. systemd wants both to hold.
	if fields[2][0] != '*' && fields[4][0] != '*' {
		return []string{date(spelt[2]), onDays + date("*")}, nil
	}
	if !slices.ContainsFunc(values[3], func(month int) bool { return values[2][0] <= longestMonths[month-1] }) {
		return nil, fault.Input("the schedule %q never comes", strings.Join(fields, " ")).Hint("choose a day that its month has")
	}
	return []string{onDays + date(spelt[2])}, nil
}

// values returns what a field stands for, in order.
func (f cronField) values(text string) ([]int, error) {
	var values []int
	for item := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		from, to, ranged := strings.Cut(span, "-")
		first, last, step := f.number(from), f.number(to), 1
		switch {
		case span == "*":
			first, last = f.first, f.last
		case !ranged && stepped:
			last = f.last
		case !ranged:
			last = first
		case to == "sun" && first > 0:
			last = f.number("7")
		}
		if stepped {
			step, _ = strconv.Atoi(stepText)
		}
		if first < f.first || last > f.last || first > last || step < 1 || step > f.last+1 {
			return nil, fault.Input("%q is not a %s", item, f.name).Hint("use *, a number from %d to %d, a range, a list or a step", f.first, f.last)
		}
		for value := first; value <= last; value += step {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), nil
}

// number returns -1 for what is neither a number nor a name.
func (f cronField) number(text string) int {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.first + i
	}
	if n, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(n)
	}
	return -1
}

func (f cronField) spell(values []int) string {
	if len(values) == f.last-f.first+1 {
		return "*"
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprintf("%02d", value)
	}
	return strings.Join(texts, ",")
}
