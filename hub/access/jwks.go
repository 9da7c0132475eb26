package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	jwksRefresh = 5 * time.Minute // how long a withdrawn signing key is still trusted
	jwksRetry   = 2 * time.Second // between fetches that unknown key ids cause
	jwksTimeout = 5 * time.Second
)

// errNoJWKS is no verdict on the token. Told "unauthorized", clients would give up for good.
var errNoJWKS = code.Unavailable.Errorf("the hub cannot fetch this JWT's signing key from the identity provider at present; try again")

// A jwks is the signing keys that an identity provider publishes.
type jwks struct{ keys keyfunc.Keyfunc }

// fetchFailed is a context's key for a *bool. It is how a fetch that fails
// reaches the login that caused it: the library reports only an unknown key.
type fetchFailed struct{}

// newJWKS refreshes the keys until ctx ends. A provider that is down does not
// keep the hub from starting: its keys are fetched when needed.
func newJWKS(ctx context.Context, address string, logger *slog.Logger) (*jwks, error) {
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		HTTPTimeout:       jwksTimeout,
		RateLimitWaitMax:  jwksTimeout, // bounds the fetch as well as the wait for it
		RefreshInterval:   jwksRefresh,
		RefreshUnknownKID: rate.NewLimiter(rate.Every(jwksRetry), 1),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(fetch context.Context, err error) {
				if failed, ok := fetch.Value(fetchFailed{}).(*bool); ok {
					*failed = true
				}
				logger.Warn("cannot fetch the JWKS; keeping the keys last seen", "url", address, "error", err)
			}
		},
	})
	if err == nil {
		// A key that is published for encryption signs nothing (RFC 7517, section 4.2).
		keys, err = keyfunc.New(keyfunc.Options{Ctx: ctx, Storage: keys.Storage(), UseWhitelist: []jwkset.USE{jwkset.UseSig, ""}})
	}
	if err != nil {
		return nil, fmt.Errorf("jwks-url: %w", err)
	}
	return &jwks{keys}, nil
}

// keyFor returns what verifies token, or errNoJWKS if the provider could not be asked.
func (j *jwks) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	var err error
	kid, named := token.Header["kid"].(string)
	if named || j.empty(ctx) { // for a token that names no key, the library would not fetch
		var failed bool
		_, err = j.keys.Storage().KeyRead(context.WithValue(ctx, fetchFailed{}, &failed), kid)
		if failed || err != nil && !errors.Is(err, jwkset.ErrKeyNotFound) {
			return nil, errNoJWKS
		}
	}
	if named && err != nil {
		return nil, err
	}
	return j.keys.KeyfuncCtx(ctx)(token)
}

func (j *jwks) empty(ctx context.Context) bool {
	all, _ := j.keys.Storage().KeyReadAll(ctx) // reads memory
	return len(all) == 0
}
