package webhook

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/egress"
)

// errorPause is the wait after the hub has refused something.
const errorPause = time.Second

// A courier delivers one queue to one endpoint, under settings that do not
// change. One goroutine makes all of its decisions.
type courier struct {
	queue   string
	conn    *hub.Conn
	target  *target
	breaker *egress.Breaker
	journal *journal
	logger  *slog.Logger
	ledger  ledger
	limiter *rate.Limiter

	heldUntil  time.Time // by Retry-After, or after an error
	gone       bool      // a 410 has paused the queue
	probeDepth int       // how far into the queue the next probe looks
}

// deliver runs a courier until ctx ends.
func (s *Service) deliver(ctx context.Context, queue string, e *endpoint, settings hub.QueueSettings) error {
	target, err := s.newTarget(queue, settings.Webhook)
	if err != nil {
		return err
	}
	defer target.close()
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	c := &courier{
		queue: queue, conn: conn, target: target, breaker: &e.breaker, journal: &e.journal, logger: s.config.Logger.With("queue", queue),
		ledger:  ledger{conn: conn, retry: settings.Retry, maxAttempts: settings.MaxAttempts},
		limiter: newLimiter(target.Rate), probeDepth: 1,
	}
	c.breaker.Hurry()
	c.run(ctx)
	return nil
}

func (c *courier) run(ctx context.Context) {
	consented := c.target.Origin == ""
	for c.await(ctx) {
		c.gone = false
		var err error
		switch {
		case !consented:
			consented = c.handshake(ctx)
		case c.breaker.Open():
			err = c.probe(ctx)
		default:
			err = c.stream(ctx)
		}
		if err != nil && ctx.Err() == nil {
			c.logger.Debug("webhook is waiting for its queue", "error", err)
			c.hold(errorPause)
		}
	}
}

// await waits until the endpoint may be sent something. It reports false if ctx ended.
func (c *courier) await(ctx context.Context) bool {
	c.showState()
	select {
	case <-time.After(time.Until(c.nextTry())):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (c *courier) nextTry() time.Time {
	if c.breaker.Open() && c.breaker.ProbeAt().After(c.heldUntil) {
		return c.breaker.ProbeAt()
	}
	return c.heldUntil
}

func (c *courier) hold(d time.Duration) {
	if until := time.Now().Add(d); until.After(c.heldUntil) {
		c.heldUntil = until
		c.showState()
	}
}

func (c *courier) showState() { c.journal.setState(c.breaker.Open(), c.nextTry()) }

func (c *courier) newPost(messages []*hub.Delivery) *post {
	inDoubt := c.breaker.InDoubt() && (c.breaker.Open() || messages[0].Attempt >= knockFromAttempt)
	return &post{id: webhookID(messages), messages: messages, inDoubt: inDoubt}
}

// judge acts on the answer to p. It reports false, and leaves the messages
// unsettled, if they were refused as a batch and must each be tried alone.
func (c *courier) judge(ctx context.Context, p *post) bool {
	outcome, now, wasOpen := p.outcome(), p.started.Add(p.took), c.breaker.Open()
	c.journal.record(p, outcome)
	if d := p.hold(); d > 0 {
		c.hold(d)
	}

	switch outcome {
	case Delivered, Invalid:
		c.breaker.Succeeded(p.id)
		c.ledger.convict(now)
		switch {
		case outcome == Delivered:
			c.ledger.ack(p.messages, now)
		case len(p.messages) == 1:
			c.ledger.reject(p.messages[0], p.description())
		}
	case Failed:
		c.blame(p, now)
		if c.ledger.suspect(p.messages, p.description(), now); wasOpen || c.breaker.Open() {
			c.ledger.acquit()
		}
	case Gone:
		c.pause(ctx)
		c.ledger.giveBack(p.messages...)
	case Deferred:
		c.ledger.giveBack(p.messages...)
	}
	if c.breaker.Open() != wasOpen {
		c.announceBreaker(p.summary())
	}
	return outcome != Invalid || len(p.messages) == 1
}

// blame tells the breaker what the failure of p says about the endpoint.
func (c *courier) blame(p *post, now time.Time) {
	switch {
	case p.unreachable():
		for range p.messages {
			c.breaker.Unreached(now)
		}
	case p.knock == knockUnanswered:
		// Requests from before the opening may still be failing. They are not probes.
		if !c.breaker.Open() || !p.started.Before(c.breaker.ProbeAt()) {
			c.breaker.Trip(time.Now())
		}
	case p.knock == knockAnswered && c.breaker.Open():
		c.breaker.Succeeded("")
	default:
		c.breaker.Failed(p.id, now)
	}
}

func (c *courier) pause(ctx context.Context) {
	// Once ctx has ended the queue may have another URL, of which a 410 says nothing.
	if c.gone || ctx.Err() != nil {
		return
	}
	c.gone = true
	c.hold(errorPause)
	// The pause itself ends ctx.
	if err := c.conn.PauseQueue(context.WithoutCancel(ctx), c.queue, true); err != nil {
		c.logger.Warn("webhook answered 410 Gone, but its queue could not be paused", "error", err)
		return
	}
	c.logger.Warn("webhook answered 410 Gone; its queue is paused and keeps its messages")
	c.announce("gone", "HTTP 410")
}

func (c *courier) announceBreaker(cause string) {
	c.showState()
	if c.breaker.Open() {
		c.logger.Warn("webhook is down; its messages wait", "error", cause)
		c.announce("opened", cause)
	} else {
		c.logger.Info("webhook is back")
		c.announce("closed", "")
	}
}

func (c *courier) announce(event, cause string) {
	body, _ := json.Marshal(struct { // strings always encode
		Event string `json:"event"`
		Queue string `json:"queue"`
		Error string `json:"error,omitempty"`
	}{event, c.queue, cause})
	c.conn.Publish(&message.Message{Topic: "$events/webhooks/" + c.queue, Body: body, ContentType: "application/json"}, nil)
}

// newLimiter spaces requests evenly, but for what a timer's coarseness would cost at high rates.
func newLimiter(perSecond float64) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 1)
	}
	return rate.NewLimiter(rate.Limit(perSecond), 1+int(min(perSecond/100, maxConcurrency)))
}
