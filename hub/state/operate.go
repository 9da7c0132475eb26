package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Pause stops or resumes leasing. A paused queue still takes messages.
type Pause struct {
	OnQueue
	Paused bool
}

func (*Pause) kind() opKind { return opPause }

func (o *Pause) code(c *codec.Coder) {
	o.OnQueue.code(c)
	c.Flags(&o.Paused)
}

func (o *Pause) apply(s *State) {
	o.q.paused, s.out.Reconfigured = o.Paused, true
	s.stir(o.q)
}

// Purge drops all of a queue's messages, leased ones too.
type Purge struct {
	OnQueue

	// Result.
	Count int
}

func (*Purge) kind() opKind { return opPurge }

func (o *Purge) apply(s *State) {
	before := s.dropped.Purged
	s.dropDelayed(o.q, &s.dropped.Purged)
	s.dropAll(o.q, &s.dropped.Purged)
	o.Count = int(s.dropped.Purged - before)
}

// Redrive moves messages from a parking queue back to its own queue, with fresh attempts.
type Redrive struct {
	OnQueue
	Seqs []uint64

	// Result.
	Count int
}

func (*Redrive) kind() opKind { return opRedrive }

func (o *Redrive) code(c *codec.Coder) {
	o.OnQueue.code(c)
	codec.Slice(c, &o.Seqs, codec.Int)
}

func (o *Redrive) check(s *State) error {
	if err := o.OnQueue.check(s); err != nil || o.q.parent != nil {
		return err
	}
	return code.BadRequest.Errorf("%q has no queue to go back to; redrive NAME%s or NAME%s", o.Name, DeadSuffix, InvalidSuffix)
}

func (o *Redrive) apply(s *State) {
	for _, seq := range o.Seqs {
		if o.q.owed.Has(seq) {
			t, _ := o.q.traits.Get(seq)
			s.remove(o.q, seq, 0)
			s.enqueue(o.q.parent, seq, traits{key: t.key, expires: s.expiry(o.q.parent.settings.TTL)})
			o.Count++
		}
	}
}

// Refill makes a queue owe messages of the history again. It takes several to
// rewind far, and the queue leases nothing until the last, so that order holds.
type Refill struct {
	OnQueue
	Messages []Refilled
	Last     bool

	// Result.
	Count int
}

// Refilled is what a queue needs to know of a message, which only its body says.
type Refilled struct {
	Seq         uint64
	Key         string
	TTL         time.Duration // what is left
	FilterError string
}

func (*Refill) kind() opKind { return opRefill }

func (o *Refill) code(c *codec.Coder) {
	o.OnQueue.code(c)
	c.Flags(&o.Last)
	codec.Slice(c, &o.Messages, func(c *codec.Coder, m *Refilled) {
		codec.Int(c, &m.Seq)
		c.StringView(&m.Key)
		codec.Int(c, &m.TTL)
		c.String(&m.FilterError)
	})
}

func (o *Refill) check(s *State) error {
	if err := o.OnQueue.check(s); err != nil {
		return err
	}
	if o.q.kind != named {
		return code.BadRequest.Errorf("%q cannot be rewound; rewind a queue that you created", o.Name)
	}
	if len(o.Messages) > 0 && o.Messages[0].Seq <= s.floor {
		return code.Gap.Errorf("the history moved on during the rewind; start from a later point, or raise --history-size")
	}
	return nil
}

func (o *Refill) apply(s *State) {
	q := o.q
	for _, m := range o.Messages {
		if m.FilterError != "" {
			s.park(q.invalid, m.Seq, s.keyHash(m.Key), Note{Reason: ReasonFilterFailed, Description: m.FilterError})
		} else if s.enqueue(q, m.Seq, traits{key: s.keyHash(m.Key), expires: s.expiry(m.TTL, q.settings.TTL)}) {
			o.Count++
		}
	}
	if q.filler = s.author.Name; o.Last {
		q.filler = ""
		s.stir(q)
	}
}
