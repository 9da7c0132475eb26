package websocket

import (
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
)

// A subscription is the [hub.Receiver] for one subscribe op.
type subscription struct {
	conn    *conn
	ref     ref
	opening []byte // of each message op, up to the envelope's fields

	// skipMark drops the position that marks the end of the retained values,
	// which a client gets only if it asks.
	skipMark bool

	// source is a live subscription or a queue's consumer. Only the reader uses it.
	source interface {
		Start()
		Close()
	}
}

func (c *conn) addSubscription(r ref) (*subscription, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.subscriptions[r] != nil {
		return nil, code.Conflict.Errorf("subscription %d is in use; choose another ref, or unsubscribe first", r)
	}
	s := &subscription{conn: c, ref: r, opening: append(appendOpening(nil, "message", "sub", r), ',')}
	c.subscriptions[r] = s
	return s, nil
}

// takeSubscription frees a number, and returns the subscription that had it, if any.
func (c *conn) takeSubscription(r ref) *subscription {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.subscriptions[r]
	delete(c.subscriptions, r)
	return s
}

// Deliver runs once for each subscriber of each message. It allocates nothing.
func (s *subscription) Deliver(d *hub.Delivery) bool {
	c := s.conn
	if !c.socket.HasRoom() {
		return false
	}
	if c.compress && d.Size() >= minDeflateBytes {
		s.deliverDeflated(d)
		return true
	}
	var room [128]byte
	fields, tail := hubjson.Shared(d), append(hubjson.AppendLease(room[:0], d), '}')
	c.socket.Deliver(d, func(dst []byte) []byte {
		return append(appendHeader(dst, textFrame, len(s.opening)+len(fields.Bytes)+len(tail)), s.opening...)
	}, fields, tail)
	return true
}

func (s *subscription) Gap() { s.conn.tell("gap", "sub", s.ref, nil) }

func (s *subscription) Position(at hub.Cursor) {
	if s.skipMark {
		s.skipMark = false
		return
	}
	s.conn.tell("position", "sub", s.ref, field("cursor", at.String()))
}

func (s *subscription) Ended(err error) {
	if s.conn.takeSubscription(s.ref) != nil {
		s.conn.tell("error", "sub", s.ref, problem(err))
	}
}
