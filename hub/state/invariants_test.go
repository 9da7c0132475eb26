package state

import (
	"slices"

	"github.com/hubbub-mq/hubbub/hub/seqset"
)

func (sim *simulation) require(holds bool, format string, args ...any) {
	if !holds {
		sim.Helper()
		sim.Fatalf("after frame %d: "+format, append([]any{sim.state.index}, args...)...)
	}
}

func (sim *simulation) checkInvariants(s *State) {
	var running, steady int // the timers that there should be
	for _, q := range s.queueByID {
		r, st := sim.checkQueue(s, q)
		running, steady = running+r, steady+st
	}
	for _, sess := range s.sessions.Values() {
		running += count(sess.willAt != 0) + count(sess.endsAt != 0)
		sim.require(sess.packets.Len() == sess.tries.Len()+len(sess.releasing), "session %s has a packet id twice, or has lost one", sess.client)
		sim.require(sess.node == "" || sess.ready.Len() == 0, "online session %s has messages waiting and room for them", sess.client)
		sim.require(sess.node != "" || len(sess.consumers) == 0, "offline session %s has credit", sess.client)
	}
	for _, m := range s.members.Values() {
		running += count(m.leavesAt != 0)
		sim.require(len(m.nodes) > 0 == (m.leavesAt == 0), "member %s is a ghost", m.name)
	}
	for _, k := range s.consumers.Values() {
		n, _ := s.nodes.Get(k.node)
		sim.require(n.Live, "consumer %d outlived its node", k.id)
		sim.require(k.turn != nil || k.held.Len() >= k.credit, "consumer %d has credit and no turn", k.id)
	}
	steady += len(s.retainedBySeq)
	size := func(ts *timers) int { return len(slices.Collect(ts.all)) }
	sim.require(size(s.runningTimers) == running && size(s.steadyTimers) == steady && size(s.wakeTimers) == s.delayed.Len(),
		"timers: %d running for %d, %d steady for %d", size(s.runningTimers), running, size(s.steadyTimers), steady)
	sim.require(s.pinned.Len() == s.retained.Len()+s.delayed.Len(), "pinned is not the retained and the delayed")
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// checkQueue sees that each message is in exactly one place, and returns how many timers q needs.
func (sim *simulation) checkQueue(s *State, q *queue) (running, steady int) {
	var inLine seqset.Set
	for _, l := range q.lines {
		if l.waiting != nil {
			inLine.Union(l.waiting)
		}
	}
	var leasedCount, restingCount int
	outByKey := map[uint64]int{}
	for seq := range q.owed.From(0) {
		try, _ := q.tries.Get(seq)
		traits, _ := q.traits.Get(seq)
		places := count(q.ready.Has(seq)) + count(inLine.Has(seq)) + count(try.phase != idle)
		sim.require(places == 1, "message %d of %q is in %d places", seq, q.name, places)
		outByKey[traits.key] += count(!inLine.Has(seq))
		leasedCount, restingCount = leasedCount+count(try.phase == leased), restingCount+count(try.phase == resting)
		running += count(try.phase == leased && try.due != 0)
		steady += count(try.phase == resting) + count(traits.expires > 0)
		sim.require(try.phase == leased || !s.hasExpired(q, seq), "message %d of %q outlived its ttl", seq, q.name)
		sim.require(try.phase != leased || try.due == 0 || try.due > s.now.Running, "the lease on message %d outlived its deadline", seq)
	}
	for key, out := range outByKey {
		sim.require(key == 0 || out == 1, "%d messages of one key of %q are out of line", out, q.name)
	}
	sim.require(q.ready.Len()+inLine.Len()+leasedCount+restingCount == q.owed.Len(), "%q holds a message that it does not owe", q.name)
	if q.kind != private {
		sim.require(q.leased == leasedCount && q.resting == restingCount, "the counts of %q are off", q.name)
		sim.require(q.ready.Len() == 0 || q.turns.Len() == 0 || q.paused || q.filler != "", "%q has messages and consumers waiting", q.name)
	}
	return running, steady
}
