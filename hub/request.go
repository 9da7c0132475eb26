package hub

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// Request publishes m with a new reply address, and returns the first answer that comes before ctx ends.
func (c *Conn) Request(ctx context.Context, m *message.Message) (*Delivery, error) {
	if m.ReplyTo != "" {
		return nil, code.BadRequest.Errorf("a request gets its reply_to from the hub; leave it out, or publish instead")
	}
	request := *m
	request.ReplyTo = c.ReplyPrefix() + rand.Text()[:12]
	reply := make(firstReply, 1)
	s, err := c.Subscribe(SubscribeOptions{Filters: []string{request.ReplyTo}}, reply)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Start()

	published, err := Await(ctx, func(done func(Published, error)) { c.Publish(&request, done) })
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	if published.Duplicate {
		return nil, code.Conflict.Errorf("a request with this id was made before, and its reply goes to that one; use a new id, or none")
	}
	select {
	case d := <-reply:
		return d, nil
	case <-c.ctx.Done():
		return nil, c.err()
	case <-ctx.Done():
	}
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, ctx.Err()
	case published.Unheard:
		return nil, code.Timeout.Errorf("no reply came, and nobody was listening on %.100q; start a responder, or bind a queue to it", m.Topic)
	}
	return nil, code.Timeout.Errorf("no reply came in time; see that the responder publishes to the request's reply_to, or wait longer")
}

// A firstReply is a [Receiver] that keeps one message.
type firstReply chan *Delivery

func (r firstReply) Deliver(d *Delivery) bool {
	if len(r) == 0 {
		r <- d.Clone()
	}
	return true
}

func (firstReply) Gap()            {}
func (firstReply) Position(Cursor) {}
func (firstReply) Ended(error)     {}
