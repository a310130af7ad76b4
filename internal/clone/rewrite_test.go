package clone

import (
	"fmt"
	"strings"
	"testing"

	"lempctl/vhost"
)

func site(t *testing.T, domain vhost.Domain, settings ...string) vhost.Site {
	t.Helper()
	made, err := vhost.NewSite(domain).With(changes(settings...))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func changes(settings ...string) vhost.Changes {
	c := vhost.Changes{Set: map[string][]string{}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		c.Set[key] = []string{value}
	}
	return c
}

func testRewriter(t *testing.T) rewriter {
	t.Helper()
	from := site(t, "a.example", "alias=bücher.example")
	return newRewriter(vhost.NewServer(), from, "staging.a.example").withURLs(from, "staging.a.example")
}

func TestWhatNamesTheOriginalIsRewritten(t *testing.T) {
	r := testRewriter(t)
	for _, form := range []string{
		"https://%s", "See http://%s.", `<a href="//%s:448/x">`, `{"u":"https:\/\/%s\/x"}`, `https:\\\/\\\/%s\\\/`, "?to=https%%3A%%2F%%2f%s%%2F", "//%[1]s//%[1]s",
	} {
		for _, name := range []string{"a.example", "WWW.A.example", "bücher.example", "xn--bcher-kva.example"} {
			if got, want := r.text(fmt.Appendf(nil, form, name)), fmt.Sprintf(form, "staging.a.example"); string(got) != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	for before, want := range map[string]string{
		"/home/nginx/domains/a.example/public":                     "/home/nginx/domains/staging.a.example/public",
		`"\/home\/nginx\/domains\/a.example"`:                      `"\/home\/nginx\/domains\/staging.a.example"`,
		vhost.Site{Domain: "a.example"}.ObjectCacheSocket() + "\n": vhost.Site{Domain: "staging.a.example"}.ObjectCacheSocket() + "\n",
	} {
		if got := r.text([]byte(before)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatOnlyLooksLikeItStays(t *testing.T) {
	r := testRewriter(t)
	for _, text := range []string{
		"a.example", "me@a.example", "https://a.example.test", "https://a.examples", "https://a.example-x", "https://cdn.a.example", "https://b.example/a.example",
		"ftp://a.example@b.example", "/home/nginx/domains/a.example.test/public", `s:1:"broken";`, "//", "",
	} {
		if got := r.text([]byte(text)); string(got) != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestSerializedLengthsStayTrue(t *testing.T) {
	str := func(text string) string { return fmt.Sprintf(`s:%d:"%s";`, len(text), text) }
	for _, form := range []func(url string) string{
		str,
		func(url string) string { return "a:2:{" + str(url) + "i:1;i:0;" + str(`é";s:1:"`+url+" "+url) + "}" },
		func(url string) string {
			return `O:7:"Unknown":1:{` + str("\x00*\x00a") + str("a:1:{i:0;"+str(str(url))+"}") + "}"
		},
		func(url string) string {
			own := "x:i:0;a:1:{i:0;" + str(url) + "};m:a:0:{}"
			return fmt.Sprintf(`C:11:"ArrayObject":%d:{%s}`, len(own), own)
		},
		func(url string) string { return "cart|" + str(`{"u":"`+strings.ReplaceAll(url, "/", `\/`)+`"}`) },
		func(url string) string { return `a:2:{i:0;s:9999999999:"` + url + `";i:1;` + str(url) + "}" },
	} {
		if got, want := testRewriter(t).text([]byte(form("https://a.example/"))), form("https://staging.a.example/"); string(got) != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestLengthsThatWereCountedInLatin1StayTrue(t *testing.T) {
	str := func(text string) string { return fmt.Sprintf(`s:%d:"%s";`, len([]rune(text)), text) }
	form := func(url string) string { return "a:1:{" + str("cafÃ©") + str("Ã© "+str("â‚¬ "+url)) + "}" }
	if got, want := testRewriter(t).text([]byte(form("https://a.example/"))), form("https://staging.a.example/"); string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
