package certs

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"
)

const (
	// Apple's devices refuse a server's certificate that lasts over 825 days.
	selfSignedLifetime = 820 * 24 * time.Hour
	// A client whose clock is behind still accepts a new certificate.
	clockSlack = time.Hour
)

// subject has a common name only where it fits X.509's 64 characters. Clients read the SAN.
func subject(names []string) pkix.Name {
	if len(names[0]) > 64 {
		return pkix.Name{Organization: []string{names[0][:64]}}
	}
	return pkix.Name{CommonName: names[0]}
}

func selfSign(key crypto.Signer, names []string, now time.Time) (*x509.Certificate, error) {
	template := &x509.Certificate{
		Subject:               subject(names),
		DNSNames:              names,
		NotBefore:             now.Add(-clockSlack),
		NotAfter:              now.Add(selfSignedLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if _, ok := key.(*rsa.PrivateKey); ok {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func request(key crypto.Signer, names []string) ([]byte, error) {
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject(names), DNSNames: names}, key)
	return encodePEM("CERTIFICATE REQUEST", der), err
}
