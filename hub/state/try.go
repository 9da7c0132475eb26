package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/ringmap"
)

type phase uint8

const (
	idle phase = iota // back among the ready
	leased
	resting // until its retry is due
)

// A try is the record of a message that has been leased.
type try struct {
	phase     phase
	contested bool   // it has been leased more than once
	lease     uint32 // good until the message is released or leased again; then 0 or another
	attempts  uint32
	holder    uint64 // the streaming consumer whose credit it uses
	ordinal   uint64
	due       time.Duration // leased: running time, or 0 for never; resting: steady time
}

func (t *try) code(c *codec.Coder) {
	codec.Int(c, &t.phase)
	c.Flags(&t.contested)
	codec.Int(c, &t.lease)
	codec.Int(c, &t.attempts)
	codec.Int(c, &t.holder)
	codec.Int(c, &t.ordinal)
	codec.Int(c, &t.due)
}

// tries is a queue's tries, by message.
type tries struct{ ringmap.Map[try] }

// all yields the tries in the order of their messages. They may be changed meanwhile.
func (ts *tries) all(yield func(uint64, try) bool) {
	for _, seq := range ts.Keys() {
		if t, ok := ts.Get(seq); ok && !yield(seq, t) {
			return
		}
	}
}

func (ts *tries) code(img *image) {
	if img.Reading() || ts.Len() < small {
		ts.codeNow(&img.Coder)
	} else {
		img.later((&tries{ts.Clone()}).codeNow)
	}
}

func (ts *tries) codeNow(c *codec.Coder) {
	n := c.Len(ts.Len())
	for seq, t := range ts.all {
		codec.Int(c, &seq)
		t.code(c)
	}
	for ; c.Reading() && n > 0; n-- {
		var seq uint64
		var t try
		codec.Int(c, &seq)
		t.code(c)
		ts.Set(seq, t)
	}
}

// forgetTry removes a message's try. A queue that has run empty keeps little room, and a session, of which there are many, less.
func (q *queue) forgetTry(seq uint64) (try, bool) {
	t, ok := q.tries.Take(seq)
	if q.tries.Len() == 0 && q.ready.Len() == 0 && (q.kind == private && q.tries.Cap() > 32 || q.tries.Cap() > 1024) {
		q.tries = tries{}
	}
	return t, ok
}
