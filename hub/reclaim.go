package hub

import (
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

const (
	// A checkpoint is due when the log has grown by this much, or by the last one's size if that is more.
	checkpointBytes  = 32 << 20
	checkpointFrames = 20_000

	// worthReclaiming is the least that justifies copying or two checkpoints.
	worthReclaiming = 1 << 20
	// windfall is how many checkpoints' worth of garbage justifies them under traffic. It is more than the regular ones leave.
	windfall = 4
	// quietBytes is the most that the log grows in a round of a quiet hub.
	quietBytes   = 64 << 10
	maxCarryStep = 64 << 20
)

// trim raises the history's floor, and further if the store is short of some
// bytes. It lets the history overshoot by a sixteenth, so that a trickle of old
// messages is not a trickle of writes.
func (j *janitor) trim(ctx context.Context, short int64) (trimmed bool, err error) {
	h := j.hub
	age, bytes, now := h.config.History, h.config.HistoryBytes, h.clock.now()
	h.mu.RLock()
	s := h.state
	_, floor := s.History()
	due := s.FloorFor(now, age+max(age/16, time.Second), bytes+bytes/16) > floor
	if short > 0 {
		held := s.HistoryBytes()
		due, bytes = true, min(bytes, held-max(short, held/4))
	}
	raised := s.FloorFor(now, age, bytes)
	h.mu.RUnlock()
	if !due || raised <= floor {
		return false, nil
	}
	return true, h.commit(ctx, &state.Trim{Floor: raised})
}

// A cost is the time that some work took, and how much of it was spent resting.
type cost struct {
	started      time.Time
	took, rested time.Duration
}

// paidAt returns when the work may be repeated, if it is to take a twentieth of the time.
// Its rests count only under traffic, so that space comes back soon after that ends.
func (c cost) paidAt(quiet bool) time.Time {
	if quiet {
		return c.started.Add(20 * (c.took - c.rested))
	}
	return c.started.Add(20 * c.took)
}

// carry copies forward what keeps the oldest frames from being purged, if that frees more than it copies.
func (j *janitor) carry(ctx context.Context, quiet, pressed bool) (carried bool, err error) {
	h, started := j.hub, time.Now()
	h.mu.RLock()
	_, needed := h.state.Needs()
	now, belowFloor := markOf(h.state), h.state.LogBytes()-h.state.HistoryBytes()-needed
	h.mu.RUnlock()
	if belowFloor <= 0 || now == j.surveyed && pressed == j.surveyedPressed || !pressed && started.Before(j.surveyCost.paidAt(quiet)) {
		return false, nil
	}
	policy := state.Policy{Gain: 1, MinBytes: worthReclaiming, StepBytes: min(maxCarryStep, h.reserve()/2)}
	if pressed {
		policy.Gain = 0.125
	}
	pace := h.pacer(ctx, pressed)
	moves := freeze(h, func(s *state.State) *state.Survey { return s.Survey(pace) }).Plan(policy)
	if len(moves) == 0 {
		j.surveyed, j.surveyedPressed, j.surveyCost = now, pressed, cost{started, time.Since(started), pace.rested}
		return false, nil
	}
	r, tidied := reader{hub: h, glance: &glance{onRead: pace.reads.read}}, time.Now()
	for _, move := range moves {
		// A long carry holds up neither the rest of the round nor the space that it has freed so far.
		if time.Since(tidied) >= janitorInterval && !quiet {
			if room := h.quota.room.Load(); !pressed && room < h.comfort(room) {
				return true, nil // the next step is in a hurry
			}
			if _, err := j.trim(ctx, 0); err != nil {
				return false, err
			}
			if err := j.checkpointAndPurge(ctx, quiet, pressed); err != nil {
				return false, err
			}
			tidied = time.Now()
		}
		if err := r.carry(ctx, &move, pace); err != nil {
			return false, err
		}
		carried = carried || len(move.Messages) > 0
	}
	return carried, nil
}

// carry reads the messages of a move, and commits it.
func (r *reader) carry(ctx context.Context, move *state.Move, pace *pacer) error {
	bytes := 0
	for _, seq := range move.Seqs {
		pace.Rest()
		ok, err := r.read(seq)
		if err != nil {
			return err
		}
		if ok { // or another node has carried it, and this move will be refused
			move.Messages = append(move.Messages, state.NewCarried(seq, &r.stored))
			bytes += r.stored.Message.Size() + messageOverhead
		}
	}
	defer pace.reads.wrote(bytes)
	return r.hub.commit(ctx, &move.Carry)
}

// checkpointsDue returns 1 if the log has grown enough. It returns the 2 that it takes
// to free what is no longer needed if that is much, or if eager.
func (j *janitor) checkpointsDue(ctx context.Context, eager bool) (int, error) {
	h := j.hub
	h.mu.RLock()
	now := markOf(h.state)
	needs, needsOffset := h.state.Needs()
	h.mu.RUnlock()

	worthTwo := windfall * max(checkpointBytes, j.savedBytes)
	if eager {
		worthTwo = max(worthReclaiming, j.savedBytes/4)
	}
	if needsOffset-j.savedNeeds[1] >= worthTwo {
		if first, _, err := h.config.Store.Bounds(ctx); err != nil || needs > first+1 {
			return 2, err
		}
	}
	grown := now.bytes - j.saved.bytes
	if grown >= max(checkpointBytes, j.savedBytes) || now.index-j.saved.index >= checkpointFrames && grown >= j.savedBytes/4 {
		return 1, nil
	}
	return 0, nil
}

func (j *janitor) checkpointAndPurge(ctx context.Context, quiet, pressed bool) error {
	eager := quiet || pressed
	due, err := j.checkpointsDue(ctx, eager)
	for ; due > 0 && err == nil; due-- {
		err = j.checkpoint(ctx, pressed)
	}
	if err != nil || j.purgeable == 0 {
		return err
	}
	if err = j.hub.config.Store.Purge(ctx, j.purgeable, eager); err == nil && eager {
		j.purgeable = 0
	}
	return err
}

func (j *janitor) checkpoint(ctx context.Context, pressed bool) error {
	h := j.hub
	h.mu.Lock()
	snapshot, at := h.state.Snapshot(h.pacer(ctx, pressed)), markOf(h.state)
	needs, needsOffset := h.state.Needs()
	h.mu.Unlock()
	defer snapshot.Discard()
	err := h.config.Store.SaveCheckpoint(ctx, store.Checkpoint{Index: at.index, Needs: needs}, snapshot.Save)
	if err != nil {
		return err
	}
	h.counters.checkpoints.Add(1)
	j.savedNeeds = [2]int64{needsOffset, j.savedNeeds[0]}
	j.saved = at
	return j.noteCheckpoints(ctx)
}

// noteCheckpoints learns from the store what it has kept, which another node may have saved.
func (j *janitor) noteCheckpoints(ctx context.Context) error {
	kept, err := j.hub.config.Store.Checkpoints(ctx)
	if len(kept) > 0 {
		j.saved.index, j.savedBytes = kept[0].Index, kept[0].Bytes
	}
	if len(kept) > 1 {
		j.purgeable = min(kept[0].Needs, kept[1].Needs)
	}
	return err
}
