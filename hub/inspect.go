package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/state"
)

func (h *Hub) queue(name string) (QueueInfo, error) {
	return viewOrErr(h, func(s *state.State) (QueueInfo, error) { return s.Queue(name) })
}

// Queue describes a queue that the client may consume.
func (c *Conn) Queue(_ context.Context, name string) (QueueInfo, error) {
	if err := checkQueue(c.Identity(), name); err != nil {
		return QueueInfo{}, err
	}
	info, err := c.hub.queue(name)
	if err != nil {
		return info, err
	}
	return info, c.hub.age(&info)
}

// Queues lists the queues that the client may consume, by name.
func (c *Conn) Queues(context.Context) ([]QueueInfo, error) {
	infos := slices.DeleteFunc(view(c.hub, (*state.State).Queues), func(info QueueInfo) bool {
		return checkQueue(c.Identity(), info.Name) != nil
	})
	for i := range infos {
		if err := c.hub.age(&infos[i]); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// age fills in OldestAge.
func (h *Hub) age(info *QueueInfo) error {
	at, ok := h.locate(info.Oldest)
	if ok && at.Carried { // the frame is newer than the message
		r := reader{hub: h}
		var err error
		if ok, err = r.read(info.Oldest); err != nil {
			return err
		}
		at.Steady = r.stored.Steady
	}
	if ok {
		info.OldestAge = max(h.clock.now().Steady-at.Steady, 0)
	}
	return nil
}

func (h *Hub) owed(name string, after uint64, limit int) ([]state.Owed, error) {
	return viewOrErr(h, func(s *state.State) ([]state.Owed, error) { return s.Peek(name, after, limit) })
}

// Peek looks at a queue's messages without leasing them. Attempt is how many each has had.
func (c *Conn) Peek(_ context.Context, name string, after Cursor, limit int) (page Page, err error) {
	limit, err = checkLimit(limit)
	if err = cmp.Or(err, checkQueue(c.Identity(), name)); err != nil {
		return Page{}, err
	}
	owed, err := c.hub.owed(name, after.seq, limit+1)
	var d Delivery
	r := reader{hub: c.hub}
	page.Next = c.hub.cursor(after.seq)
	for _, m := range owed {
		ok, err := r.deliver(m.Seq, &d)
		if err != nil {
			return Page{}, err
		}
		d.Attempt = int(m.Attempts)
		if d.explain(m.Note); ok && !page.add(&d, limit) {
			break
		}
	}
	return page, err
}

// SessionInfo is a session at one moment.
type SessionInfo = state.SessionInfo

// A SessionQuery asks for a page of sessions, by client id.
type SessionQuery struct {
	Search, After string
	Limit         int
}

// Sessions lists the sessions of all nodes for an admin.
func (c *Conn) Sessions(q SessionQuery) ([]SessionInfo, error) {
	if err := c.checkAdmin("list sessions"); err != nil {
		return nil, err
	}
	return view(c.hub, func(s *state.State) []SessionInfo {
		return s.Sessions(q.Search, q.After, cmp.Or(q.Limit, defaultPageSize))
	}), nil
}
