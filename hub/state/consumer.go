package state

import (
	"container/list"
	"math"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// A consumer is credit held on a queue, so that a message is leased in the
// same frame that stores it.
type consumer struct {
	id     uint64
	node   string
	queue  *queue
	credit int // how many leases it may hold
	lease  time.Duration
	once   bool   // a pull: it takes one batch and is gone, and the leases stand alone
	own    bool   // it is part of the hub, whose crash says nothing about the messages
	handed uint64 // the last ordinal

	// For a $share or $queue subscription.
	session *session
	filter  string

	// Derived.
	held seqset.Set
	turn *list.Element
}

func (s *State) addConsumer(k *consumer) {
	s.consumers.Set(k.id, k)
	k.queue.consumers++
	if k.session != nil {
		k.session.consumers = append(k.session.consumers, k)
	}
}

// offerTurn puts k last in turn if it has credit and is not yet waiting.
func (s *State) offerTurn(k *consumer) {
	if k.turn == nil && k.held.Len() < k.credit {
		k.turn = k.queue.turns.PushBack(k)
		s.stir(k.queue)
	}
}

func (k *consumer) loseTurn() {
	if k.turn != nil {
		k.queue.turns.Remove(k.turn)
		k.turn = nil
	}
}

// allSent stands for "nobody knows how many leases reached the client".
const allSent = math.MaxUint64

// cancel removes k and gives its messages back at once. Those after the
// ordinal sent never reached the client, and lose no attempt.
func (s *State) cancel(k *consumer, sent uint64) {
	q := k.queue
	k.loseTurn()
	s.consumers.Delete(k.id)
	q.consumers--
	if sess := k.session; sess != nil {
		sess.consumers = slices.DeleteFunc(sess.consumers, func(other *consumer) bool { return other == k })
	}
	for seq := range k.held.From(0) {
		if t, _ := q.tries.Get(seq); t.ordinal > sent {
			s.giveBack(q, seq, 0)
		} else {
			s.fail(q, seq, 0, "its consumer went away")
		}
	}
}

func (s *State) serveConsumers(q *queue) {
	for q.ready.Len() > 0 && q.turns.Len() > 0 && !q.paused && q.filler == "" {
		k := q.turns.Front().Value.(*consumer)
		switch {
		case k.held.Len() >= k.credit: // its credit was lowered, or an extended lease took it back
			k.loseTurn()
		case !s.leaseNext(k):
		case k.once:
			for n := 1; n < k.credit && s.leaseNext(k); {
				n++
			}
			s.cancel(k, allSent)
		case k.held.Len() < k.credit:
			q.turns.MoveToBack(k.turn)
		default:
			k.loseTurn()
		}
	}
}

func (s *State) leaseNext(k *consumer) bool {
	q := k.queue
	seq, ok := s.nextReady(q)
	if !ok {
		return false
	}
	taker, handed := k.id, &k.handed
	if k.session != nil {
		s.preserve(k.session)
		taker, handed = k.session.generation, &k.session.handed
	}
	*handed++
	q.lastLease = max(q.lastLease+1, 1)
	before, contested := q.tries.Get(seq)
	t := try{
		phase: leased, contested: contested, lease: q.lastLease, attempts: before.attempts + 1,
		ordinal: *handed, due: s.leaseEnd(q, k.lease),
	}
	if !k.once {
		t.holder = k.id
	}
	s.start(q, seq, t)
	s.out.Leases = append(s.out.Leases, Lease{
		Taker: taker, Ordinal: t.ordinal, Receipt: Receipt{uint32(q.id), t.lease, seq},
		Attempt: t.attempts, Until: t.due, Note: q.note(seq), Filter: k.filter,
	})
	return true
}

// Consume adds a consumer to a queue.
type Consume struct {
	Queue  string
	Credit int
	Lease  time.Duration // 0 for the queue's
	Once   bool
	Own    bool // the consumer is the hub itself, as for a webhook

	// Result.
	Consumer uint64
}

func (*Consume) kind() opKind { return opConsume }

func (o *Consume) code(c *codec.Coder) {
	c.StringView(&o.Queue)
	codec.Int(c, &o.Credit)
	codec.Int(c, &o.Lease)
	c.Flags(&o.Once, &o.Own)
}

func (o *Consume) check(s *State) error {
	_, err := s.queue(o.Queue)
	return err
}

func (o *Consume) apply(s *State) {
	q, _ := s.queue(o.Queue)
	k := &consumer{id: s.newID(), node: s.author.Name, queue: q, credit: o.Credit, lease: o.Lease, once: o.Once, own: o.Own}
	s.addConsumer(k)
	s.offerTurn(k)
	o.Consumer = k.id
}

// Credit changes how many leases a consumer may hold. It keeps those it has.
type Credit struct {
	always
	Consumer uint64
	Credit   int
}

func (*Credit) kind() opKind { return opCredit }

func (o *Credit) code(c *codec.Coder) {
	codec.Int(c, &o.Consumer)
	codec.Int(c, &o.Credit)
}

func (o *Credit) apply(s *State) {
	if k, ok := s.consumers.Get(o.Consumer); ok {
		k.credit = o.Credit
		s.offerTurn(k)
	}
}

// Cancel removes a consumer, if it is still there.
type Cancel struct {
	always
	Consumer uint64
	Sent     uint64 // the ordinal of the last lease that reached the client
}

func (*Cancel) kind() opKind { return opCancel }

func (o *Cancel) code(c *codec.Coder) {
	codec.Int(c, &o.Consumer)
	codec.Int(c, &o.Sent)
}

func (o *Cancel) apply(s *State) {
	if k, ok := s.consumers.Get(o.Consumer); ok {
		s.cancel(k, o.Sent)
	}
}
