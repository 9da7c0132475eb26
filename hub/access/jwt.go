package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	defaultAudience = "hubbub"
	clockSkew       = time.Minute // by which the issuer's clock may be ahead; expiry is exact
	lastYear        = 9999        // that RFC 3339 can write
)

var (
	secretAlgorithms = []string{"HS256", "HS384", "HS512"}
	jwksAlgorithms   = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// JWTConfig says which JSON Web Tokens are accepted: those signed with Secret,
// or with a key that JWKSURL lists.
type JWTConfig struct {
	Secret  string
	JWKSURL string

	// A token must name these, if they are set. JWKSURL needs both, because a
	// provider signs other applications' tokens with the same keys.
	Issuer, Audience string
}

func (c JWTConfig) enabled() bool { return c.Secret != "" || c.JWKSURL != "" }

func (c JWTConfig) check() error {
	if c.Secret != "" {
		if err := CheckJWTSecret(c.Secret); err != nil {
			return err
		}
	}
	if c.JWKSURL != "" {
		return c.CheckJWKS()
	}
	return nil
}

// CheckJWTSecret reports why secret is not fit to sign tokens.
func CheckJWTSecret(secret string) error {
	return checkSecret("JWT secret", secret, MinJWTSecretBytes)
}

// CheckJWKS reports why tokens cannot be trusted on the word of c.JWKSURL.
func (c JWTConfig) CheckJWKS() error {
	u, err := url.Parse(c.JWKSURL)
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !Loopback(u.Hostname())) {
		return fmt.Errorf("the JWKS URL %q must start with https://, or http:// on loopback", c.JWKSURL)
	}
	if c.Issuer == "" || c.Audience == "" {
		return errors.New("a JWKS needs jwt-issuer and jwt-audience, or tokens that the provider made for other applications would be accepted")
	}
	return nil
}

// Loopback reports whether a host name or IP address can only mean this machine.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

type claims struct {
	jwt.RegisteredClaims
	Grants
	// Not plain "admin", which providers set for reasons of their own.
	Admin bool `json:"hubbub_admin,omitempty"`
}

// UnmarshalJSON minds the case of names (RFC 7519, section 7.3). The standard
// decoder would take a claim "SUB" or "Publish", which is someone else's, for ours.
func (c *claims) UnmarshalJSON(data []byte) error {
	type plain claims
	_, err := json.Parse(data, (*plain)(c), json.DontMatchCaseInsensitiveStructFields)
	return err
}

// Sign returns a token, made with c.Secret, that proves id until id.Expires.
func (c JWTConfig) Sign(id Identity) (string, error) {
	if err := cmp.Or(CheckJWTSecret(c.Secret), id.Grants.Check()); err != nil {
		return "", err
	}
	if err := checkName(id.Name); err != nil {
		return "", code.BadRequest.Errorf("the token's name %w", err)
	}
	registered := jwt.RegisteredClaims{Subject: id.Name, Issuer: c.Issuer, ExpiresAt: jwt.NewNumericDate(id.Expires)}
	if c.Audience != "" {
		registered.Audience = jwt.ClaimStrings{c.Audience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{registered, id.Grants, id.Admin}).SignedString([]byte(c.Secret))
}

// looksLikeJWT knows a token by its three parts, of which the first encodes `{`.
func looksLikeJWT(secret string) bool {
	return strings.HasPrefix(secret, "e") && strings.Count(secret, ".") == 2
}

type jwtVerifier struct {
	config JWTConfig
	parser *jwt.Parser
	jwks   *jwks
}

// newJWTVerifier returns nil if config accepts no tokens.
func newJWTVerifier(ctx context.Context, config JWTConfig, logger *slog.Logger) (*jwtVerifier, error) {
	if !config.enabled() {
		return nil, nil
	}
	v := &jwtVerifier{config: config}
	var algorithms []string
	if config.Secret != "" {
		algorithms = secretAlgorithms
	}
	if config.JWKSURL != "" {
		algorithms = slices.Concat(algorithms, jwksAlgorithms)
		var err error
		if v.jwks, err = newJWKS(ctx, config.JWKSURL, logger); err != nil {
			return nil, err
		}
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithIssuer(config.Issuer),
	}
	if config.Audience != "" {
		options = append(options, jwt.WithAudience(config.Audience))
	}
	v.parser = jwt.NewParser(options...)
	return v, nil
}

func (v *jwtVerifier) verify(ctx context.Context, token string) (*Identity, error) {
	var c claims
	_, err := v.parser.ParseWithClaims(token, &c, func(t *jwt.Token) (any, error) {
		if slices.Contains(secretAlgorithms, t.Method.Alg()) {
			return []byte(v.config.Secret), nil
		}
		return v.jwks.keyFor(ctx, t)
	})
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, expired(c.ExpiresAt.Time)
	case errors.Is(err, errNoJWKS):
		return nil, errNoJWKS
	case errors.Is(err, jwt.ErrTokenUnverifiable):
		return nil, code.Unauthorized.Errorf("the JWT was refused: the hub knows no signing key for its kid and alg")
	case err != nil:
		return nil, code.Unauthorized.Errorf("the JWT was refused: %.200s", err.Error()) // it may quote the token
	case c.ExpiresAt.UTC().Year() > lastYear:
		return nil, code.Unauthorized.Errorf("the JWT's exp is after the year %d; give it in seconds, not milliseconds", lastYear)
	case v.config.Audience == "" && len(c.Audience) > 0 && !slices.Contains(c.Audience, defaultAudience):
		return nil, code.Unauthorized.Errorf("the JWT is meant for the audience %.100q; set jwt-audience if that is this hub", c.Audience[0])
	}
	if err := checkName(c.Subject); err != nil {
		return nil, code.Unauthorized.Errorf("the JWT's sub %w", err)
	}
	if err := c.Check(); err != nil {
		return nil, code.Unauthorized.Errorf("the JWT was refused: %s", err.Error())
	}
	return &Identity{Name: c.Subject, Admin: c.Admin, Grants: c.Grants, Expires: c.ExpiresAt.Time}, nil
}
