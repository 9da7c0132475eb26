package hub

import (
	"cmp"

	"github.com/hubbub-mq/hubbub/hub/state"
)

// SubscribeOptions says what a subscription hears.
type SubscribeOptions struct {
	// A message that matches several filters comes once.
	Filters []string
	// After resumes from the history. Without it the retained values come first.
	After Cursor
	// LatestOnly lets a receiver that has fallen behind skip to the newest message of each topic.
	LatestOnly bool

	// Presence makes the client a member of Filters[0], which must be a plain topic.
	Presence     bool
	PresenceName string // used if the identity has no name
	PresenceInfo []byte // JSON
}

// A Subscription is a live listener. It owns nothing durable.
type Subscription struct {
	feed  feed
	start Cursor
}

// Subscribe adds a subscription, which delivers nothing until it is started.
func (c *Conn) Subscribe(o SubscribeOptions, r Receiver) (*Subscription, error) {
	if err := cmp.Or(c.awaitStanding(), c.checkFilters(o.Filters)); err != nil {
		return nil, err
	}
	presence, err := c.presence(o)
	if err != nil {
		return nil, err
	}
	s := &Subscription{feed: feed{receiver: r, extraFilters: len(o.Filters) - 1, latestOnly: o.LatestOnly}}
	if err := s.open(c, o); err != nil {
		return nil, err
	}
	if presence != nil {
		// Back-pressure first: the join must be in the log before any leave, so it is noted under the lock.
		c.submit(patiently, waiter{})
		s.join(presence)
	}
	return s, nil
}

func (s *Subscription) open(c *Conn, o SubscribeOptions) error {
	h, f := c.hub, &s.feed
	h.live.mu.Lock()
	defer h.live.mu.Unlock()
	if err := c.addFeed(f); err != nil {
		return err
	}
	f.position = h.live.seq
	switch after := o.After; {
	case after.IsZero():
		f.announce = true
	case !h.knows(after):
		f.gap = true
	default:
		f.position, f.behind = after.seq, after.seq < h.live.seq
	}
	s.start, f.told = h.cursor(f.position), f.position
	for _, filter := range o.Filters {
		if f.taps.find(filter) != nil {
			continue
		}
		if t := f.tap(Filter{Filter: filter}, 0); f.announce {
			f.wantRetained(t, f.position)
		}
	}
	return nil
}

// knows reports whether c is a place in this hub's order. In a cluster it may be one that this node has yet to reach.
func (h *Hub) knows(c Cursor) bool {
	return c.epoch == h.epoch && (h.clustered() || c.seq <= view(h, (*state.State).Seq))
}

// Cursor returns where the subscription starts: it hears the messages after it.
func (s *Subscription) Cursor() Cursor { return s.start }

// Start begins delivery. Nothing is missed between Subscribe and Start.
func (s *Subscription) Start() { s.feed.start() }

// Close ends the subscription. Once it returns, the receiver is not called again.
func (s *Subscription) Close() { s.feed.close() }
