package state

import (
	"cmp"

	"lempctl/vhost"
)

// ServerIssuer is the key of the server's own entry among the Issuers. No domain is a single word.
const ServerIssuer = "server"

// Issuer is what is kept so that a certificate can be renewed with nobody watching.
type Issuer struct {
	vhost.ACME
	// Roots and EABKey belong to Directory.
	Roots, EABKey string
	// DNS holds a site's credentials for its DNS provider.
	DNS map[string]string
}

// OwnIssuer returns what was given for the owner itself.
func (s State) OwnIssuer(owner string) Issuer {
	if issuer, ok := s.Issuers[owner]; ok {
		return issuer
	}
	return Issuer{ACME: vhost.NewACME()}
}

// IssuerFor returns the owner's entry with the server's as its defaults.
func (s State) IssuerFor(owner string) Issuer {
	own, server := s.OwnIssuer(owner), s.OwnIssuer(ServerIssuer)
	own.Email, own.Check = cmp.Or(own.Email, server.Email), own.Check && server.Check
	// An agreement, a binding and roots are good for one CA only.
	if own.Directory == "" || own.Directory == server.Directory {
		own.Directory, own.Roots, own.AgreeTOS = server.Directory, cmp.Or(own.Roots, server.Roots), own.AgreeTOS || server.AgreeTOS
		if own.EABKeyID == "" {
			own.EABKeyID, own.EABKey = server.EABKeyID, server.EABKey
		}
	}
	return own
}

// FTPMode says where the certificate of the server's own name comes from.
func (s State) FTPMode() vhost.SSLMode {
	if s.Server.Hostname != "" && s.OwnIssuer(ServerIssuer).AgreeTOS {
		return vhost.SSLLetsEncrypt
	}
	return vhost.SSLSelfSigned
}

type storedIssuer struct {
	Settings storedSettings          `yaml:"settings"`
	Roots    verbatimText            `yaml:"roots,omitempty"`
	EABKey   verbatimText            `yaml:"eab-key,omitempty"`
	DNS      map[string]verbatimText `yaml:"dns,omitempty"`
}

func (i Issuer) stored() storedIssuer {
	return storedIssuer{Settings(vhost.ACMESettings(), i.ACME), verbatimText(i.Roots), verbatimText(i.EABKey), convertTexts[verbatimText](i.DNS)}
}

func (i storedIssuer) issuer() (Issuer, error) {
	settings, err := vhost.NewACME().With(i.Settings.changes())
	return Issuer{settings, string(i.Roots), string(i.EABKey), convertTexts[string](i.DNS)}, err
}

func convertTexts[To, From ~string](texts map[string]From) map[string]To {
	if texts == nil {
		return nil
	}
	converted := make(map[string]To, len(texts))
	for key, text := range texts {
		converted[key] = To(text)
	}
	return converted
}
