package access

import (
	"fmt"
	"log/slog"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// The limits on names and secrets.
const (
	MaxNameBytes        = 256
	MinPasswordBytes    = 12
	MinAdminTokenBytes  = 16
	MinJWTSecretBytes   = 32 // RFC 7518, section 3.2
	DefaultFailedLogins = 20
)

// Config says which credentials are accepted. The zero value is local mode, and
// only Everyone, FailedLogins, OnLogin and Logger can be set without ending it.
type Config struct {
	AdminToken string
	JWT        JWTConfig

	// Certificates, if set, admits clients by a verified certificate, and is
	// what they get unless a key bears their name.
	Certificates *Grants
	// Anonymous, if set, admits clients that present nothing.
	Anonymous *Grants
	// Everyone is added to each identity, so its deny rules bind admins too.
	Everyone Grants

	// FailedLogins is how many wrong guesses an address may make per minute.
	FailedLogins int
	// OnLogin, if set, is told the address of each client that is let in. It must not block.
	OnLogin func(remoteAddr string)
	// Logger gets an audit line for each refused login.
	Logger *slog.Logger
}

// Check reports the first setting that is not valid.
func (c Config) Check() error {
	if c.AdminToken != "" {
		if err := CheckAdminToken(c.AdminToken); err != nil {
			return err
		}
	}
	for _, grants := range []*Grants{c.Certificates, c.Anonymous, &c.Everyone} {
		if grants == nil {
			continue
		}
		if err := grants.Check(); err != nil {
			return err
		}
	}
	return c.JWT.check()
}

// Local reports whether c leaves a hub that has no keys in local mode.
func (c Config) Local() bool {
	return !c.admitsAdmin() && c.Certificates == nil && c.Anonymous == nil
}

// admitsAdmin reports whether an admin can get in without a stored key.
func (c Config) admitsAdmin() bool { return c.AdminToken != "" || c.JWT.enabled() }

// CheckAdminToken reports why token is not fit to guard a hub.
func CheckAdminToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return code.BadRequest.Errorf("the admin token holds a space or a character outside ASCII, which an HTTP header cannot carry")
	}
	return checkSecret("admin token", token, MinAdminTokenBytes)
}

func checkSecret(what, secret string, minBytes int) error {
	if len(secret) < minBytes {
		return code.BadRequest.Errorf("the %s is %d bytes long and needs at least %d; `openssl rand -hex 32` makes a good one", what, len(secret), minBytes)
	}
	return nil
}

func checkName(name string) error {
	switch {
	case name == "" || len(name) > MaxNameBytes:
		return fmt.Errorf("must be 1 to %d bytes long", MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("must be UTF-8 with no control characters, unlike %q", name)
	}
	return nil
}
