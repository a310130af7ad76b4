// Package certs makes and reads keys, certificate requests, certificates and pins.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"

	"lempctl/vhost"
)

func newKey(keyType vhost.KeyType) (crypto.Signer, error) {
	switch keyType {
	case vhost.P256:
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case vhost.P384:
		return ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	case vhost.RSA2048:
		return rsa.GenerateKey(rand.Reader, 2048)
	case vhost.RSA3072:
		return rsa.GenerateKey(rand.Reader, 3072)
	case vhost.RSA4096:
		return rsa.GenerateKey(rand.Reader, 4096)
	}
	return nil, fmt.Errorf("unknown key type %q", keyType)
}

func typeOf(key crypto.Signer) vhost.KeyType {
	switch public := key.Public().(type) {
	case *ecdsa.PublicKey:
		return vhost.KeyType(fmt.Sprint("p", public.Params().BitSize))
	case *rsa.PublicKey:
		return vhost.KeyType(fmt.Sprint("rsa", public.N.BitLen()))
	}
	return ""
}

// Pin returns RFC 7469's pin of a public key: the base64 SHA-256 of its SubjectPublicKeyInfo.
func Pin(public crypto.PublicKey) (string, error) {
	info, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(info)
	return base64.StdEncoding.EncodeToString(sum[:]), nil
}

func encodeKey(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return encodePEM("PRIVATE KEY", der), err
}

func decodeKey(text []byte) (crypto.Signer, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it holds no key")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("a %T cannot sign", key)
	}
	return signer, nil
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
