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
	r, err := c.StartRequest(m)
	if err != nil {
		return nil, err
	}
	return r.Wait(ctx)
}

// A PendingRequest has been submitted, and listens for its reply.
type PendingRequest struct {
	conn     *Conn
	topic    string
	listener *Subscription
	reply    firstReply

	answered  chan struct{} // closed once the fields below are set
	published Published
	err       error
}

// StartRequest is the part of [Conn.Request] that takes its place in the order
// of the connection's publishes. The caller must Wait, once.
func (c *Conn) StartRequest(m *message.Message) (*PendingRequest, error) {
	if m.ReplyTo != "" {
		return nil, code.BadRequest.Errorf("a request gets its reply_to from the hub; leave it out, or publish instead")
	}
	request := *m
	request.ReplyTo = c.ReplyPrefix() + rand.Text()[:12]
	r := &PendingRequest{conn: c, topic: m.Topic, reply: make(firstReply, 1), answered: make(chan struct{})}
	var err error
	if r.listener, err = c.Subscribe(SubscribeOptions{Filters: []string{request.ReplyTo}}, r.reply); err != nil {
		return nil, err
	}
	r.listener.Start()
	c.Publish(&request, func(published Published, err error) {
		r.published, r.err = published, err
		close(r.answered)
	})
	return r, nil
}

// Wait returns the first answer that comes before ctx ends, and stops listening.
func (r *PendingRequest) Wait(ctx context.Context) (*Delivery, error) {
	defer r.listener.Close()
	var published Published
	select {
	case <-r.answered:
		if published = r.published; r.err != nil {
			return nil, r.err
		}
	case <-ctx.Done():
	}
	if published.Duplicate {
		return nil, code.Conflict.Errorf("a request with this id was made before, and its reply goes to that one; use a new id, or none")
	}
	select {
	case d := <-r.reply:
		return d, nil
	case <-r.conn.ctx.Done():
		return nil, r.conn.err()
	case <-ctx.Done():
	}
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, ctx.Err()
	case published.Unheard:
		return nil, code.Timeout.Errorf("no reply came, and nobody was listening on %.100q; start a responder, or bind a queue to it", r.topic)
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
