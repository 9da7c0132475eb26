package state

import (
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A Place is what has become of a message in one queue or session.
type Place struct {
	Queue, Session string // one of them
	// State is ready, leased, retrying, blocked (behind its key), delayed, dead or invalid;
	// or absent, for a queue that is bound to the topic and does not owe the message.
	State    string
	Attempts int
	Note     Note
}

// maxSessionPlaces keeps a broadcast to a fleet from making a list of the fleet.
const maxSessionPlaces = 100

// Places says who is owed a message on the given topic.
func (s *State) Places(seq uint64, name string) (places []Place) {
	delayed, _ := s.delayed.Get(seq)
	for _, q := range s.queues.Values() {
		bound := name == QueuePrefix+q.name || slices.ContainsFunc(q.settings.Topics, func(f string) bool { return topic.Match(f, name) })
		switch {
		case q.owed.Has(seq):
			places = append(places, q.place(seq))
		case slices.Contains(delayed.queues, q.id):
			places = append(places, Place{Queue: q.name, State: "delayed"})
		case bound && (q.kind != named || !q.dead.owed.Has(seq) && !q.invalid.owed.Has(seq)):
			places = append(places, Place{Queue: q.name, State: "absent"})
		}
	}
	limit := len(places) + maxSessionPlaces
	s.sessions.Scan(func(client string, sess *session) bool {
		if sess.owed.Has(seq) {
			place := sess.place(seq)
			place.Session = client
			places = append(places, place)
		}
		return len(places) < limit
	})
	return places
}

func (q *queue) place(seq uint64) Place {
	t, _ := q.tries.Get(seq)
	p := Place{Queue: q.name, State: "blocked", Attempts: int(t.attempts), Note: q.note(seq)}
	switch {
	case q.kind == parking:
		p.State, p.Attempts = q.name[strings.LastIndex(q.name, ":")+1:], int(p.Note.Attempts)
	case t.phase == leased:
		p.State = "leased"
	case t.phase == resting:
		p.State = "retrying"
	case q.ready.Has(seq):
		p.State = "ready"
	}
	return p
}

// IsPinned reports whether a message is a retained value, or delayed and not yet due.
func (s *State) IsPinned(seq uint64) bool { return s.pinned.Has(seq) }
