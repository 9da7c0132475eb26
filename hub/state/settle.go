package state

import (
	"cmp"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Verb says what to do with a leased message.
type Verb uint8

// The verbs. Their numbers are part of the stored format.
const (
	Ack     Verb = iota // done: forget it
	Release             // failed: try again later
	Extend              // still working
	Reject              // can never succeed: move it to NAME:invalid
	Return              // not tried: give it back, and do not count the attempt
)

// Settle answers a lease.
type Settle struct {
	Verb Verb
	Receipt
	After       time.Duration // the delay, or the new length of the lease
	HasAfter    bool          // otherwise the queue's settings say
	Description string
	// Strict refuses to repeat an ack, which in a transaction would repeat its publishes.
	Strict bool

	repeated bool
}

func (*Settle) kind() opKind { return opSettle }

func (o *Settle) code(c *codec.Coder) {
	codec.Int(c, &o.Verb)
	codec.Int(c, &o.Queue)
	codec.Int(c, &o.Lease)
	codec.Int(c, &o.Seq)
	c.Flags(&o.HasAfter, &o.Strict)
	codec.Int(c, &o.After)
	c.String(&o.Description)
}

func (o *Settle) check(s *State) error {
	q := s.queueByID[uint64(o.Queue)]
	if q == nil {
		return code.LeaseLost.Errorf("the receipt's queue has been deleted")
	}
	if t, _ := q.tries.Get(o.Seq); t.lease != o.Lease || o.Lease == 0 {
		if o.repeated = o.Verb == Ack && !o.Strict && s.wasAcked(q, o.Receipt); o.repeated {
			return nil
		}
		return code.LeaseLost.Errorf("the message was settled or has gone to someone else; extend the lease sooner, or ask for a longer one")
	}
	if o.Verb == Reject && q.kind != named {
		return code.Conflict.Errorf("a message in %q cannot be rejected again; ack it to discard it, or release it", q.name)
	}
	if o.Verb == Ack {
		s.reserve(q, -1)
	}
	return nil
}

func (o *Settle) apply(s *State) {
	q := s.queueByID[uint64(o.Queue)]
	t, held := q.tries.Get(o.Seq)
	if o.repeated || !held {
		return
	}
	switch o.Verb {
	case Ack:
		s.remove(q, o.Seq, o.Lease)
		q.totals.Acked++
	case Reject:
		s.move(q, q.invalid, o.Seq, Note{Reason: ReasonRejected, Description: o.Description})
	case Extend:
		holder := t.holder
		s.halt(q, o.Seq, &t)
		t.phase, t.holder, t.due = leased, holder, s.leaseEnd(q, o.After)
		s.start(q, o.Seq, t)
	case Release, Return:
		t.lease = 0
		q.tries.Set(o.Seq, t)
		switch {
		case o.Verb == Return:
			s.giveBack(q, o.Seq, o.After)
		case o.HasAfter:
			s.fail(q, o.Seq, o.After, cmp.Or(o.Description, "it was released"))
		default:
			s.fail(q, o.Seq, bySchedule, cmp.Or(o.Description, "it was released"))
		}
	}
}

func messageOf(q *queue, seq uint64) xxh3.Uint128 { return xxh3.Uint128{Hi: q.id, Lo: seq} }

// noteWinner remembers enough to tell a repeated ack from a stale one. The
// usual case, a first lease that was acknowledged, needs nothing.
func (s *State) noteWinner(q *queue, seq uint64, t try, winner uint32) {
	if _, known := s.winners.recall(messageOf(q, seq)); known || t.contested || winner == 0 {
		s.winners.note(fact{messageOf(q, seq), uint64(winner), s.now.Running})
	}
}

func (s *State) wasAcked(q *queue, r Receipt) bool {
	if winner, known := s.winners.recall(messageOf(q, r.Seq)); known {
		return winner == uint64(r.Lease)
	}
	parked := q.kind == named && (q.dead.owed.Has(r.Seq) || q.invalid.owed.Has(r.Seq))
	return !parked && !q.owed.Has(r.Seq)
}
