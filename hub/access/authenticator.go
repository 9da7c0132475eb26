package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// adminName is the name of whoever holds the admin token.
const adminName = "admin"

var (
	errNoCredential = code.Unauthorized.Errorf("this hub needs a credential: send a token or key as `Authorization: Bearer`, or as the MQTT password")
	// One text for all, so that it does not tell which names exist.
	errWrong = code.Unauthorized.Errorf("the token, key or password is wrong, or was revoked")
)

// Credentials are what a client presents. A token or password outweighs a certificate.
type Credentials struct {
	Token              string
	Username, Password string            // Password may also be a token, under any Username
	Certificate        *x509.Certificate // already verified by the TLS handshake
	RemoteAddr         string
}

// An Authenticator turns credentials into identities. It is safe for concurrent use.
type Authenticator struct {
	config    Config
	records   Records
	jwt       *jwtVerifier
	adminHash [sha256.Size]byte
	failures  *failures
	local     *Identity

	// guarded stays true once it is, so that deleting keys cannot throw open a
	// hub that is listening to the world.
	guarded atomic.Bool
}

// NewAuthenticator returns an authenticator that refreshes its JWKS until ctx
// ends. With nil records there are no stored keys.
func NewAuthenticator(ctx context.Context, config Config, records Records) (*Authenticator, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if records == nil {
		records = noRecords{}
	}
	verifier, err := newJWTVerifier(ctx, config.JWT, config.Logger)
	if err != nil {
		return nil, err
	}
	a := &Authenticator{
		config:    config,
		records:   records,
		jwt:       verifier,
		adminHash: sha256.Sum256([]byte(config.AdminToken)),
		failures:  newFailures(cmp.Or(config.FailedLogins, DefaultFailedLogins)),
	}
	a.local = a.complete(Local())
	a.guarded.Store(!config.Local() || a.hasKeys())
	return a, nil
}

// LocalMode reports whether the hub has no credentials, and so trusts the
// programs on its machine. The first stored key ends that.
func (a *Authenticator) LocalMode() bool {
	if !a.guarded.Load() && a.hasKeys() {
		a.guarded.Store(true)
	}
	return !a.guarded.Load()
}

// Authenticate returns the identity that c proves. It refuses with
// [code.Unauthorized], or [code.LimitReached] after too many wrong guesses, or
// [code.Unavailable] if the identity provider's keys are needed and cannot be had.
func (a *Authenticator) Authenticate(ctx context.Context, c Credentials) (*Identity, error) {
	id, err := a.identify(ctx, c)
	if err == nil && a.config.OnLogin != nil {
		a.config.OnLogin(c.RemoteAddr)
	}
	return id, err
}

func (a *Authenticator) identify(ctx context.Context, c Credentials) (*Identity, error) {
	if id, vouched := ctx.Value(vouchedKey{}).(*Identity); vouched {
		return id, nil
	}
	if a.LocalMode() {
		return a.local, nil
	}
	try := a.attempt(ctx, c)
	if try.guessable && a.failures.exhausted(c.RemoteAddr, try.target) {
		return nil, a.failures.refusal()
	}
	id, err := try.verify()
	if err == nil && !id.Expires.IsZero() && !time.Now().Before(id.Expires) {
		err = expired(id.Expires)
	}
	if err != nil {
		return nil, a.refuse(c, try, err)
	}
	return a.complete(id), nil
}

// An attempt is the one way in which a client's credentials will be tried.
type attempt struct {
	method string
	verify func() (*Identity, error)

	// Failures are counted by address and target, so that behind a proxy one
	// device with an old password does not lock out the rest.
	target string
	// guessable marks secrets that a person chose. Past the limit even the right
	// one is refused, or guessing could go on. Nobody can lock out the other kinds.
	guessable bool
}

