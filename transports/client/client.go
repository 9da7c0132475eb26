// Package client is the Go client of a hubbub hub.
//
// A [Client] rides out restarts of the hub and of the network between:
//   - A publish or a commit whose answer is lost is repeated under the same
//     id, so it takes effect once.
//   - A [Subscription] resumes at its cursor, and says so if it missed anything.
//   - [Client.Work] keeps each message leased for as long as its handler runs.
//
// An error from the hub wraps a [code.Code], to be tested with [errors.Is].
// After [code.OutcomeUnknown] a call may have taken effect; after any other
// code it has not.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// DefaultURL is where a hub listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:8080"

// ErrClosed is the error of a [Client] or a [Subscription] that has been closed.
var ErrClosed = errors.New("the client is closed")

// Config says how to reach a hub. The zero Config reaches one in local mode on this machine.
type Config struct {
	// URL is the hub's HTTP address, with a path if a proxy serves it under one.
	URL string

	// Token is a key, a JWT or the admin token.
	Token string
	// TokenSource replaces Token where tokens expire. It is asked for every
	// request and connection, from many goroutines, so it should cache.
	TokenSource func(context.Context) (string, error)
	// TLS holds the authorities to trust and the certificate to present.
	TLS *tls.Config

	// RetryFor is how long a call keeps trying while the hub is away: a minute
	// by default, five at most, and not at all if negative. Subscriptions and
	// workers keep trying until they are stopped.
	RetryFor time.Duration
	// FailFast turns retries off until a first call has succeeded, so that a
	// wrong URL shows at once.
	FailFast bool

	// Logger is told of lost connections and failed jobs. The default is [slog.Default].
	Logger *slog.Logger
}

// A Client talks to one hub. It is safe for concurrent use, and is meant to be
// kept for the life of the program.
type Client struct {
	config    Config
	http      *http.Client
	publishes pipeline
	requests  pipeline
	reached   atomic.Bool // a call has succeeded

	life context.Context // ends at Close

	mu         sync.Mutex // orders spawn and Close
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup
}

// New returns a client. It connects when it is first used.
func New(config Config) (*Client, error) {
	config.URL = strings.TrimRight(cmp.Or(config.URL, DefaultURL), "/")
	config.RetryFor = cmp.Or(config.RetryFor, time.Minute)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if err := config.check(); err != nil {
		return nil, err
	}

	c := &Client{config: config, http: newHTTPClient(config.TLS)}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.publishes.init(c, true)
	c.requests.init(c, false)
	return c, nil
}

func (config *Config) check() error {
	u, err := url.Parse(config.URL)
	switch {
	case strings.ContainsAny(config.URL, "?#") || err == nil && u.User != nil:
		return errors.New("the hub's URL takes no user, password or query; give a credential as the token")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return fmt.Errorf("%q is not the URL of a hub; give its HTTP address, such as %s", config.URL, DefaultURL)
	case config.Token != "" && config.TokenSource != nil:
		return errors.New("set Token or TokenSource, not both")
	case strings.ContainsFunc(config.Token, unicode.IsControl):
		return errors.New("the token holds a line break or another control character; remove it")
	case config.RetryFor > maxRetryFor:
		return fmt.Errorf("retrying for %s could outlast the hub's memory of ids and store a message twice; the limit is %s", config.RetryFor, maxRetryFor)
	}
	return nil
}

// Close ends the client's subscriptions, workers and calls with [ErrClosed].
// It does not wait for the hub to confirm what [Client.PublishAsync] has sent.
func (c *Client) Close() {
	c.mu.Lock()
	c.end(ErrClosed)
	c.mu.Unlock()
	c.goroutines.Wait()
	c.http.CloseIdleConnections()
}

// spawn runs f on a goroutine that Close waits for.
func (c *Client) spawn(f func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return ErrClosed
	}
	c.goroutines.Go(f)
	return nil
}

// whileOpen returns a context that also ends when the client is closed.
func (c *Client) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.life.Err() != nil {
		cancel(ErrClosed) // AfterFunc would get there too, but not at once
	}
	stop := context.AfterFunc(c.life, func() { cancel(ErrClosed) })
	return ctx, func() { stop(); cancel(nil) }
}

// header returns the HTTP header that carries the client's credential.
func (c *Client) header(ctx context.Context) (http.Header, error) {
	token := c.config.Token
	if c.config.TokenSource != nil {
		var err error
		if token, err = c.config.TokenSource(ctx); err != nil {
			return nil, code.Unavailable.Errorf("getting a token: %w", err)
		}
	}
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, nil
}
