package client

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Publish returns once the hub has m on disk, or has passed it on if it is volatile.
// A message without an ID is given one, so that repeating it is harmless.
// A volatile one is never repeated, and fails with [code.OutcomeUnknown] instead.
func (c *Client) Publish(ctx context.Context, m Message) (Published, error) {
	pending, err := c.PublishAsync(ctx, m)
	if err != nil {
		return Published{}, err
	}
	return pending.Wait(ctx)
}

// PublishAsync is [Client.Publish] without waiting for the answer, so that many
// messages share one round trip and one write to disk. One goroutine's messages
// are stored in order, also across reconnects.
//
// It blocks only while 1,000 messages or 8 MiB await their answers, and ctx
// bounds only that. It keeps no part of m.
func (c *Client) PublishAsync(ctx context.Context, m Message) (*Pending, error) {
	if m.ID == "" && !m.Volatile {
		m.ID = rand.Text()
	}
	e, err := outgoing(&m)
	if err != nil {
		return nil, err
	}
	f, err := c.publishes.submit(ctx, &messageOp{Op: "publish", Envelope: e})
	if err != nil {
		return nil, err
	}
	return &Pending{&c.publishes, f}, nil
}

// A Pending is a message that the hub may not have confirmed yet.
type Pending struct {
	pipeline *pipeline
	flight   *flight
}

// Done is closed when [Pending.Wait] would not block.
func (p *Pending) Done() <-chan struct{} { return p.flight.done }

// Wait returns the hub's answer. If ctx ends first, the message is not sent again.
func (p *Pending) Wait(ctx context.Context) (Published, error) {
	answer, err := p.pipeline.await(ctx, p.flight)
	if err != nil {
		return Published{}, err
	}
	return Published{ID: answer.ID, Cursor: answer.Cursor, Duplicate: answer.Duplicate}, nil
}

// Request publishes m with a reply address, and returns the first reply. It
// fails with [code.Timeout] at ctx's deadline: 10 s if there is none, and two
// minutes at most.
//
// A request is sent once, since its reply address dies with the connection. For
// a reply that survives anything, publish with ReplyTo set to a [QueueTopic].
func (c *Client) Request(ctx context.Context, m Message) (Delivery, error) {
	timeout := envelope.DefaultRequestTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(time.Until(deadline).Truncate(time.Millisecond)+time.Millisecond, envelope.MaxRequestTimeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	e, err := outgoing(&m)
	if err != nil {
		return Delivery{}, err
	}
	f, err := c.requests.submit(ctx, &messageOp{Op: "request", Timeout: envelope.Duration(timeout), Envelope: e})
	if err != nil {
		return Delivery{}, err
	}
	reply, err := c.requests.await(ctx, f)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !f.sent:
		return Delivery{}, code.Unavailable.Errorf("cannot reach a hub at %s: %w", c.config.URL, err)
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, code.Timeout):
		return Delivery{}, code.Timeout.Errorf("no reply came within %s; check that something listens on %q and publishes to each request's reply_to", timeout, m.Topic)
	case err != nil:
		return Delivery{}, err
	}
	return incoming(&reply.Envelope)
}
