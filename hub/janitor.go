package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

const janitorInterval = time.Second

// A janitor keeps the store small. Each round it may:
//
//  1. trim the history to its limits;
//  2. carry forward what is still owed from the oldest frames;
//  3. save a checkpoint, so that start-up has little to replay;
//  4. purge the frames that neither of the last two checkpoints needs.
//
// With nothing to gain it writes nothing. Only the node on duty tidies, but
// every node measures its own room.
type janitor struct {
	hub *Hub

	lastRound       int64 // State.LogBytes after it
	surveyed        mark  // the last survey that found nothing to carry
	surveyedPressed bool
	surveyWait      time.Time // surveys take a bounded share of the time

	saved      mark // the newest checkpoint
	savedBytes int64
	purgedTo   int64 // the log offset before which nothing is left to purge

	counted    mark // when stateBytes was
	stateBytes int64
	complained bool
}

// A mark is a place in the log.
type mark struct {
	index uint64
	bytes int64
}

func markOf(s *state.State) mark { return mark{s.Index(), s.LogBytes()} }

func newJanitor(ctx context.Context, h *Hub) (*janitor, error) {
	j := &janitor{hub: h, saved: view(h, markOf)}
	j.lastRound = j.saved.bytes
	checkpoints, err := h.config.Store.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	// A hub that keeps being restarted must still get round to a checkpoint.
	j.saved.index = 0
	if len(checkpoints) > 0 {
		j.saved.index, j.savedBytes = checkpoints[0].Index, checkpoints[0].Bytes
	}
	j.saved.bytes = view(h, func(s *state.State) int64 { return s.OffsetAfter(j.saved.index) })
	room, err := j.room()
	h.quota.set(room, nil)
	return j, err
}

func (j *janitor) run(ctx context.Context) error {
	for sleep(ctx, janitorInterval, j.hub.quota.low) {
		if err := j.round(ctx); err != nil && ctx.Err() == nil {
			j.hub.log.Warn("cannot tidy the store just now", "cause", err)
			j.judge()
			sleep(ctx, janitorInterval, nil)
		}
	}
	return nil
}

func (j *janitor) round(ctx context.Context) error {
	h := j.hub
	for h.OnDuty() {
		room, err := j.room()
		if err != nil {
			return err
		}
		if room > 0 {
			h.quota.set(room, j.stateFull()) // publishers need not wait for the tidying
		}
		more, err := j.tidy(ctx, j.reserve()/2-room)
		if err != nil {
			return err
		}
		if !more {
			break
		}
	}
	j.lastRound = view(h, (*state.State).LogBytes)
	j.judge()
	return nil
}

// reserve is the part of the store that is kept for acknowledgements, carrying and checkpoints.
func (j *janitor) reserve() int64 {
	limit := cmp.Or(j.hub.config.MaxStoreBytes, 1<<40)
	return min(max(limit/8, 4<<20), 512<<20)
}

// room returns how many more bytes may be published.
func (j *janitor) room() (int64, error) {
	config := &j.hub.config
	space, err := config.Store.Space()
	if err != nil {
		return 0, err
	}
	j.hub.counters.space.Store(&space)
	room := space.FreeBytes - config.MinFreeBytes
	if config.MaxStoreBytes > 0 {
		room = min(room, config.MaxStoreBytes-j.reserve()-space.UsedBytes)
	}
	return room, nil
}

// judge tells publishers how much room there is, or why there is none.
func (j *janitor) judge() {
	h := j.hub
	room, err := j.room()
	full := j.stateFull()
	switch {
	case err != nil:
		full = code.Unavailable.Errorf("cannot tell how much disk space is left: %w", err)
	case room <= 0:
		full = j.storeFull()
	}
	if full != nil && !j.complained {
		h.log.Error("refusing publishes", "cause", full)
	} else if full == nil && j.complained {
		h.log.Info("taking publishes again")
	}
	j.complained = full != nil
	h.quota.set(room, full)
}

func (j *janitor) storeFull() error {
	config, space := &j.hub.config, j.hub.counters.space.Load()
	if space.FreeBytes <= config.MinFreeBytes {
		return code.StoreFull.Errorf("the disk is down to the %d MiB that the hub keeps free; %s, or free some space", config.MinFreeBytes>>20, j.largest())
	}
	return code.StoreFull.Errorf("the store is at its limit of %d MiB; %s, or raise --max-store", config.MaxStoreBytes>>20, j.largest())
}

func (j *janitor) stateFull() error {
	h := j.hub
	if now := view(h, markOf); now != j.counted {
		j.counted, j.stateBytes = now, view(h, (*state.State).Counts).Bytes
	}
	if j.stateBytes <= h.config.MaxStateBytes {
		return nil
	}
	return code.StoreFull.Errorf("the hub's state is at its limit of %d MiB of memory; %s, or raise the limit", h.config.MaxStateBytes>>20, j.largest())
}

// largest says what holds the most messages.
func (j *janitor) largest() string {
	type holder struct {
		name     string
		messages int
	}
	j.hub.mu.RLock()
	s := j.hub.state
	client, owed := s.FullestSession()
	counts := s.Counts()
	holders := []holder{{fmt.Sprintf("session %.100q", client), owed}, {"the retained values", counts.Retained}}
	for _, q := range s.Queues() {
		holders = append(holders, holder{"queue " + q.Name, q.Ready + q.Leased + q.Delayed},
			holder{"queue " + q.Name + state.DeadSuffix, q.Dead}, holder{"queue " + q.Name + state.InvalidSuffix, q.Invalid})
	}
	j.hub.mu.RUnlock()

	slices.SortStableFunc(holders, func(a, b holder) int { return cmp.Compare(b.messages, a.messages) })
	var names []string
	for _, h := range holders[:min(3, len(holders))] {
		if h.messages > 0 {
			names = append(names, fmt.Sprintf("%s (%d messages)", h.name, h.messages))
		}
	}
	if len(names) == 0 {
		return "no queue holds anything, so wait"
	}
	return "consume or purge " + strings.Join(names, ", ")
}
