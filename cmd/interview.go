package cmd

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"lempctl/internal/fault"
	"lempctl/internal/progress"
	"lempctl/internal/provision"
	"lempctl/internal/sites"
	"lempctl/internal/state"
	"lempctl/vhost"
)

// siteQuestions follow the domain. A flag that was given answers its question.
var siteQuestions = []struct{ key, question, fallback string }{
	{"servers", "Servers (nginx, caddy or both)", "both"},
	{"ssl", "Certificate (self-signed or none)", string(vhost.SSLSelfSigned)},
	{"ftp-user", "FTP login (Enter for none)", ""},
}

// askForSite completes the request at the terminal, and prints the command that needs no questions.
func (c *call) askForSite(request sites.Request) (sites.Request, error) {
	var live state.State
	if _, err := c.read(func(s *provision.Session) (output, error) { live = s.Desired; return output{}, nil }); err != nil {
		return request, err
	}
	err := c.prompting(func(p prompter) (err error) {
		request, err = interview(p, live, request)
		return err
	})
	if err == nil {
		words := equivalentCommand(request)
		if c.IsSet(passwordFileFlag) {
			words = append(words, "--"+passwordFileFlag, shellWord(c.String(passwordFileFlag)))
		}
		fmt.Fprint(os.Stderr, progress.Printable("\nThe same without questions:\n  "+strings.Join(words, " ")+"\n\n"))
	}
	return request, err
}

func interview(p prompter, live state.State, request sites.Request) (sites.Request, error) {
	// What no answer can mend is an error at once.
	example := request
	example.Domain = "example.invalid"
	if err := sites.CheckNew(live, example); err != nil {
		return request, err
	}
	err := p.ask("Domain", "", func(answer string) (err error) {
		if request.Domain, err = vhost.ParseDomain(answer); err != nil {
			return err
		}
		return sites.CheckNew(live, request)
	})
	for _, q := range siteQuestions {
		if _, given := request.Changes.Set[q.key]; given || err != nil {
			continue
		}
		err = p.ask(q.question, q.fallback, func(answer string) error {
			if q.key == "ftp-user" && answer == "" && request.FTPPassword != "" {
				return fault.Input("--%s needs a login", passwordFileFlag).Hint("name one")
			}
			answered := request
			answered.Changes.Set = maps.Clone(request.Changes.Set)
			if answer != "" {
				answered.Changes.Set[q.key] = []string{answer}
			}
			if err := sites.CheckNew(live, answered); err != nil {
				return err
			}
			request = answered
			return nil
		})
	}
	return request, err
}

func equivalentCommand(request sites.Request) []string {
	site, _ := request.New() // the interview has checked it
	words := []string{"lempctl", "addsite", string(site.Domain)}
	for _, setting := range vhost.SiteSettings() {
		value := strings.Join(setting.Values(site), ",")
		_, given := request.Changes.Set[setting.Key]
		if !given && slices.Equal(setting.Values(site), setting.Values(vhost.NewSite(site.Domain))) {
			continue
		}
		switch {
		case setting.Kind != vhost.Switch:
			words = append(words, "--"+setting.Key, shellWord(value))
		case value == "true":
			words = append(words, "--"+setting.Key)
		default:
			words = append(words, "--no-"+setting.Key)
		}
	}
	return words
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
