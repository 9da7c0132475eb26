package state

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// These decide the packet ids that acknowledgements name, and so are part of the stored format.
const (
	// MaxPacketID is the highest packet id of a session's own messages. Those above are the adapter's.
	MaxPacketID = 1<<15 - 1

	// windowSize is how many messages a session has leased at once. It is well
	// above most clients' own limit, so that they need not wait for an fsync
	// between acknowledging one message and getting the next.
	windowSize = 1024
	// maxAdvance is how many more a frame leases, in all, to sessions that are draining
	// quickly. One of those then needs a quarter of the fsyncs, and a fleet no more memory.
	maxAdvance = 3 * windowSize
)

// A window is how a stored session's queue goes out over MQTT. Its leases never
// time out: they are sent again on reconnecting, under the same packet ids.
type window struct {
	// How each owed message goes out. One in neither QoS set has QoS 1.
	qos0, qos2, asRetained seqset.Set
	// again holds retained values that were asked for while already on their way.
	again seqset.Set

	handed     uint64 // the last ordinal
	inherited  uint64 // the last ordinal of earlier connections
	lastPacket uint16
	releasing  []uint16   // QoS 2 ids between PUBREC and PUBCOMP, oldest first
	packets    seqset.Set // derived: the ids in use
	finished   int        // scratch: how many were acknowledged in this frame
}

func (w *window) code(img *image) {
	for _, set := range []*seqset.Set{&w.qos0, &w.qos2, &w.asRetained, &w.again} {
		img.set(set)
	}
	codec.Int(&img.Coder, &w.handed)
	codec.Int(&img.Coder, &w.inherited)
	codec.Int(&img.Coder, &w.lastPacket)
	codec.Slice(&img.Coder, &w.releasing, codec.Int)
}

func (w *window) qos(seq uint64) uint8 {
	switch {
	case w.qos0.Has(seq):
		return 0
	case w.qos2.Has(seq):
		return 2
	}
	return 1
}

// A Backlog says whether an online session is owed more than it has been leased.
type Backlog struct {
	Taker uint64
	More  bool
}

func (s *State) enqueueForSession(sess *session, seq uint64, qos uint8, expires time.Duration) bool {
	s.preserve(sess)
	if !s.enqueue(&sess.queue, seq, traits{expires: expires}) {
		return false
	}
	switch qos {
	case 0:
		sess.qos0.Add(seq)
	case 2:
		sess.qos2.Add(seq)
	}
	return true
}

func (s *State) enqueueRetained(sess *session, f Filter) {
	s.scanRetained(f.Filter, "", math.MaxInt, func(v retainedValue) {
		s.enqueueForSession(sess, v.seq, min(f.QoS, v.qos), v.expires)
		if _, sent := sess.tries.Get(v.seq); sent {
			sess.again.Add(v.seq)
		} else {
			sess.asRetained.Add(v.seq)
		}
	})
}

func (s *State) forgetForSession(sess *session, seq uint64, t try) {
	sess.qos0.Remove(seq)
	sess.qos2.Remove(seq)
	sess.asRetained.Remove(seq)
	sess.again.Remove(seq)
	sess.packets.Remove(uint64(t.lease))
	s.stir(&sess.queue)
}

// serveSession returns how far it went ahead of the window, which is no more than spare.
func (s *State) serveSession(sess *session, spare int) (advance int) {
	advance, sess.finished = min(sess.finished/(windowSize/4)*windowSize, spare, sess.ready.Len()), 0
	if sess.node == "" {
		return 0
	}
	s.preserve(sess)
	for sess.tries.Len()+len(sess.releasing) < windowSize+advance {
		seq, ok := s.nextReady(&sess.queue)
		if !ok {
			break
		}
		for {
			if sess.lastPacket = sess.lastPacket%MaxPacketID + 1; sess.packets.Add(uint64(sess.lastPacket)) {
				break
			}
		}
		sess.handed++
		t := try{phase: leased, lease: uint32(sess.lastPacket), ordinal: sess.handed}
		sess.tries.Set(seq, t)
		s.out.Leases = append(s.out.Leases, sess.lease(seq, t))
	}
	s.out.Backlogs = append(s.out.Backlogs, Backlog{sess.generation, sess.ready.Len() > 0})
	return advance
}

