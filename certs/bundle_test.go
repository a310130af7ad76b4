package certs

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"lempctl/vhost"
)

func TestPEMIsReadHoweverItWasPasted(t *testing.T) {
	set := must(NewSet(vhost.P256, []string{"a.example"}, now))
	clean := string(encodePEM("CERTIFICATE", set.Certificate().Raw))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), 0)
	}
	for name, text := range map[string]string{
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":         string(wide),
		"quoted in mail": "Voil\xe0:\n> " + strings.ReplaceAll(clean, "\n", "\n> "),
		"on one line":    strings.ReplaceAll(clean, "\n", " "),
		"inside JSON":    `{"crt": "` + strings.ReplaceAll(clean, "\n", `\n`) + `"}`,
		"with a request": string(must(request(set.key, []string{"a.example"}))) + clean,
		"bare base64":    base64.StdEncoding.EncodeToString(set.Certificate().Raw),
		"DER":            string(set.Certificate().Raw),
	} {
		var bundle Bundle
		if err := bundle.Add([]byte(text)); err != nil || bundle.PEM() != clean {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzBundle(f *testing.F) {
	for _, file := range must(must(NewSet(vhost.P256, []string{"a.example"}, now)).Files("a")) {
		f.Add(file.Content)
	}
	f.Add([]byte{})
	f.Add([]byte{0x30, 0x80, 0x30, 0x84})
	f.Add([]byte("-----BEGIN A-----\nDEK-Info: AES-128-CBC,00\n\nAAAA\n-----END A-----"))
	f.Fuzz(func(t *testing.T, content []byte) {
		bundle := Bundle{Password: "x"}
		if err := bundle.Add(content); err == nil && len(bundle.keys)+len(bundle.certificates) == 0 {
			t.Error("nothing was found, and there is no error")
		}
	})
}

func TestAChallengeStaysInItsFolder(t *testing.T) {
	dir := t.TempDir()
	folder := challengeFolder(filepath.Join(dir, "challenges"))
	if err := folder.Present("a.example", "../outside", "answer"); err == nil || len(must(os.ReadDir(dir))) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestAProviderSeesOnlyTheStoredCredentials(t *testing.T) {
	t.Setenv("CF_API_KEY", "ambient")
	err := DNS{vhost.Cloudflare, map[string]string{"CF_DNS_API_TOKEN": "stored"}}.withEnvironment(func() error {
		if got := os.Getenv("CF_API_KEY") + "," + os.Getenv("CF_DNS_API_TOKEN"); got != ",stored" {
			t.Errorf("during: %s", got)
		}
		return nil
	})
	if got := os.Getenv("CF_API_KEY") + "," + os.Getenv("CF_DNS_API_TOKEN"); got != "ambient," || err != nil {
		t.Errorf("after: %s, %v", got, err)
	}
}

// These providers contact nobody when they are opened. The others look up an address or a role.
func TestTheVariablesThatAreAskedForAreThoseThatLegoNeeds(t *testing.T) {
	for _, name := range []vhost.DNSProvider{vhost.Cloudflare, vhost.DigitalOcean, vhost.Vultr, vhost.RFC2136, vhost.ExecProvider} {
		for _, need := range append(dnsProviders[name].needs, "UNRELATED") {
			dns := DNS{name, map[string]string{}}
			for variable := range strings.SplitSeq(need, " and ") {
				dns.Credentials[variable] = "127.0.0.1"
			}
			legoErr := dns.withEnvironment(func() error {
				_, err := dnsProviders[name].open()
				return err
			})
			if enough := need != "UNRELATED"; (dns.Check() == nil) != enough || (legoErr == nil) != enough {
				t.Errorf("%s with %s: we say %v, and lego %v", name, need, dns.Check(), legoErr)
			}
		}
	}
}
