package certs

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"lempctl/vhost"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asDir(set *Set) fstest.MapFS {
	dir := fstest.MapFS{}
	for _, file := range must(set.Files("a.example")) {
		dir[file.Name] = &fstest.MapFile{Data: file.Content}
	}
	return dir
}

func TestASetIsReadBackWhole(t *testing.T) {
	for _, keyType := range []vhost.KeyType{vhost.P256, vhost.P384, vhost.RSA2048} {
		made := must(NewSet(keyType, []string{"a.example", "www.a.example"}, now))
		read := must(ReadSet(asDir(made), "a.example"))
		sum := sha256.Sum256(read.Certificate().RawSubjectPublicKeyInfo)
		pins := read.Pins()
		if read.KeyType() != keyType || !slices.Equal(pins, made.Pins()) || pins[0] != base64.StdEncoding.EncodeToString(sum[:]) || pins[0] == pins[1] {
			t.Errorf("%s: got %s with pins %v, made with %v", keyType, read.KeyType(), pins, made.Pins())
		}
		if !read.IsSelfSigned() || !read.IsFor([]string{"www.a.example", "a.example"}) || read.IsFor([]string{"a.example"}) {
			t.Errorf("%s: the certificate is for %v", keyType, read.Certificate().DNSNames)
		}
	}
}

func TestTheCertificateMeetsApplesRules(t *testing.T) {
	for _, name := range []string{"a.example", strings.Repeat("a", 60) + ".long.example"} {
		leaf := must(NewSet(vhost.P256, []string{name}, now)).Certificate()
		roots := x509.NewCertPool()
		roots.AddCert(leaf)
		if _, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, CurrentTime: now.Add(-time.Minute)}); err != nil {
			t.Error(err)
		}
		if leaf.NotAfter.Sub(leaf.NotBefore) > 825*24*time.Hour || leaf.IsCA || len(leaf.Subject.CommonName) > 64 ||
			!slices.Equal(leaf.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}) {
			t.Errorf("unacceptable: %+v", leaf)
		}
	}
}

func TestOtherNamesKeepThePins(t *testing.T) {
	first := must(NewSet(vhost.P256, []string{"a.example"}, now))
	second := must(first.SelfSigned([]string{"b.example"}, now))
	if !slices.Equal(first.Pins(), second.Pins()) || !first.IsFor([]string{"a.example"}) || !second.IsFor([]string{"b.example"}) {
		t.Error("the pins or the first set changed")
	}
}

func TestADamagedSetIsRefusedByFile(t *testing.T) {
	other := asDir(must(NewSet(vhost.P256, []string{"a.example"}, now)))
	for name, content := range map[string][]byte{"a.example.key": other["a.example.key"].Data, "a.example.crt": nil, "a.example-backup.key": []byte("x")} {
		dir := asDir(must(NewSet(vhost.P256, []string{"a.example"}, now)))
		dir[name].Data = content
		if _, err := ReadSet(dir, "a.example"); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASetRemembersWhatWasOrdered(t *testing.T) {
	issued := must(NewSet(vhost.P256, []string{"a.example", "added.by.the.ca.example"}, now)).MeantFor([]string{"a.example"})
	issued.origin = Origin{Mode: vhost.SSLLetsEncrypt, Directory: "https://ca.example/"}
	if read := must(ReadSet(asDir(issued), "a.example")); !read.IsFor([]string{"a.example"}) || read.Digest() != issued.Digest() {
		t.Errorf("got %v from %v", read.names, read.origin)
	}
}

// The fixture is what servers have on their disks, with keys made for this test. It is never edited.
func TestAStoredSetOpensWhole(t *testing.T) {
	const dir = "testdata/key-set"
	set := must(ReadSet(os.DirFS(dir), "a.example"))
	if set.Origin() != (Origin{vhost.SSLLetsEncrypt, "https://ca.example/"}) || !set.IsFor([]string{"a.example"}) {
		t.Errorf("got %v from %v", set.names, set.origin)
	}
	for i, name := range []string{"primary", "secondary"} {
		if stored := strings.TrimSpace(string(must(os.ReadFile(dir + "/hpkp-info-" + name + "-pin.txt")))); set.Pins()[i] != stored {
			t.Errorf("the %s pin is %s, and was %s", name, set.Pins()[i], stored)
		}
	}
}
