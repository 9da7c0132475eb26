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
type timers struct {
	groups *btree.BTreeG[*timerGroup]
	recent *timerGroup // one of them, which is likely to be wanted next
	probe  timerGroup
}

type timerGroup struct {
	timer        // with seq rounded down
	seqs  uint64 // a bit for each from there
}

func newTimers() *timers {
	return &timers{groups: btree.NewBTreeGOptions(func(a, b *timerGroup) bool {
		if a.due != b.due {
			return a.due < b.due
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id), cmp.Compare(a.seq, b.seq)) < 0
	}, btree.Options{NoLocks: true, Degree: 16})}
}

// groupOf returns the group that has t or would, if there is one yet.
func (ts *timers) groupOf(t timer) (g *timerGroup, bit uint64) {
	if ts.probe.timer = (timer{t.due, t.kind, t.id, t.seq &^ 63}); ts.recent == nil || ts.recent.timer != ts.probe.timer {
		ts.recent, _ = ts.groups.Get(&ts.probe)
	}
	return ts.recent, 1 << (t.seq % 64)
}

func (ts *timers) set(t timer) {
	if g, bit := ts.groupOf(t); g != nil {
		g.seqs |= bit
	} else {
		ts.recent = &timerGroup{ts.probe.timer, bit}
		ts.groups.Set(ts.recent)
	}
}

func (ts *timers) stop(t timer) {
	if g, bit := ts.groupOf(t); g != nil {
		if g.seqs &^= bit; g.seqs == 0 {
			ts.groups.Delete(g)
			ts.recent = nil
		}
	}
}

func (g timerGroup) first() timer {
	return timer{g.due, g.kind, g.id, g.seq + uint64(bits.TrailingZeros64(g.seqs))}
}

// pop takes the first timer, of a set that has one.
func (ts *timers) pop() timer {
	g, _ := ts.groups.Min()
	t := g.first()
	ts.stop(t)
	return t
}

func (ts *timers) all(yield func(timer) bool) {
	ts.groups.Scan(func(group *timerGroup) bool {
		for g := *group; g.seqs != 0; g.seqs &= g.seqs - 1 {
			if !yield(g.first()) {
				return false
			}
		}
		return true
	})
}

// until returns how long after now the first timer is due.
func (ts *timers) until(now time.Duration) time.Duration {
	if first, ok := ts.groups.Min(); ok {
		return first.due - now
	}
	return Forever
}
