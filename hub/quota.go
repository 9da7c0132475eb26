package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	// messageOverhead is about what a message costs in the log besides its bytes, its acknowledgement included.
	messageOverhead = 128

	measureInterval = time.Second
	// patience is how long publishers wait for the janitor to make room before they are refused.
	patience = 10 * time.Second
)

// A quota admits messages while the store has room. The room is measured now
// and then, and in between each message uses up its share.
//
// Only publishes are ever refused, so a full store can still be drained.
type quota struct {
	room atomic.Int64
	full atomic.Pointer[error] // set when there is no room to be had

	stateBytes atomic.Int64 // as last counted

	usedUp, short    nudge // wake the measuring, and the janitor
	measured, tidied broadcast
}

func (q *quota) init() { q.usedUp, q.short = newNudge(), newNudge() }

// admit waits, if the room is used up, until there is more or there will be none.
func (c *Conn) admit(bytes int) error {
	q := &c.hub.quota
	for {
		if full := q.full.Load(); full != nil && c.Identity().Admin {
			return *full
		} else if full != nil { // the names of queues and clients are not everyone's to know
			return code.Of(*full).Errorf("the hub has no room for more messages; try again later, and tell its admin, who can see what fills it")
		}
		if q.room.Load() > 0 {
			q.room.Add(-int64(bytes + messageOverhead))
			return nil
		}
		measured := q.measured.next()
		q.usedUp.send()
		select {
		case <-measured:
		case <-c.ctx.Done():
			return c.err()
		}
	}
}

// reserve is the part of the store that is kept for acknowledgements, carrying and checkpoints.
func (h *Hub) reserve() int64 {
	return min(max(cmp.Or(h.config.MaxStoreBytes, 1<<40)/8, 4<<20), 512<<20)
}

// comfort is the room below which the janitor gives up history.
func (h *Hub) comfort(room int64) int64 {
	return min(h.reserve()/2, max(room+h.counters.space.Load().UsedBytes, 0)/8)
}

func (h *Hub) stateIsFull() bool { return h.quota.stateBytes.Load() > h.config.MaxStateBytes }

// stateIsTight reports whether the janitor should give up history to save memory.
func (h *Hub) stateIsTight(bytes int64) bool { return bytes > h.config.MaxStateBytes/8*7 }

// room returns how many more bytes may be published.
func (h *Hub) room() (int64, error) {
	space, err := h.config.Store.Space()
	if err != nil {
		return 0, code.Unavailable.Errorf("cannot tell how much disk space is left: %w", err)
	}
	h.counters.space.Store(&space)
	room := space.FreeBytes - h.config.MinFreeBytes
	if limit := h.config.MaxStoreBytes; limit > 0 {
		room = min(room, limit-h.reserve()-space.UsedBytes)
	}
	return room, nil
}

// measure keeps the quota true.
func (h *Hub) measure(ctx context.Context) error {
	q := &h.quota
	var counted mark
	var nextCount time.Time
	for {
		wasFull := q.full.Load() != nil
		room, full := h.room()
		if full == nil && room <= 0 && !wasFull {
			room, full = h.awaitRoom(ctx)
		}
		if now := view(h, markOf); now != counted && !time.Now().Before(nextCount) {
			started, pace := time.Now(), h.pacer(ctx, q.room.Load() <= 0)
			counted = now
			q.stateBytes.Store(pace.counts().Bytes)
			nextCount = time.Now().Add(200 * (time.Since(started) - pace.rested))
		}
		if full == nil {
			full = h.fullness(room)
		}
		q.room.Store(room)
		if full == nil {
			if q.full.Store(nil); wasFull {
				h.log.Info("taking publishes again")
			}
		} else if q.full.Store(&full); !wasFull && ctx.Err() == nil {
			h.log.Error("refusing publishes", "cause", full)
		}
		q.measured.send()
		if !sleep(ctx, measureInterval, q.usedUp) {
			return nil
		}
	}
}

// awaitRoom returns as soon as there is room, or the janitor has done all it can.
func (h *Hub) awaitRoom(ctx context.Context) (room int64, err error) {
	q := &h.quota
	q.room.Store(0)
	deadline := time.Now().Add(patience)
	for range 2 { // the round under way may have begun before room was short
		tidied := q.tidied.next()
		q.short.send()
		for done := false; !done; {
			select {
			case <-tidied:
				done = true
			case <-time.After(20 * time.Millisecond):
			}
			if room, err = h.room(); room > 0 || err != nil || ctx.Err() != nil || time.Now().After(deadline) {
				return room, err
			}
		}
	}
	return room, nil
}

// fullness returns why there is no room, if there is none.
func (h *Hub) fullness(room int64) error {
	switch c := &h.config; {
	case room <= 0 && h.counters.space.Load().FreeBytes <= c.MinFreeBytes:
		return code.StoreFull.Errorf("the disk is down to the %d MiB that the hub keeps free; free some space, or %s", c.MinFreeBytes>>20, view(h, largest))
	case room <= 0:
		return code.StoreFull.Errorf("the store is at its limit of %d MiB; raise --max-store, or %s", c.MaxStoreBytes>>20, view(h, largest))
	case h.stateIsFull():
		return code.StoreFull.Errorf("the hub's state is at its limit of %d MiB of memory; raise --max-state, or %s", c.MaxStateBytes>>20, view(h, largest))
	}
	return nil
}

// largest says what holds the most messages.
func largest(s *state.State) string {
	type holder struct {
		name     string
		messages int
	}
	client, owed := s.FullestSession()
	holders := []holder{{fmt.Sprintf("session %.100q", client), owed}, {"the retained values", s.RetainedCount()}}
	for _, q := range s.Queues() {
		holders = append(holders, holder{"queue " + q.Name, q.Ready + q.Leased + q.Delayed},
			holder{"queue " + q.Name + state.DeadSuffix, q.Dead}, holder{"queue " + q.Name + state.InvalidSuffix, q.Invalid})
	}
	slices.SortStableFunc(holders, func(a, b holder) int { return cmp.Compare(b.messages, a.messages) })
	var names []string
	for _, h := range holders[:min(3, len(holders))] {
		if h.messages > 0 {
			names = append(names, fmt.Sprintf("%s (%d messages)", h.name, h.messages))
		}
	}
	if len(names) == 0 {
		return "wait, as no queue holds anything"
	}
	return "consume or purge " + strings.Join(names, ", ")
}
