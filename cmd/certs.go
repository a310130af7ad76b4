package cmd

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"lempctl/internal/fault"
	"lempctl/internal/provision"
	"lempctl/internal/state"
	"lempctl/vhost"
)

func certsCommand() command {
	return command{
		name: "certs", summary: "Show certificates and pins",
		examples: []string{"certs", "certs pins example.com"},
		sub: []command{{
			name: "list", args: "[DOMAIN]", summary: "List the certificates and when they expire",
			examples: []string{"certs", "certs list example.com --json"}, flags: []cli.Flag{domainFlag()}, run: runCertsList,
		}, {
			name: "pins", args: "[DOMAIN]", summary: "Show a site's primary and backup pins",
			examples: []string{"certs pins example.com"}, flags: []cli.Flag{domainFlag()}, run: runCertsPins,
		}},
	}
}

func runCertsList(c *call) (output, error) {
	type entry struct {
		Domain vhost.Domain `json:"domain"`
		certificateInfo
	}
	return c.readSites(func(s *provision.Session, all []state.Site) (output, error) {
		entries := []entry{}
		var rows []string
		for _, site := range all {
			info, err := describeCertificate(s, site)
			if err != nil {
				c.report.Warn("%v", err)
			}
			if info != nil {
				entries = append(entries, entry{site.Domain, *info})
				rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", site.Domain, info.Issuer, info.KeyType, info.expiry(), strings.Join(info.Names, " ")))
			}
		}
		return output{
			json: map[string]any{"certificates": entries},
			text: listing("DOMAIN\tISSUER\tKEY\tEXPIRES\tNAMES", rows, "There are no certificates."),
		}, nil
	})
}

func runCertsPins(c *call) (output, error) {
	return c.readSite(func(s *provision.Session, site state.Site) (output, error) {
		if !site.HasTLS() {
			return output{}, fault.Input("%s has no certificate", site.Domain).Hint("run: lempctl editsite %s --ssl self-signed", site.Domain)
		}
		set, err := s.Keys(site.Keys())
		if err != nil {
			return output{}, err
		}
		pins := set.Pins()
		header, curl := vhost.HPKPHeader(pins), "sha256//"+strings.Join(pins, ";sha256//")
		return output{
			json: map[string]any{"domain": site.Domain, "pins": pins, "header": header, "curl": curl},
			text: table("Primary\t"+pins[0], "Backup\t"+pins[1], "Header\tPublic-Key-Pins: "+header, "curl\t--pinnedpubkey '"+curl+"'"),
		}, nil
	})
}