func (sess *session) lease(seq uint64, t try) Lease {
	return Lease{
		Taker: sess.generation, Ordinal: t.ordinal, Receipt: Receipt{Lease: t.lease, Seq: seq},
		QoS: sess.qos(seq), Retained: sess.asRetained.Has(seq), Duplicate: t.ordinal <= sess.inherited,
	}
}

// resend hands a new connection what the earlier ones left unacknowledged, in the same order.
func (s *State) resend(sess *session) {
	sess.inherited = sess.handed
	first := len(s.out.Leases)
	for seq, t := range sess.tries.all {
		s.out.Leases = append(s.out.Leases, sess.lease(seq, t))
	}
	slices.SortFunc(s.out.Leases[first:], func(a, b Lease) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	s.stir(&sess.queue)
}

// interrupt takes back the leases that never reached the client, and drops
// those at QoS 0 that may have.
func (s *State) interrupt(sess *session, sent uint64) {
	for seq, t := range sess.tries.all {
		if t.ordinal > max(sent, sess.inherited) {
			sess.forgetTry(seq)
			sess.packets.Remove(uint64(t.lease))
			if sess.ready.Add(seq); s.hasExpired(&sess.queue, seq) {
				s.expire(&sess.queue, seq)
			}
		} else if sess.qos0.Has(seq) {
			s.drop(&sess.queue, seq, &s.dropped.Interrupted)
		}
	}
}

// A Step is a client's move in MQTT's acknowledgement flows.
type Step uint8

// The steps. Their numbers are part of the stored format.
const (
	Acked        Step = iota // PUBACK, or a QoS 0 message was written
	Received                 // PUBREC
	Completed                // PUBCOMP
	Released                 // PUBREL, of the client's own publish
	Unacceptable             // the message is too large for the client, or denied to it
	Lapsed                   // the message expired on its way
)

// Handshake records a [Step].
type Handshake struct {
	OnSession
	Step     Step
	PacketID uint16
	Seq      uint64

	// Result: whether a released packet id was held.
	Known bool
}

func (*Handshake) kind() opKind { return opHandshake }

func (o *Handshake) code(c *codec.Coder) {
	o.OnSession.code(c)
	codec.Int(c, &o.Step)
	codec.Int(c, &o.PacketID)
	codec.Int(c, &o.Seq)
}

func (o *Handshake) apply(s *State) {
	sess, id := o.sess, uint64(o.PacketID)
	if o.Step == Released {
		o.Known = sess.inbound.Remove(id)
		return
	}
	if o.Step == Completed {
		if i := slices.Index(sess.releasing, o.PacketID); i >= 0 {
			sess.releasing = slices.Delete(sess.releasing, i, i+1)
			sess.packets.Remove(id)
			s.stir(&sess.queue)
		}
		return
	}
	if t, ok := sess.tries.Get(o.Seq); ok && uint64(t.lease) == id {
		o.finish(s)
	}
}

func (o *Handshake) finish(s *State) {
	sess := o.sess
	if o.Step == Unacceptable {
		s.drop(&sess.queue, o.Seq, &s.dropped.Unacceptable)
		return
	}
	if o.Step == Lapsed {
		s.drop(&sess.queue, o.Seq, &s.dropped.Expired)
		return
	}
	if stillRetained := s.pinned.Has(o.Seq); sess.again.Has(o.Seq) && stillRetained {
		t, _ := sess.traits.Get(o.Seq)
		defer func(qos uint8) {
			s.enqueueForSession(sess, o.Seq, qos, t.expires)
			sess.asRetained.Add(o.Seq)
		}(sess.qos(o.Seq))
	}
	s.remove(&sess.queue, o.Seq, 0)
	sess.totals.Acked++
	sess.finished++
	if o.Step == Received {
		sess.releasing = append(sess.releasing, o.PacketID)
		sess.packets.Add(uint64(o.PacketID))
	}
}
