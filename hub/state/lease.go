package state

import (
	"cmp"
	"time"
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
	q.tries.Set(seq, t)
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
	t, _ := q.tries.Get(seq)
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
	t, _ := q.tries.Get(seq)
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
	t, _ := q.tries.Get(seq)
	s.rest(q, seq, t, 0)
}
