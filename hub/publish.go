package hub

import (
	"cmp"
	"errors"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// Published is the answer to a publish.
type Published struct {
	// Cursor is zero for a volatile message, and for a delayed one, which gets its cursor when it is due.
	Cursor Cursor
	// Duplicate is set if the message was stored before. The answer is then the first one's.
	Duplicate bool
	// Unheard is set if no subscription, session or queue wanted the message. A cluster never sets it.
	Unheard bool

	id    string
	birth Cursor
}

// AppendID appends the message's id: the publisher's, or else the generated one.
func (p Published) AppendID(dst []byte) []byte { return appendID(dst, p.id, p.birth) }

// ID returns what [Published.AppendID] appends.
func (p Published) ID() string { return string(p.AppendID(make([]byte, 0, 32))) }

// published answers an applied op. live.mu is held.
func (h *Hub) published(p *state.Publish) Published {
	if p.Duplicate {
		return h.duplicate(p)
	}
	answer := Published{id: p.Message.ID, birth: h.cursor(p.Seq)}
	if !p.Transient && p.Message.Delay == 0 {
		answer.Cursor = answer.birth
		answer.Unheard = !p.Queued && !p.Message.Retain && h.live.heard != p.Seq && !h.clustered()
	}
	return answer
}

func (h *Hub) duplicate(p *state.Publish) Published {
	answer := Published{id: p.Message.ID, Duplicate: true}
	if p.Original != 0 {
		answer.Cursor = h.cursor(p.Original)
	}
	return answer
}

var publishes = sync.Pool{New: func() any { return new(state.Publish) }}

// maxRiding is how many volatile messages in a row may go through the log.
const maxRiding = 1024

// Publish sends one message. Unless it is volatile, done runs once it is on disk.
func (c *Conn) Publish(m *message.Message, done func(Published, error)) { c.publish(m, 0, done) }

func (c *Conn) publish(m *message.Message, packetID uint16, done func(Published, error)) {
	p, w := publishes.Get().(*state.Publish), waiter{published: done, bindings: c.hub.gatherer.bindings.Load()}
	defer func() {
		p.Message = message.Message{}
		publishes.Put(p)
	}()
	stored, err := c.check(p, m)
	if err == nil && stored {
		err = c.admit(m.Size())
	}
	if p.PacketID = packetID; err != nil && (packetID != 0 || m.ID != "") && c.repeats(p) {
		if done != nil {
			done(c.hub.duplicate(p), nil)
		}
		return
	}
	if err != nil {
		c.refusePublish(w, m, err)
		return
	}
	c.traffic.received.Add(1)
	if stored {
		c.riding.Store(0)
		c.submit(patiently, w, p)
		return
	}

	// A volatile message must not overtake its connection's earlier ones, so it
	// rides behind them. A steady stream would ride for ever, and waits once instead.
	if c.answered.Load() < c.submitted.Load() && c.riding.Add(1) <= maxRiding || c.hub.standing.lapsed() {
		p.Transient = true
		c.submit(patiently, w, p)
		return
	}
	c.hub.gatherer.awaitAnswers(c)
	if err := c.err(); err != nil {
		c.refuse(w, err)
		return
	}
	answer := c.hub.live.publishVolatile(p)
	if c.hub.clustered() {
		c.hub.tellPeers(p, answer.birth)
	}
	if done != nil {
		done(answer, nil)
	}
	c.takeTurns(m.Size())
}

// repeats reports whether a refused op took effect before, when the store had room or
// the rules were others. Then the refusal would be a lie, and the client is told of a duplicate.
func (c *Conn) repeats(op state.Op) bool {
	c.hub.gatherer.awaitAnswers(c)
	return freeze(c.hub, func(s *state.State) bool { return s.Repeats(op) })
}

// refusePublish answers w with why. A message that broke a channel's rules is parked first.
func (c *Conn) refusePublish(w waiter, m *message.Message, why error) {
	if w.published == nil && w.done == nil {
		_ = c.hub.counters.refused(why)
	}
	if !errors.Is(why, code.InvalidMessage) {
		c.refuse(w, why)
		return
	}
	c.park(m, why, func(_ []state.Commit, err error) { c.hub.answer(&w, nil, cmp.Or(err, why)) })
}

// Park puts a refused message into hub:invalid, for a protocol that has no way to refuse it.
func (c *Conn) Park(m *message.Message, cause error, done func(Published, error)) {
	c.park(m, cause, func(_ []state.Commit, err error) {
		if done != nil {
			done(Published{}, err)
		}
	})
}

func (c *Conn) park(m *message.Message, cause error, done func([]state.Commit, error)) {
	if err := c.admit(m.Size()); err != nil {
		c.refuse(waiter{done: done}, err)
		return
	}
	var p state.Publish
	c.stamp(&p, m)
	p.Refusal = refusal(cause)
	c.submit(patiently, waiter{done: done}, &p)
}

func refusal(cause error) state.Note {
	return state.Note{Reason: string(code.Of(cause)), Description: clip(cause.Error())}
}
