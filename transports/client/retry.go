package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// maxRetryFor keeps the last repeat well within the ten minutes for which the hub remembers an id.
const maxRetryFor = 5 * time.Minute

// passing reports whether the same call may well succeed later.
func passing(err error) bool {
	switch code.Of(err) {
	case code.Unavailable, code.OutcomeUnknown, code.LimitReached:
		return true
	default:
		return false
	}
}

// mayRetry reports whether a call that began at start, and has just failed with err, gets another try.
func (c *Client) mayRetry(start time.Time, err error) bool {
	return passing(err) && time.Since(start) < c.config.RetryFor && c.patient()
}

// patient reports whether the client waits for a hub that does not answer.
func (c *Client) patient() bool { return c.reached.Load() || !c.config.FailFast }

// retry calls try until it succeeds or is not worth another call. Unless it is
// repeatable, that is as soon as it may have taken effect.
func (c *Client) retry(ctx context.Context, repeatable bool, try func() error) error {
	start, pacer, inDoubt := time.Now(), newPacer(), false
	for first := true; ; first = false {
		err := try()
		inDoubt = inDoubt || errors.Is(err, code.OutcomeUnknown)
		switch {
		case err == nil:
			return nil
		case inDoubt && !repeatable:
		case c.mayRetry(start, err) && ctx.Err() == nil:
			if first {
				c.config.Logger.Warn("trying the hub again", "error", err)
			}
			if pacer.wait(ctx) {
				continue
			}
		}
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%w (%w)", err, cause)
		}
		// A stale receipt settles the doubt: a commit that had succeeded would be known by its id.
		if inDoubt && !errors.Is(err, code.LeaseLost) {
			err = doubt(err)
		}
		return err
	}
}

// doubt marks err as that of a call that may have taken effect.
func doubt(err error) error {
	if code.Of(err) == code.OutcomeUnknown {
		return err
	}
	return code.OutcomeUnknown.Errorf("the hub may have got it, but did not confirm it: %w", err)
}

// linkError explains a failure to talk to the hub, before or after there was a connection.
func (c *Client) linkError(err error, connected bool) error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // the rest repeats the URL
	}
	switch {
	case isTLSRefusal(err):
		return fmt.Errorf("no TLS connection to %s: %w", c.config.URL, err)
	case connected && !c.reached.Load():
		return code.OutcomeUnknown.Errorf("no answer from %s; check that it is a hub's HTTP address: %w", c.config.URL, err)
	case connected:
		return code.OutcomeUnknown.Errorf("lost the connection to %s: %w", c.config.URL, err)
	default:
		return code.Unavailable.Errorf("cannot reach a hub at %s: %w", c.config.URL, err)
	}
}

// isTLSRefusal reports whether the two sides' settings disagree, which no retry would mend.
func isTLSRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	return untrusted || plain || errors.Is(err, http.ErrSchemeMismatch) || isOp && op.Op == "remote error"
}

// A pacer spaces tries ever more widely, and at random so that clients do not return all at once.
type pacer struct{ backoff.ExponentialBackOff }

func newPacer() *pacer {
	return &pacer{backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, MaxInterval: 3 * time.Second,
		Multiplier: 1.6, RandomizationFactor: 0.5,
	}}
}

// wait pauses, and reports whether ctx outlasted the pause.
func (p *pacer) wait(ctx context.Context) bool {
	select {
	case <-time.After(p.NextBackOff()):
		return true
	case <-ctx.Done():
		return false
	}
}
