package state

import (
	"maps"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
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

// tries is a queue's tries, by message. Each delivery adds one and soon removes
// it, which a map does several times faster than a tree.
type tries struct {
	bySeq map[uint64]try
	peak  int
}

func (ts *tries) len() int { return len(ts.bySeq) }

func (ts *tries) get(seq uint64) (t try, ok bool) {
	t, ok = ts.bySeq[seq]
	return t, ok
}

func (ts *tries) set(seq uint64, t try) {
	if ts.bySeq == nil {
		ts.bySeq = map[uint64]try{}
	}
	ts.bySeq[seq] = t
	ts.peak = max(ts.peak, len(ts.bySeq))
}

// take removes a try. A map never shrinks, so one that has grown past keep is let go once it is empty.
func (ts *tries) take(seq uint64, keep int) (t try, ok bool) {
	t, ok = ts.bySeq[seq]
	if delete(ts.bySeq, seq); len(ts.bySeq) == 0 && ts.peak > keep {
		*ts = tries{}
	}
	return t, ok
}

// all yields the tries in the order of their messages. They may be changed meanwhile.
func (ts *tries) all(yield func(uint64, try) bool) {
	if len(ts.bySeq) == 0 {
		return
	}
	for _, seq := range slices.Sorted(maps.Keys(ts.bySeq)) {
		if t, ok := ts.bySeq[seq]; ok && !yield(seq, t) {
			return
		}
	}
}

func (ts *tries) code(img *image) {
	if img.Reading() || ts.len() < small {
		ts.codeNow(&img.Coder)
	} else {
		img.later((&tries{bySeq: maps.Clone(ts.bySeq)}).codeNow)
	}
}

func (ts *tries) codeNow(c *codec.Coder) {
	n := c.Len(ts.len())
	for seq, t := range ts.all {
		codec.Int(c, &seq)
		t.code(c)
	}
	for ; c.Reading() && n > 0; n-- {
		var seq uint64
		var t try
		codec.Int(c, &seq)
		t.code(c)
		ts.set(seq, t)
	}
}

// forgetTry removes a message's try. Sessions are many, and keep little room unless more is about to be leased.
func (q *queue) forgetTry(seq uint64) (try, bool) {
	if q.kind == private && q.ready.Len() == 0 {
		return q.tries.take(seq, 32)
	}
	return q.tries.take(seq, 4096)
}
