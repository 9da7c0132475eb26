package webhook

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// probe tries one message on an endpoint whose breaker is open. Between probes
// the courier holds no lease, so that a crash costs the backlog nothing.
//
// The oldest messages may be the very ones that the endpoint chokes on. So
// while it is reachable, each probe looks deeper into the queue than the last.
func (c *courier) probe(ctx context.Context) error {
	if err := c.limiter.Wait(ctx); err != nil {
		return err
	}
	offered, err := c.conn.Receive(ctx, c.queue, hub.ReceiveOptions{
		Max: c.probeDepth, Wait: time.Minute, Lease: 2*time.Duration(c.target.Timeout) + 10*time.Second, // for a post and a knock
	})
	if len(offered) == 0 {
		return err
	}
	chosen := len(offered) - 1
	if rand.N(2) == 0 {
		chosen = rand.N(len(offered))
	}
	for i := range offered {
		if i != chosen {
			c.ledger.giveBack(&offered[i])
		}
	}
	c.ledger.flush()

	p := c.newPost([]*hub.Delivery{&offered[chosen]})
	c.target.send(ctx, p)
	c.judge(ctx, p)
	if c.breaker.Open() && !p.unreachable() {
		c.probeDepth = min(8*c.probeDepth, message.MaxBatchItems)
	} else {
		c.probeDepth = 1
	}
	c.ledger.close()
	return nil
}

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
