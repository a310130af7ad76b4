package certs

import (
	"bytes"
	"crypto"
	"crypto/x509"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"lempctl/vhost"
)

// RFC 7919's group is as strong as a generated one of its size, and takes no time.
//
//go:embed ffdhe2048.pem
var ffdhe2048 []byte

// Set is all that one site needs for TLS. Its methods never change it.
type Set struct {
	key, backup crypto.Signer
	chain       []*x509.Certificate
	dhparam     []byte
}

// NewSet makes a key, a backup key and a self-signed certificate for at least one name.
func NewSet(keyType vhost.KeyType, names []string, now time.Time) (*Set, error) {
	key, err := newKey(keyType)
	if err != nil {
		return nil, err
	}
	backup, err := newKey(keyType)
	if err != nil {
		return nil, err
	}
	return (&Set{key: key, backup: backup, dhparam: ffdhe2048}).SelfSigned(names, now)
}

// SelfSigned returns a set with the same keys, and so the same pins, and a new certificate.
func (s *Set) SelfSigned(names []string, now time.Time) (*Set, error) {
	if len(names) == 0 {
		return nil, errors.New("a certificate needs a name")
	}
	certificate, err := selfSign(s.key, names, now)
	if err != nil {
		return nil, err
	}
	next := *s
	next.chain = []*x509.Certificate{certificate}
	return &next, nil
}

// Certificate returns the server's own certificate.
func (s *Set) Certificate() *x509.Certificate { return s.chain[0] }

// KeyType returns the type of the key in use.
func (s *Set) KeyType() vhost.KeyType { return typeOf(s.key) }

// IsSelfSigned reports whether the certificate is its own issuer.
func (s *Set) IsSelfSigned() bool {
	return bytes.Equal(s.Certificate().RawIssuer, s.Certificate().RawSubject)
}

// IsFor reports whether the certificate has exactly these names.
func (s *Set) IsFor(names []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(s.Certificate().DNSNames)))
}

// Pins returns the pins of the key in use and of the backup key, in that order.
func (s *Set) Pins() []string {
	// Both keys were made or parsed by crypto/x509, so it can write them.
	primary, _ := Pin(s.key.Public())
	backup, _ := Pin(s.backup.Public())
	return []string{primary, backup}
}

// File is one file of a set.
type File struct {
	Name    string
	Content []byte
}

// Files returns the set under Centmin Mod's file names, which begin with owner.
func (s *Set) Files(owner string) ([]File, error) {
	names, pins := s.Certificate().DNSNames, s.Pins()
	var chain []byte
	for _, certificate := range s.chain {
		chain = append(chain, encodePEM("CERTIFICATE", certificate.Raw)...)
	}
	all := []File{
		{owner + ".crt", chain},
		{"hpkp-info-primary-pin.txt", []byte(pins[0] + "\n")},
		{"hpkp-info-secondary-pin.txt", []byte(pins[1] + "\n")},
		{"dhparam.pem", s.dhparam},
	}
	for i, key := range []crypto.Signer{s.key, s.backup} {
		keyPEM, keyErr := encodeKey(key)
		csr, csrErr := request(key, names)
		if err := errors.Join(keyErr, csrErr); err != nil {
			return nil, err
		}
		base := owner + []string{"", "-backup"}[i]
		all = append(all, File{base + ".key", keyPEM}, File{base + ".csr", csr})
	}
	return all, nil
}

// ReadSet reads back what Files returned.
func ReadSet(dir fs.FS, owner string) (*Set, error) {
	key, keyErr := readFile(dir, owner+".key", decodeKey)
	backup, backupErr := readFile(dir, owner+"-backup.key", decodeKey)
	chain, chainErr := readFile(dir, owner+".crt", decodeChain)
	dhparam, dhErr := fs.ReadFile(dir, "dhparam.pem")
	for _, err := range []error{keyErr, backupErr, chainErr, dhErr} {
		if err != nil {
			return nil, err
		}
	}
	set := &Set{key: key, backup: backup, chain: chain, dhparam: dhparam}
	if pin, err := Pin(set.Certificate().PublicKey); err != nil || pin != set.Pins()[0] {
		return nil, fmt.Errorf("%s.crt is not the certificate of %s.key", owner, owner)
	}
	return set, nil
}

func readFile[T any](dir fs.FS, name string, decode func([]byte) (T, error)) (value T, err error) {
	text, err := fs.ReadFile(dir, name)
	if err != nil {
		return value, err
	}
	if value, err = decode(text); err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

func decodeChain(text []byte) ([]*x509.Certificate, error) {
	var chain []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		chain = append(chain, certificate)
	}
	if len(chain) == 0 {
		return nil, errors.New("it holds no certificate")
	}
	return chain, nil
}
