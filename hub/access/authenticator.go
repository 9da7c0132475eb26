package access

import (
	"context"
	"crypto/x509"
)

// KeyKind is the kind of the hub's records that hold keys.
const KeyKind = "key"

// Records is where stored keys are kept. The hub satisfies it.
type Records interface {
	Record(kind, name string) ([]byte, bool)
}

// Credentials are what a client presents.
type Credentials struct {
	Token              string
	Username, Password string
	Certificate        *x509.Certificate // verified by the TLS handshake
	RemoteAddr         string
}

// Config says which credentials are accepted. The zero value is local mode.
type Config struct{}

// An Authenticator turns credentials into identities. It is safe for concurrent use.
type Authenticator struct{}

// NewAuthenticator returns an authenticator whose background work ends with ctx.
func NewAuthenticator(context.Context, Config, Records) (*Authenticator, error) {
	return &Authenticator{}, nil
}

// LocalMode reports whether the hub has no credentials, and trusts the programs on its machine.
func (a *Authenticator) LocalMode() bool { return true }

// Authenticate returns the identity that c proves.
func (a *Authenticator) Authenticate(context.Context, Credentials) (*Identity, error) {
	return Local(), nil
}
