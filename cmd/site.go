package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"lempctl/internal/fault"
	"lempctl/internal/ftp"
	"lempctl/internal/host/textfile"
	"lempctl/internal/provision"
	"lempctl/internal/sites"
	"lempctl/vhost"
)

const passwordFileFlag = "ftp-password-file"

func domainFlag() cli.Flag {
	return valueFlag("domain", "DOMAIN", "another way to give the domain", "d")
}

func passwordFlag() cli.Flag {
	return valueFlag(passwordFileFlag, "FILE", "read the FTP password from a file, or - for standard input (default: generate one)")
}

func siteFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{domainFlag()}, settingFlags(vhost.SiteSettings()), []cli.Flag{passwordFlag()})
}

func siteCommands() []command {
	return []command{{
		name: "addsite", args: "[DOMAIN]", summary: "Add a site",
		about:    "With no domain, a terminal is asked for the domain, servers, certificate and FTP login.",
		examples: []string{"addsite", "addsite -d example.com -s y -u bob", "addsite docs.example.com --type static --https-only"},
		flags:    siteFlags(), changes: true, run: runAddsite,
	}, {
		name: "editsite", args: "[DOMAIN]", summary: "Change a site's settings",
		about: "Only the given flags change. --alias and --servers replace their lists; --hsts=no turns a switch off.",
		examples: []string{
			"editsite example.com --https-only --hsts", "editsite example.com --alias example.net,example.org", "editsite example.com --unset max-upload",
		},
		flags: append(siteFlags(), unsetFlag()), changes: true, run: runEditsite,
	}, {
		name: "delsite", args: "[DOMAIN]", summary: "Stop serving a site and revoke its logins",
		about:    "Its files, user and keys stay, and addsite brings it back.",
		examples: []string{"delsite example.com", "delsite example.com --purge --yes"},
		flags:    []cli.Flag{domainFlag(), toggleFlag("purge", "also delete its files, user, keys, logs and custom files")},
		changes:  true, run: runDelsite,
	}}
}

func (c *call) hasDomain() bool { return c.NArg() > 0 || c.IsSet("domain") }

// domain reads the domain from the first argument or from --domain.
func (c *call) domain() (vhost.Domain, error) {
	switch {
	case !c.hasDomain():
		return "", fault.Input("%s needs a domain", c.Command.Name).Hint("give it as an argument or with --domain")
	case !c.IsSet("domain"):
		return vhost.ParseDomain(c.Args().First())
	}
	domain, err := vhost.ParseDomain(c.String("domain"))
	if other, _ := vhost.ParseDomain(c.Args().First()); err == nil && c.NArg() > 0 && other != domain {
		return "", fault.Input("two domains are given, %s and %q", domain, c.Args().First()).Hint("give one")
	}
	return domain, err
}

// password returns "" unless a file is given.
func (c *call) password() (string, error) {
	if !c.IsSet(passwordFileFlag) {
		return "", nil
	}
	var text string
	var err error
	if path := c.String(passwordFileFlag); path == "-" {
		text, err = textfile.Decode(os.Stdin)
	} else {
		text, err = textfile.Read(path)
	}
	if err != nil {
		return "", fault.Input("--%s: %w", passwordFileFlag, err).Hint("give a text file that holds the password")
	}
	if text, err = ftp.ParsePassword(text); err != nil {
		return "", fmt.Errorf("--%s: %w", passwordFileFlag, err)
	}
	return text, nil
}

// siteRequest reports all that is wrong with the command line before the server is looked at.
func (c *call) siteRequest(needsDomain bool) (sites.Request, error) {
	r := sites.Request{Changes: givenSettings(c, vhost.SiteSettings())}
	var domainErr, passwordErr error
	if needsDomain {
		r.Domain, domainErr = c.domain()
	}
	if r.FTPPassword, passwordErr = c.password(); r.FTPPassword != "" && needsDomain && !c.IsSet("ftp-user") {
		passwordErr = fault.Input("--%s needs a login", passwordFileFlag).Hint("name one with --ftp-user")
	}
	return r, errors.Join(domainErr, vhost.CheckValues(vhost.SiteSettings(), r.Changes), passwordErr)
}

func runAddsite(c *call) (output, error) {
	asks := !c.hasDomain() && c.canPrompt()
	request, err := c.siteRequest(!asks)
	if err == nil && asks {
		request, err = c.askForSite(request)
	}
	if err == nil {
		_, err = request.New()
	}
	if err != nil {
		return output{}, err
	}
	return c.change(func(s *provision.Session) (output, error) {
		domain, err := sites.Add(c.ctx, s, request)
		if err != nil {
			return output{}, err
		}
		return c.siteChange(s, domain, "%s is ready.", "%s exists already; nothing changed.")
	})
}

func runEditsite(c *call) (output, error) {
	request, err := c.siteRequest(true)
	if err != nil {
		return output{}, err
	}
	if len(request.Changes.Set)+len(request.Changes.Unset) == 0 {
		return output{}, fault.Input("editsite needs a setting to change").Hint("see: lempctl help editsite")
	}
	return c.change(func(s *provision.Session) (output, error) {
		domain, err := sites.Edit(c.ctx, s, request)
		if err != nil {
			return output{}, err
		}
		return c.siteChange(s, domain, "%s is changed.", "%s has those settings already; nothing changed.")
	})
}

func runDelsite(c *call) (output, error) {
	typed, err := c.domain()
	if err != nil {
		return output{}, err
	}
	purge := c.Bool("purge")
	remove := func(s *provision.Session) (output, error) {
		domain, err := sites.Delete(c.ctx, s, typed, purge)
		done := fmt.Sprintf("%[1]s is no longer served. Its files and keys are kept; to delete them: lempctl delsite %[1]s --purge", domain)
		if purge {
			done = fmt.Sprintf("%s is deleted, with its files and keys.", domain)
		}
		report := reportOf(s)
		return output{
			json: struct {
				Domain vhost.Domain `json:"domain"`
				changeReport
			}{domain, report},
			text: report.text(done, fmt.Sprintf("There is no site %s; nothing changed.", domain)),
		}, err
	}
	if purge {
		question := fmt.Sprintf("Delete %s with its files, keys and logs for good?", typed.Site())
		if err := c.confirmIfChanging(provision.OpenInstalled, remove, question); err != nil {
			return output{}, err
		}
	}
	return c.change(remove)
}
