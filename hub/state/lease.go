package state

import (
	"cmp"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Receipt names one lease of one message.
type Receipt struct {
	Queue uint32 // 0 for a session's own message
	Lease uint32 // for a session's own message, its packet id
	Seq   uint64
}

// A Lease hands a message to a consumer or a session.
type Lease struct {
	Taker   uint64 // the consumer's id, or the session's generation
	Ordinal uint64 // counts the taker's leases
	Receipt
	Attempt uint32
	Until   time.Duration // running time; 0 if it does not time out
	Note    Note

	// For a session.
	Filter    string // the $share or $queue subscription that it came by
	QoS       uint8
	Retained  bool
	Duplicate bool
}

// start records t and sets up what its phase needs. halt undoes that.
func (s *State) start(q *queue, seq uint64, t try) {
	q.tries.set(seq, t)
	switch t.phase {
	case idle:
		s.makeReady(q, seq)
	case resting:
		q.resting++
		s.steadyTimers.set(timer{t.due, retryDue, q.id, seq})
	case leased:
		q.leased++
		if t.due != 0 {
			s.runningTimers.set(timer{t.due, leaseEnds, q.id, seq})
		}
		if k, ok := s.consumers.Get(t.holder); ok {
			k.held.Add(seq)
		}
	}
}

func (s *State) halt(q *queue, seq uint64, t *try) {
	switch t.phase {
	case idle:
		q.ready.Remove(seq)
	case resting:
		q.resting--
		s.steadyTimers.stop(timer{t.due, retryDue, q.id, seq})
	case leased:
		q.leased--
		s.runningTimers.stop(timer{t.due, leaseEnds, q.id, seq})
		if k, ok := s.consumers.Get(t.holder); ok {
			k.held.Remove(seq)
			s.offerTurn(k)
		}
	}
	t.phase, t.holder, t.due = idle, 0, 0
}

// leaseEnd returns when a lease of the given length, or else of the queue's, would end.
func (s *State) leaseEnd(q *queue, length time.Duration) time.Duration {
	if length = cmp.Or(length, q.settings.Lease); length == 0 {
		return 0
	}
	return s.now.Running + length + s.author.Lead
}

// bySchedule, as a delay, stands for the queue's retry schedule.
const bySchedule time.Duration = -1

// fail ends an attempt that did not succeed.
func (s *State) fail(q *queue, seq uint64, delay time.Duration, why string) {
	if q.settings.Relay {
		s.giveBack(q, seq, max(delay, 0))
		return
	}
	t, _ := q.tries.get(seq)
	if s.hasExpired(q, seq) {
		s.expire(q, seq)
		return
	}
	if q.kind == named && int(t.attempts) >= q.settings.MaxAttempts {
		s.move(q, q.dead, seq, Note{Reason: ReasonMaxAttempts, Description: why})
		return
	}
	if delay == bySchedule {
		delay = q.settings.RetryAfter(int(t.attempts))
	}
	s.rest(q, seq, t, delay)
}

// giveBack ends a lease whose message was never worked on, without counting the attempt.
func (s *State) giveBack(q *queue, seq uint64, delay time.Duration) {
	if s.hasExpired(q, seq) {
		s.expire(q, seq)
		return
	}
	t, _ := q.tries.get(seq)
	t.attempts--
	s.rest(q, seq, t, delay)
}

func (s *State) rest(q *queue, seq uint64, t try, delay time.Duration) {
	if s.halt(q, seq, &t); delay > 0 {
		t.phase, t.due = resting, s.now.Steady+delay
	}
	s.start(q, seq, t)
}

func (s *State) retry(q *queue, seq uint64) {
	t, _ := q.tries.get(seq)
	s.rest(q, seq, t, 0)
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
	if t, _ := q.tries.get(o.Seq); t.lease != o.Lease || o.Lease == 0 {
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
	t, held := q.tries.get(o.Seq)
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
		q.tries.set(o.Seq, t)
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
