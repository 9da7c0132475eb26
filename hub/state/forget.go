package state

import (
	"slices"

	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// A Loss is how many messages someone was owed whose bodies are gone.
type Loss struct {
	Holder   string
	Messages int
}

// Forget drops every message in a frame that is lost, and the history up to
// the last of them. It is for repair: no frame could say this, and so the
// state must be saved as a checkpoint afterwards.
func (s *State) Forget(lost func(index uint64) bool) (losses []Loss) {
	for _, e := range slices.Collect(s.extents.from(0)) {
		if lost(e.index) {
			s.extents.remove(e.first, e.last)
			s.floor = max(s.floor, e.last)
		}
	}
	s.history.Trim(s.floor)
	report := func(holder string, owed *seqset.Set, drop func(seq uint64)) {
		var gone seqset.Set
		for seq := range owed.From(0) {
			if _, ok := s.Locate(seq); !ok {
				gone.Add(seq)
			}
		}
		for seq := range gone.From(0) {
			drop(seq)
		}
		if gone.Len() > 0 {
			losses = append(losses, Loss{holder, gone.Len()})
		}
	}
	for _, q := range s.queues.Values() {
		report("queue "+q.name, &q.owed, func(seq uint64) { s.drop(q, seq, &s.dropped.Damaged) })
	}
	for _, sess := range s.sessions.Values() {
		report("session "+sess.client, &sess.owed, func(seq uint64) { s.drop(&sess.queue, seq, &s.dropped.Damaged) })
	}
	topics := map[uint64]string{}
	s.retained.Scan(func(name string, v retainedValue) bool {
		topics[v.seq] = name
		return true
	})
	report("retained values and delayed messages", &s.pinned, func(seq uint64) {
		if s.dropped.Damaged++; topics[seq] != "" {
			s.clearRetained(topics[seq])
		} else {
			s.undelay(seq)
		}
	})
	return losses
}
