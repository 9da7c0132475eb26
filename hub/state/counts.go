package state

// Counts is the size of the state.
type Counts struct {
	Sessions, Online, Retained, Delayed, OwedToSessions int
	Dropped                                             Drops
	// Bytes estimates the memory that the state holds.
	Bytes int64
}

// Counts is called unlocked. It visits the sessions in turns, and so need not be of one moment.
func (s *State) Counts(turns Turns) Counts {
	turns.Lock()
	c := Counts{
		Sessions: s.sessions.Len(), Online: len(s.online), Retained: s.retained.Len(),
		Delayed: s.delayed.Len(), Dropped: s.dropped,
	}
	c.Bytes = int64(s.history.Bytes() + (runBytes+100)*s.extents.runs.Len() + 100*(s.sizes.Len()+s.ids.len()+s.winners.len()) +
		150*(s.retained.Len()+s.delayed.Len()) + s.retainedBytes + 1000*s.members.Len())
	for _, q := range s.queues.Values() {
		c.Bytes += q.bytes()
	}
	sessions := s.sessions.Copy()
	turns.Unlock()

	eachInTurns(sessions, turns, func(sess *session) {
		c.Bytes += sess.bytes() + int64(len(sess.client)+len(sess.will)+sess.filterBytes)
		c.OwedToSessions += sess.owed.Len()
	}, turns.Rest)
	return c
}

func (q *queue) bytes() int64 {
	return int64(1200 + 2*q.owed.Len() + 120*(q.traits.Len()+q.tries.Len()+q.notes.Len()))
}

// RetainedCount returns the number of retained values.
func (s *State) RetainedCount() int { return s.retained.Len() }
