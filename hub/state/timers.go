package state

import (
	"cmp"
	"math/bits"
	"time"

	"github.com/tidwall/btree"
)

type timerKind uint8

const (
	leaseEnds timerKind = iota
	willDue
	sessionEnds
	memberLeaves
	retryDue
	messageExpires
	retainedExpires
	delayEnds
)

type timer struct {
	due     time.Duration
	kind    timerKind
	id, seq uint64
}

// timers is a set of timers in the order in which they fire. The messages of
// one batch are due together, so up to 64 neighbours share an entry.
type timers struct{ groups *btree.BTreeG[timerGroup] }

type timerGroup struct {
	timer        // with seq rounded down
	seqs  uint64 // a bit for each from there
}

func newTimers() timers {
	return timers{btree.NewBTreeGOptions(func(a, b timerGroup) bool {
		if a.due != b.due {
			return a.due < b.due
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id), cmp.Compare(a.seq, b.seq)) < 0
	}, btree.Options{NoLocks: true, Degree: 16})}
}

func (ts timers) groupOf(t timer) (g timerGroup, bit uint64) {
	g.timer, bit = timer{t.due, t.kind, t.id, t.seq &^ 63}, 1<<(t.seq%64)
	stored, _ := ts.groups.Get(g)
	g.seqs = stored.seqs
	return g, bit
}

func (ts timers) set(t timer) {
	g, bit := ts.groupOf(t)
	g.seqs |= bit
	ts.groups.Set(g)
}

func (ts timers) stop(t timer) {
	switch g, bit := ts.groupOf(t); {
	case g.seqs == bit:
		ts.groups.Delete(g)
	case g.seqs&bit != 0:
		g.seqs &^= bit
		ts.groups.Set(g)
	}
}

func (g timerGroup) first() timer {
	return timer{g.due, g.kind, g.id, g.seq + uint64(bits.TrailingZeros64(g.seqs))}
}

// pop takes the first timer, of a set that has one.
func (ts timers) pop() timer {
	g, _ := ts.groups.Min()
	ts.stop(g.first())
	return g.first()
}

func (ts timers) all(yield func(timer) bool) {
	ts.groups.Scan(func(g timerGroup) bool {
		for ; g.seqs != 0; g.seqs &= g.seqs - 1 {
			if !yield(g.first()) {
				return false
			}
		}
		return true
	})
}

// until returns how long after now the first timer is due.
func (ts timers) until(now time.Duration) time.Duration {
	if first, ok := ts.groups.Min(); ok {
		return first.due - now
	}
	return Forever
}
