package hub

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// FrameStats describes one stored frame.
type FrameStats struct {
	Bytes, Commits int
	Append         time.Duration // for the log to store it, fsync included
	Commit         time.Duration // from its first commit's arrival until it was applied
}

// Stats is the hub at one moment. Counts of traffic are this node's, since it started.
type Stats struct {
	Protocols     map[string]Traffic
	Subscriptions int
	// Refused counts the publishes, commits and connections that were turned away.
	Refused map[code.Code]uint64
	// Dropped counts, by reason, every message that was accepted and will not reach someone who wanted it.
	Dropped map[string]uint64

	Sessions, OnlineSessions, OwedToSessions, Retained, Delayed int

	StoreBytes, MaxStoreBytes, FreeBytes, HistoryBytes, StateBytes int64
	Checkpoints                                                    uint64
	// Full is why publishes are being refused, if they are.
	Full error
}

// Traffic is the connections and messages of one protocol.
type Traffic struct {
	Connections         int
	Received, Delivered uint64
}

type traffic struct {
	connections      int    // guarded by registry.mu
	delivered        uint64 // guarded by live.mu
	received, pulled atomic.Uint64
}

type counters struct {
	volatileDropped, oversizeDropped, checkpoints atomic.Uint64
	space                                         atomic.Pointer[store.Space]

	mu       sync.Mutex
	refusals map[code.Code]uint64
}

// refused counts err and returns it.
func (c *counters) refused(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusals == nil {
		c.refusals = map[code.Code]uint64{}
	}
	c.refusals[code.Of(err)]++
	return err
}

// Stats takes time in proportion to the number of queues and sessions.
func (h *Hub) Stats() Stats {
	counts, space := h.pacer(h.ctx, false).counts(), h.counters.space.Load()
	stats := Stats{
		Protocols: map[string]Traffic{},
		Dropped: map[string]uint64{
			"expired": counts.Dropped.Expired, "overflowed": counts.Dropped.Overflowed, "purged": counts.Dropped.Purged,
			"deleted": counts.Dropped.Abandoned, "interrupted": counts.Dropped.Interrupted, "damaged": counts.Dropped.Damaged,
			"unacceptable":    counts.Dropped.Unacceptable + h.counters.oversizeDropped.Load(),
			"slow_subscriber": h.counters.volatileDropped.Load(),
		},
		Sessions: counts.Sessions, OnlineSessions: counts.Online, OwedToSessions: counts.OwedToSessions,
		Retained: counts.Retained, Delayed: counts.Delayed,
		StoreBytes: space.UsedBytes, MaxStoreBytes: h.config.MaxStoreBytes, FreeBytes: space.FreeBytes,
		StateBytes: counts.Bytes, Checkpoints: h.counters.checkpoints.Load(),
		// The store is measured only now and then, and the history is part of it.
		HistoryBytes: min(view(h, (*state.State).HistoryBytes), space.UsedBytes),
	}
	if full := h.quota.full.Load(); full != nil {
		stats.Full = *full
	}
	h.counters.mu.Lock()
	stats.Refused = maps.Clone(h.counters.refusals)
	h.counters.mu.Unlock()

	h.live.mu.Lock()
	defer h.live.mu.Unlock()
	h.conns.mu.Lock()
	defer h.conns.mu.Unlock()
	stats.Subscriptions = h.live.taps.Len()
	for name, t := range h.conns.protocols {
		stats.Protocols[name] = Traffic{t.connections, t.received.Load(), t.delivered + t.pulled.Load()}
	}
	return stats
}
