package hub

import (
	"context"
	"time"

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
// With nothing to gain it writes nothing. Only the node on duty has work for it.
type janitor struct {
	hub       *Hub
	lastRound int64 // State.LogBytes after it
	warned    time.Time

	// The last survey that found nothing to carry.
	surveyed        mark
	surveyedPressed bool
	surveyCost      cost

	saved      mark // the newest checkpoint
	savedBytes int64
	savedNeeds [2]int64 // the log offsets that the last two checkpoints need, newest first
	purgeable  uint64   // the frames before it are yet to be purged; 0 if none is
}

// A mark is a place in the log.
type mark struct {
	index uint64
	bytes int64
}

func markOf(s *state.State) mark { return mark{s.Index(), s.LogBytes()} }

func (h *Hub) keepTidy(ctx context.Context) error {
	var j *janitor
	for sleep(ctx, janitorInterval, h.quota.short) {
		if !h.OnDuty() {
			j = nil
			continue
		}
		var err error
		if j == nil {
			j, err = newJanitor(ctx, h)
		}
		if err == nil {
			err = j.round(ctx)
		}
		h.quota.tidied.send()
		if err != nil && ctx.Err() == nil {
			h.log.Warn("cannot tidy the store just now", "cause", err)
			sleep(ctx, janitorInterval, nil)
		}
	}
	return nil
}

func newJanitor(ctx context.Context, h *Hub) (*janitor, error) {
	j := &janitor{hub: h, lastRound: view(h, (*state.State).LogBytes)}
	if err := j.noteCheckpoints(ctx); err != nil {
		return nil, err
	}
	// So that a hub which keeps being restarted still gets round to a checkpoint.
	j.saved.bytes = view(h, func(s *state.State) int64 { return s.OffsetAfter(j.saved.index) })
	return j, nil
}

func (j *janitor) round(ctx context.Context) (err error) {
	quiet := view(j.hub, (*state.State).LogBytes)-j.lastRound < quietBytes
	for more := true; more && err == nil; {
		more, err = j.tidy(ctx, quiet)
	}
	j.lastRound = view(j.hub, (*state.State).LogBytes)
	return err
}

// tidy takes one step, and reports whether another may gain more.
func (j *janitor) tidy(ctx context.Context, quiet bool) (more bool, err error) {
	h := j.hub
	room, err := h.room()
	if err != nil {
		return false, err
	}
	short := h.comfort(room) - room
	if h.stateIsTight(h.quota.stateBytes.Load()) && h.stateIsTight(h.pacer(ctx, true).counts().Bytes) {
		short = max(short, 1)
		if view(h, func(s *state.State) bool { return s.HasStaleIDs(h.clock.now()) }) {
			h.note() // ids are forgotten only by a frame, and refused publishes make none
		}
	}
	trimmed, err := j.trim(ctx, short)
	if err != nil {
		return false, err
	}
	if trimmed && short > 0 && time.Since(j.warned) > time.Hour {
		j.warned = time.Now()
		h.log.Warn("giving up history early, for lack of disk space or memory; see --max-store, --min-free and --max-state")
	}
	carried, err := j.carry(ctx, quiet, short > 0)
	if err != nil {
		return false, err
	}
	err = j.checkpointAndPurge(ctx, quiet, short > 0)
	return carried || trimmed && short > 0, err
}