func (a *Authenticator) attempt(ctx context.Context, c Credentials) attempt {
	secret := cmp.Or(c.Token, c.Password)
	by := func(method string, verify func() (*Identity, error)) attempt {
		return attempt{method: method, target: method, verify: verify}
	}
	switch {
	case secret == "" && c.Certificate != nil && a.config.Certificates != nil:
		return by("certificate", func() (*Identity, error) { return a.byCertificate(c.Certificate) })
	case secret == "":
		return by("none", a.anonymous)
	}
	if key, found := a.key(c.Username); found && key.Kind == kindPassword && c.Token == "" {
		return attempt{method: "password", target: "password of " + key.Name, guessable: true,
			verify: func() (*Identity, error) { return key.admit(secret) }}
	}
	hash := sha256.Sum256([]byte(secret))
	isAdmin := subtle.ConstantTimeCompare(hash[:], a.adminHash[:]) == 1
	switch {
	case !isAdmin && strings.HasPrefix(secret, keyPrefix):
		return by("key", func() (*Identity, error) { return a.byKey(secret) })
	case !isAdmin && a.jwt != nil && looksLikeJWT(secret):
		return by("jwt", func() (*Identity, error) { return a.jwt.verify(ctx, secret) })
	}
	return attempt{method: "token", target: "token", guessable: true, verify: func() (*Identity, error) {
		if !isAdmin {
			return nil, errWrong
		}
		return &Identity{Name: adminName, Admin: true}, nil
	}}
}

// refuse counts a failure and writes its audit line. Past the limit the lines
// stop too, so that a stranger cannot fill the disk with them.
func (a *Authenticator) refuse(c Credentials, try attempt, cause error) error {
	if a.failures.count(c.RemoteAddr, try.target) {
		a.config.Logger.Warn("audit", "action", "login refused", "method", try.method,
			"address", c.RemoteAddr, "name", a.knownName(c), "reason", cause)
		return cause
	}
	if errors.Is(cause, errNoCredential) || errors.Is(cause, errExpired) || errors.Is(cause, errNoJWKS) {
		return cause // not a guess, and the client needs to hear what to do
	}
	return a.failures.refusal()
}

// knownName returns the key that c aimed at, if it exists. Other user names
// stay out of the log, since people put secrets there by mistake.
func (a *Authenticator) knownName(c Credentials) string {
	key, _ := a.key(cmp.Or(nameInKey(cmp.Or(c.Token, c.Password)), c.Username))
	return key.Name
}

func (a *Authenticator) anonymous() (*Identity, error) {
	if a.config.Anonymous == nil {
		return nil, errNoCredential
	}
	return &Identity{Grants: *a.config.Anonymous}, nil
}

func (a *Authenticator) byKey(secret string) (*Identity, error) {
	key, found := a.key(nameInKey(secret))
	if !found || key.Kind != kindKey {
		return nil, errWrong
	}
	return key.admit(secret)
}

func (a *Authenticator) byCertificate(cert *x509.Certificate) (*Identity, error) {
	name := cert.Subject.CommonName
	if err := checkName(name); err != nil {
		return nil, code.Unauthorized.Errorf("the certificate's common name %w", err)
	}
	// Key is set either way, so that storing a key of this name ends the connection.
	id := &Identity{Name: name, Key: name, Grants: *a.config.Certificates, keyRecord: new([]byte)}
	if key, found := a.key(name); found {
		if key.Kind != kindCertificate {
			return nil, code.Unauthorized.Errorf("the certificate's name %q belongs to a %s; send that instead", name, key.Kind)
		}
		id = key.identity()
	}
	if id.Expires.IsZero() || cert.NotAfter.Before(id.Expires) {
		id.Expires = cert.NotAfter
	}
	return id, nil
}

// complete adds the rules that hold for everyone, and fills in {sub}.
func (a *Authenticator) complete(id *Identity) *Identity {
	id.Grants = id.Grants.plus(a.config.Everyone).fill(namePlaceholder, id.Name)
	return id
}

var errExpired = errors.New("expired")

func expired(at time.Time) error {
	return code.Unauthorized.Errorf("the credential %w at %s; get a new one", errExpired, at.UTC().Format(time.RFC3339))
}
