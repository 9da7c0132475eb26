package state

import (
	"container/list"
	"time"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

type queueKind uint8

const (
	named   queueKind = iota
	parking           // NAME:dead, NAME:invalid or hub:invalid: nothing in it expires or fails again
	shared            // an MQTT shared subscription: it lasts while a session has that
	private           // a session's
)

// A queue is the messages still owed to someone, and the leases on them.
//
// Each message in owed is in exactly one of four places: ready, leased,
// waiting to be retried, or in line behind another message of its key.
type queue struct {
	id       uint64
	name     string
	kind     queueKind
	settings QueueSettings
	paused   bool
	filler   string // the node that is rewinding it; nothing is leased meanwhile

	// wasUnfiltered is set if the previous settings took every message.
	wasUnfiltered bool

	owed, ready seqset.Set
	traits      btree.Map[uint64, traits] // only for messages with a key or a ttl
	tries       tries                     // only for messages that have been leased
	notes       btree.Map[uint64, Note]   // only in a parking queue
	lastLease   uint32
	turns       list.List // of *consumer with credit, next to be served first
	totals      Totals

	// Derived.
	parent, dead, invalid               *queue
	session                             *session
	routes                              []*route
	lines                               map[uint64]line // by key
	leased, resting, delayed, consumers int

	// Scratch.
	stirred              bool
	routedIn, reservedBy uint64
	routedAt, reserved   int
}

type traits struct {
	key     uint64
	expires time.Duration // steady time
	// fleeting marks a reply that is dropped, and not dead-lettered, when it expires.
	// Anyone may send one, so it must not be able to fill a queue for good.
	fleeting bool
}

// longAgo is an expiry that has passed and needs no timer.
const longAgo time.Duration = -1

// Totals counts what has become of a queue's messages.
type Totals struct{ Added, Acked, Dead, Invalid, Dropped, FilterErrors uint64 }

// The reasons for which a message is parked, besides the code that refused it at the door.
const (
	ReasonMaxAttempts  = "max_attempts"
	ReasonExpired      = "expired"
	ReasonRejected     = "rejected"
	ReasonFilterFailed = "filter_failed"
)

// A Note says why a message is in a parking queue.
type Note struct {
	Reason, Description string
	Attempts            uint32
}

func (n *Note) code(c *codec.Coder) {
	c.String(&n.Reason)
	c.String(&n.Description)
	codec.Int(c, &n.Attempts)
}

// expiredUntried goes without saying in a dead-letter queue, so that a whole backlog can expire at no cost in memory.
var expiredUntried = Note{Reason: ReasonExpired, Description: "its ttl passed"}

func (q *queue) note(seq uint64) Note {
	if n, ok := q.notes.Get(seq); ok || q.kind != parking {
		return n
	}
	return expiredUntried
}

// enqueue makes q owe a message, unless it already does.
func (s *State) enqueue(q *queue, seq uint64, t traits) bool {
	if !q.owed.Add(seq) {
		return false
	}
	if q.totals.Added++; q.settings.Relay {
		t.key = 0
	}
	if t != (traits{}) {
		q.traits.Set(seq, t)
	}
	if t.expires > 0 {
		s.steadyTimers.set(timer{t.expires, messageExpires, q.id, seq})
	}
	if t.key == 0 || q.joinLine(t.key, seq) {
		s.makeReady(q, seq)
	}
	if q.settings.DropOldest && q.settings.MaxMessages > 0 && q.owed.Len() > q.settings.MaxMessages {
		if oldest, ok := q.ready.Min(); ok {
			s.drop(q, oldest, &s.dropped.Overflowed)
		} else {
			s.drop(q, seq, &s.dropped.Overflowed)
		}
	}
	return true
}

func (s *State) makeReady(q *queue, seq uint64) {
	q.ready.Add(seq)
	s.stir(q)
}

// remove makes q forget a message, wherever it is. winner is the lease that acknowledged it, if any.
func (s *State) remove(q *queue, seq uint64, winner uint32) {
	q.owed.Remove(seq)
	q.ready.Remove(seq)
	q.notes.Delete(seq)
	if t, tried := q.forgetTry(seq); tried && q.kind != private {
		s.halt(q, seq, &t)
		s.noteWinner(q, seq, t, winner)
	} else if q.kind == private {
		s.forgetForSession(q.session, seq, t)
	}
	if t, ok := q.traits.Delete(seq); ok {
		if t.expires != 0 {
			s.steadyTimers.stop(timer{t.expires, messageExpires, q.id, seq})
		}
		if t.key != 0 {
			s.leaveLine(q, t.key, seq)
		}
	}
}

func (s *State) drop(q *queue, seq uint64, counter *uint64) {
	s.remove(q, seq, 0)
	q.totals.Dropped++
	*counter++
}

// dropAll empties q, in time that does not depend on a plain backlog's size.
func (s *State) dropAll(q *queue, counter *uint64) {
	for seq := range q.tries.all {
		s.drop(q, seq, counter)
	}
	q.traits.Scan(func(seq uint64, t traits) bool {
		s.steadyTimers.stop(timer{t.expires, messageExpires, q.id, seq})
		return true
	})
	q.totals.Dropped += uint64(q.owed.Len())
	*counter += uint64(q.owed.Len())
	q.owed, q.ready, q.lines = seqset.Set{}, seqset.Set{}, nil
	q.traits.Clear()
	q.notes.Clear()
}

// move takes a message from q to one of its parking queues.
func (s *State) move(q, to *queue, seq uint64, note Note) {
	try, _ := q.tries.Get(seq)
	traits, _ := q.traits.Get(seq)
	note.Attempts = try.attempts
	s.remove(q, seq, 0)
	s.park(to, seq, traits.key, note)
}

func (s *State) park(q *queue, seq, key uint64, note Note) {
	if note != expiredUntried {
		q.notes.Set(seq, note)
	}
	switch from, added := q.parent, s.enqueue(q, seq, traits{key: key}); {
	case from == nil || !added:
	case q == from.dead:
		from.totals.Dead++
	case note.Reason == ReasonFilterFailed:
		from.totals.FilterErrors++
		fallthrough
	default:
		from.totals.Invalid++
	}
}

func (s *State) hasExpired(q *queue, seq uint64) bool {
	t, _ := q.traits.Get(seq)
	return t.expires != 0 && t.expires <= s.now.Steady
}

func (s *State) expire(q *queue, seq uint64) {
	if t, _ := q.traits.Get(seq); q.kind == named && !t.fleeting {
		s.move(q, q.dead, seq, expiredUntried)
	} else {
		s.drop(q, seq, &s.dropped.Expired)
	}
}

// expireUnlessLeased lets a consumer finish. If it fails, the message expires then.
func (s *State) expireUnlessLeased(q *queue, seq uint64) {
	if q.kind == private {
		s.preserve(q.session)
	}
	if t, _ := q.tries.Get(seq); t.phase != leased {
		s.expire(q, seq)
		return
	}
	// Marked as fired, so that loading a checkpoint does not set the timer again.
	t, _ := q.traits.Get(seq)
	t.expires = longAgo
	q.traits.Set(seq, t)
}

// nextReady takes the oldest ready message that has not expired.
func (s *State) nextReady(q *queue) (seq uint64, ok bool) {
	for {
		if seq, ok = q.ready.Min(); !ok {
			return 0, false
		}
		if !s.hasExpired(q, seq) {
			q.ready.Remove(seq)
			return seq, true
		}
		s.expire(q, seq)
	}
}
