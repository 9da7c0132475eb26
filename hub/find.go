package hub

import (
	"context"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/history"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Place is what has become of a message in one queue or session.
type Place = state.Place

// Found is a message and who is owed it.
type Found struct {
	Message Delivery
	Places  []Place
}

// searchTime bounds the search for an id that a publisher chose, which has no index.
const searchTime = 10 * time.Second

// Find looks up the newest stored message with an id, or the one at a cursor, for an admin.
func (c *Conn) Find(ctx context.Context, id string) (Found, error) {
	if err := c.checkAdmin("look messages up"); err != nil {
		return Found{}, err
	}
	h := c.hub
	r := reader{hub: h}
	var found Found
	if cursor, err := ParseCursor(id); err == nil {
		ok, err := r.deliver(cursor.seq, &found.Message)
		if err != nil {
			return Found{}, err
		}
		if ok && (found.Message.birth == cursor || found.Message.Cursor == cursor) {
			// A delayed message that has come due was stored again, under this id.
			if found.locate(h); found.Message.Delay == 0 || view(h, func(s *state.State) bool { return s.IsPinned(cursor.seq) }) {
				return found, nil
			}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for seq := view(h, (*state.State).Seq); seq > 0 && id != ""; seq-- {
		if seq < r.at.First || r.bodies == nil {
			at, _ := h.locate(seq)
			if seq = min(seq, at.Last); seq == 0 {
				break
			}
			if ctx.Err() != nil {
				return Found{}, code.Timeout.Errorf("none of the newest messages has the id %.100q, and the search stopped after %s; give its cursor instead", id, searchTime)
			}
		}
		ok, err := r.read(seq)
		if err != nil {
			return Found{}, err
		}
		if ok && r.stored.Message.ID == id {
			found.Message.load(h, seq, &r.stored, r.now())
			found.locate(h)
			// A repeat is in the log too, though nobody was given it.
			if found.stored(h) {
				return found, nil
			}
		}
	}
	return Found{}, code.NotFound.Errorf("no stored message has the id %.100q; it was volatile, or it is settled and has left the history", id)
}

func (f *Found) locate(h *Hub) {
	f.Places = view(h, func(s *state.State) []Place { return s.Places(f.Message.Cursor.seq, f.Message.Topic) })
}

// stored reports whether the message took effect: it is owed, delayed, or in the history.
func (f *Found) stored(h *Hub) bool {
	seq := f.Message.Cursor.seq
	for range h.scan(history.Range{Filters: []string{f.Message.Topic}, After: seq - 1, Through: seq}, false) {
		return true
	}
	return slices.ContainsFunc(f.Places, func(p Place) bool { return p.State != "absent" }) ||
		view(h, func(s *state.State) bool { return s.IsPinned(seq) })
}
