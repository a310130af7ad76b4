package state

import (
	"bytes"
	"testing"

	"lempctl/vhost"
)

func TestAnExtractHasNothingOfAnotherSite(t *testing.T) {
	whole := New()
	for domain, word := range map[vhost.Domain]string{"a.example": "mine", "a.example.test": "theirs"} {
		site := Site{Site: vhost.NewSite(domain), Passwords: map[string]Login{"ann": {Password: word + "-auth"}}}
		site.FTPUsers = []string{word}
		whole.Sites, whole.Logins[word] = append(whole.Sites, site), Login{Password: word + "-ftp"}
		whole.Custom[vhost.CustomNginx.Path(domain)] = word + "-custom"
		whole.Issuers[string(domain)] = Issuer{ACME: vhost.NewACME(), DNS: map[string]string{"TOKEN": word + "-dns"}}
	}
	whole.Custom[vhost.CustomPHP.Path("")] = "servers-custom"
	files, err := whole.Extract(*whole.Site("a.example"), Passwords{Database: "mine-database"}).Files()
	var text []byte
	for _, file := range files {
		text = append(text, file.Content...)
	}
	if err != nil || bytes.Contains(text, []byte("theirs")) {
		t.Errorf("%v in:\n%s", err, text)
	}
	for _, word := range []string{"mine-auth", "mine-ftp", "mine-custom", "mine-dns", "mine-database", "servers-custom"} {
		if !bytes.Contains(text, []byte(word)) {
			t.Errorf("%s is missing", word)
		}
	}
}
