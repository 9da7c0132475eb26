package hub

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// PublishOnce publishes at QoS 2. The packet id is stored with the message,
// and until it is released a publish under it is a duplicate.
func (s *Session) PublishOnce(packetID uint16, m *message.Message, done func(Published, error)) {
	s.feed.conn.publish(m, packetID, done)
}

// ReleaseInbound frees the packet id of a [Session.PublishOnce].
func (s *Session) ReleaseInbound(packetID uint16, done func(known bool, err error)) {
	s.feed.conn.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
		done(err == nil && commits[0].Ops[0].(*state.Handshake).Known, err)
	}}, &state.Handshake{OnSession: s.on(), Step: state.Released, PacketID: packetID})
}

// Ack settles a delivered message. A zero receipt, as a live message has, needs no settling.
func (s *Session) Ack(r Receipt) { s.feed.acknowledge(r, state.Acked) }

// discardPause keeps a message that fits no member of a group from spinning.
const discardPause = time.Second

// Discard gives up a message that is too large for the client. One from a
// queue goes back for the other consumers. It may be called within Deliver.
func (s *Session) Discard(r Receipt) {
	switch h := s.feed.live.hub; {
	case r.IsZero():
		h.counters.oversizeDropped.Add(1)
	case r.lease.Queue == 0:
		s.feed.acknowledge(r, state.Unacceptable)
	default:
		h.note(&state.Settle{
			Verb: state.Release, Receipt: r.lease, After: discardPause, HasAfter: true,
			Description: "it is larger than its MQTT consumer's Maximum Packet Size",
		})
	}
}

// Received records the client's PUBREC. Once done has run, the message is never sent again.
func (s *Session) Received(r Receipt, done func(error)) {
	c := s.feed.conn
	if r.IsZero() {
		done(nil)
		return
	}
	c.submit(patiently, waiter{done: func(_ []state.Commit, err error) { done(err) }}, new(s.feed.handshake(r, state.Received)))
}

// Completed records the client's PUBCOMP, which frees the packet id.
func (s *Session) Completed(packetID uint16) {
	if packetID <= MaxSessionPacketID {
		s.feed.live.hub.note(&state.Handshake{OnSession: s.on(), Step: state.Completed, PacketID: packetID})
	}
}
