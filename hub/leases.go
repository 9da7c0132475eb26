package hub

import (
	"slices"
	"strings"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/state"
)

// take implements [taker].
func (f *feed) take(leases []state.Lease) {
	// A stalled client is leased new messages as its old leases run out. Those need not wait for it.
	for f.pump != nil && len(f.leases) > 0 && f.leases[0].Until != 0 && f.leases[0].Until < f.live.hub.clock.now().Running {
		f.leases = f.leases[1:]
	}
	if f.borrowed = len(f.leases) == 0; f.borrowed {
		f.leases = slices.Clip(leases) // most are sent before the frame ends, and need no copy
	} else {
		f.leases = append(f.leases, leases...)
	}
}

func (f *feed) sendLease(r *reader) pause {
	lease, d := &f.leases[0], &f.live.delivery
	switch r.find(lease.Seq) {
	case uncached:
		return needsFrame
	case gone: // the queue was purged
	case found:
		d.load(f.live.hub, lease.Seq, &r.stored, r.now())
		f.live.beginOffer(d, 1)
		if !f.sendLeased(d, lease) {
			return noRoom
		}
	}
	f.sent = max(f.sent, lease.Ordinal)
	if f.leases = f.leases[1:]; len(f.leases) == 0 {
		f.leases = nil
	}
	return goOn
}

// addLease fills in what a lease of a queue adds to its message.
func (d *Delivery) addLease(lease *state.Lease, n *notary) {
	d.Receipt, d.Attempt = n.sign(lease.Receipt), int(lease.Attempt)
	d.explain(lease.Note)
}

func (f *feed) sendLeased(d *Delivery, lease *state.Lease) bool {
	if lease.Queue == 0 {
		return f.sendOwn(d, lease)
	}
	d.addLease(lease, &f.live.notary)
	if f.generation == 0 {
		return f.send(d)
	}
	t := f.queueTaps[lease.Filter]
	if t == nil { // unsubscribed since, or no longer allowed
		f.live.hub.note(&state.Settle{Verb: state.Return, Receipt: lease.Receipt})
		return true
	}
	f.address(d, append(f.live.ownMatches[:0], t))
	if !strings.HasPrefix(lease.Filter, state.SharePrefix) {
		d.MQTT.QoS = t.QoS // a queue's message is worth an acknowledgement, however it was sent
	}
	if !f.send(d) {
		return false
	}
	if d.MQTT.QoS == 0 {
		f.acknowledge(d.Receipt, state.Acked)
	}
	return true
}

// sendOwn sends a message of a stored session's own queue.
func (f *feed) sendOwn(d *Delivery, lease *state.Lease) bool {
	d.Receipt, d.Retained = Receipt{lease: lease.Receipt}, lease.Retained
	// With no tap left for it, it may have been queued under rights that the client has since lost.
	if !f.address(d, f.matching(d)) && f.conn.checkFilter(f.conn.Identity(), d.Topic) != nil || f.withholds(d) {
		f.acknowledge(d.Receipt, state.Unacceptable)
		return true
	}
	if d.expired && !lease.Duplicate {
		f.acknowledge(d.Receipt, state.Lapsed)
		return true
	}
	if d.expired {
		d.TTL = 1 // a delivery that has begun is finished, and must not look as if it never expires
	}
	if d.MQTT.QoS = lease.QoS; lease.QoS > 0 {
		d.MQTT.PacketID, d.MQTT.Duplicate = uint16(lease.Lease), lease.Duplicate
	}
	if !f.send(d) {
		return false
	}
	if lease.QoS == 0 {
		f.acknowledge(d.Receipt, state.Acked)
	}
	return true
}

// acknowledge settles a lease for a session. It never blocks.
func (f *feed) acknowledge(r Receipt, step state.Step) {
	switch h := f.live.hub; {
	case r.IsZero():
	case r.lease.Queue != 0:
		h.note(&state.Settle{Verb: state.Ack, Receipt: r.lease})
	default:
		op := handshakes.Get().(*state.Handshake)
		*op = f.handshake(r, step)
		if _ = h.gatherer.add(unhurried, waiter{}, op); f.hungry.Load() { // an error is as in note
			h.gatherer.hurry()
		}
		handshakes.Put(op)
	}
}

// noteHunger is called after sending. Only stored acknowledgements make room for more leases.
func (f *feed) noteHunger() {
	if hungry := f.backlog && len(f.leases) == 0; hungry != f.hungry.Load() {
		if f.hungry.Store(hungry); hungry {
			f.live.hub.gatherer.hurry()
		}
	}
}

var handshakes = sync.Pool{New: func() any { return new(state.Handshake) }}

func (f *feed) handshake(r Receipt, step state.Step) state.Handshake {
	return state.Handshake{
		OnSession: state.OnSession{Generation: f.generation}, Step: step,
		PacketID: uint16(r.lease.Lease), Seq: r.lease.Seq,
	}
}
