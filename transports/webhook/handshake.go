package webhook

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// handshake asks the endpoint's consent as CloudEvents' webhook specification
// describes. A refusal counts as an outage, and so is retried.
func (c *courier) handshake(ctx context.Context) (consented bool) {
	perMinute, err := c.target.askConsent(ctx)
	switch wasOpen := c.breaker.Open(); {
	case err == nil:
		if allowed := float64(perMinute) / 60; allowed > 0 && rate.Limit(allowed) < c.limiter.Limit() {
			c.limiter = newLimiter(allowed)
		}
	case ctx.Err() == nil:
		c.journal.setError(err.Error())
		if c.breaker.Trip(time.Now()); !wasOpen {
			c.announceBreaker(err.Error())
		}
	}
	return err == nil
}

// askConsent returns how many requests a minute the endpoint allows, or zero for any number.
func (t *target) askConsent(ctx context.Context) (perMinute int, err error) {
	a := t.exchange(ctx, http.MethodOptions, t.template.Header.Clone(), nil)
	if a.err != nil {
		return 0, fmt.Errorf("handshake: %w", a.err)
	}
	// The specification goes by this header alone, whatever the status.
	if allowed := a.header.Get("Webhook-Allowed-Origin"); allowed != "*" && !strings.EqualFold(allowed, t.Origin) {
		return 0, fmt.Errorf("handshake: OPTIONS was answered with %s and without WebHook-Allowed-Origin: %s", a.summary(), t.Origin)
	}
	perMinute, _ = strconv.Atoi(a.header.Get("Webhook-Allowed-Rate")) // "*" reads as zero
	return perMinute, nil
}
