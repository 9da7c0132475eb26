package hub

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A feed brings one [Receiver] its messages, in order and as fast as it takes them.
//
// While the receiver keeps up, messages go straight through. When it has no
// room the feed falls behind: it keeps positions and not bodies, and a pump
// reads those from the log until it has caught up. So a slow client costs
// little and slows nobody. All fields are guarded by live.mu.
type feed struct {
	live     *live
	conn     *Conn
	receiver Receiver

	taps         taps
	extraFilters int  // beyond the first, which count against the connection's limit
	screened     bool // a deny rule covers part of a tap
	latestOnly   bool
	presence     *state.Presence
	queue        string // of a consumer
	takerID      uint64

	// For a session.
	generation uint64
	undated    bool
	stored     bool            // its stored messages come as leases, not through its taps
	queueTaps  map[string]*tap // its $share and $queue subscriptions

	started, closed bool
	pump            nudge // set while the pump runs

	// Leases that wait to be sent.
	leases   []state.Lease
	borrowed bool   // leases is part of the frame's outcome, until the next flush
	sent     uint64 // the ordinal of the last one that was
	backlog  bool   // the state has more to lease
	// hungry is set while there is a backlog and no lease waits, so that acknowledgements are urgent. It is read without the lock.
	hungry atomic.Bool

	catchUp
	told  uint64 // the position that the receiver last heard of
	round uint64

	held      []heldMessage
	heldBytes int
	thinned   int // how many of held are known to be the latest of their topic
}

// idle reports whether a new message can go straight to the receiver.
func (f *feed) idle() bool {
	return f.started && f.pump == nil && !f.behind && len(f.leases) == 0 && len(f.held) == 0 && len(f.retains) == 0
}

// offer is given each live message that matches one of the feed's taps.
func (f *feed) offer(d *Delivery) {
	if d.Cursor.IsZero() {
		// Within a frame a stored session has yet to get that frame's leases, which may come first.
		if waits := f.backlog || f.stored && f.live.inFrame; waits || !f.idle() || !f.sendLive(d) {
			f.hold(d)
		}
		return
	}
	seq := d.Cursor.seq
	switch {
	case f.stored || f.behind || seq <= f.position:
	case f.idle() && f.sendLive(d):
		f.position, f.told = seq, seq
	default:
		f.behind, f.position = true, seq-1
		f.live.touch(f)
	}
}

func (f *feed) sendLive(d *Delivery) bool {
	if len(f.taps.list) == 1 {
		return f.sendVia(d, f.taps.list)
	}
	return f.sendVia(d, f.matching(d))
}

// sendVia reports false if the receiver has no room. A message that is not for it counts as sent.
func (f *feed) sendVia(d *Delivery, via []*tap) bool {
	if f.generation != 0 && !f.address(d, via) || d.expired || f.withholds(d) {
		return true
	}
	return f.send(d)
}

func (f *feed) withholds(d *Delivery) bool { return f.screened && withheld(f.conn.Identity(), d.Topic) }

func (f *feed) send(d *Delivery) bool {
	if !f.receiver.Deliver(d) {
		return false
	}
	f.conn.traffic.delivered++
	return true
}

func (f *feed) start() {
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	f.started = true
	f.flush()
}

func (f *feed) tellPosition() {
	if len(f.taps.list) > 0 && f.generation == 0 && f.idle() && f.told < f.live.seq {
		f.told = f.live.seq
		f.receiver.Position(f.live.hub.cursor(f.told))
	}
}

// close is release for callers that do not hold the lock.
func (f *feed) close() {
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	f.release()
}

// release ends all calls of the receiver, and gives up what the feed holds in the state.
func (f *feed) release() {
	if f.closed {
		return
	}
	l := f.live
	for _, t := range f.taps.list {
		l.taps.Remove(t.Filter.Filter, t)
	}
	delete(l.takers, f.takerID)
	delete(l.feeds, f)
	i := slices.Index(f.conn.feeds, f)
	f.conn.feeds = slices.Delete(f.conn.feeds, i, i+1)
	f.conn.extraFilters -= f.extraFilters
	f.closed, f.leases, f.held, f.catchUp = true, nil, nil, catchUp{}
	if f.pump != nil {
		f.pump.send()
	}
	if f.queue != "" {
		l.hub.note(&state.Cancel{Consumer: f.takerID, Sent: f.sent})
	}
	if f.presence != nil {
		l.hub.note(&state.Presence{Topic: f.presence.Topic, Name: f.presence.Name})
	}
}

// checkRights returns an error unless id may have all that the feed brings.
func (f *feed) checkRights(id *access.Identity) (err error) {
	if f.queue != "" {
		return checkQueue(id, f.queue)
	}
	for _, t := range f.taps.list {
		err = cmp.Or(err, f.conn.checkFilter(id, t.Filter.Filter))
	}
	for filter := range f.queueTaps {
		err = cmp.Or(err, f.conn.checkSessionFilter(id, filter))
	}
	return err
}

// end implements [taker].
func (f *feed) end(why error) {
	if f.generation != 0 {
		f.conn.end(why)
		return
	}
	f.release()
	f.receiver.Ended(why)
}

// addFeed registers a feed. live.mu is held.
func (c *Conn) addFeed(f *feed) error {
	c.fed.Store(true)
	if err := c.err(); err != nil {
		return err
	}
	if limit := c.hub.config.Limits.Subscriptions; len(c.feeds)+c.extraFilters+f.extraFilters >= limit && !c.options.Internal {
		return code.LimitReached.Errorf("a connection may have %d subscriptions; use wildcards, or raise the limit", limit)
	}
	f.live, f.conn = &c.hub.live, c
	c.feeds, c.extraFilters = append(c.feeds, f), c.extraFilters+f.extraFilters
	f.live.feeds[f] = struct{}{}
	if f.takerID != 0 {
		f.live.takers[f.takerID] = f
	}
	return nil
}
