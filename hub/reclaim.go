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

// carry copies forward what keeps the oldest frames from being purged, if that frees more than it copies.
func (j *janitor) carry(ctx context.Context, pressed bool) (carried bool, err error) {
	h, started := j.hub, time.Now()
	h.mu.RLock()
	_, needed := h.state.Needs()
	now, belowFloor := markOf(h.state), h.state.LogBytes()-h.state.HistoryBytes()-needed
	h.mu.RUnlock()
	if belowFloor <= 0 || now == j.surveyed && pressed == j.surveyedPressed || started.Before(j.surveyWait) && !pressed {
		return false, nil
	}
	policy := state.Policy{Gain: 1, MinBytes: worthReclaiming, StepBytes: min(maxCarryStep, h.reserve()/2)}
	if pressed {
		policy.Gain = 0.125
	}
	moves := freeze(h, (*state.State).Survey).Plan(policy)
	if len(moves) == 0 {
		j.surveyed, j.surveyedPressed, j.surveyWait = now, pressed, time.Now().Add(20*time.Since(started))
		return false, nil
	}
	r, pace := reader{hub: h}, pacer{hub: h, since: time.Now()}
	for _, move := range moves {
		for _, seq := range move.Seqs {
			if seq > r.at.Last && !pressed {
				pace.rest(ctx)
			}
			ok, err := r.read(seq)
			if err != nil {
				return false, err
			}
			if ok { // or another node has carried it, and this move will be refused
				move.Messages = append(move.Messages, state.NewCarried(seq, &r.stored))
			}
		}
		if err := h.commit(ctx, &move.Carry); err != nil {
			return false, err
		}
		carried = carried || len(move.Messages) > 0
	}
	return carried, nil
}

// A pacer keeps reading old frames to a quarter of the time while messages are
// coming. On one core it would otherwise hold up every step of every commit.
type pacer struct {
	hub   *Hub
	since time.Time
	seq   uint64
	busy  time.Time // when a new message was last seen
}

func (p *pacer) rest(ctx context.Context) {
	if seq := view(p.hub, (*state.State).Seq); seq != p.seq {
		p.seq, p.busy = seq, time.Now()
	}
	if time.Since(p.busy) < janitorInterval {
		sleep(ctx, 3*time.Since(p.since), nil)
	}
	p.since = time.Now()
}

// checkpointAndPurge saves a checkpoint if one is due. When eager it also saves
// the two that it takes to free what is no longer needed.
func (j *janitor) checkpointAndPurge(ctx context.Context, eager bool) error {
	h := j.hub
	h.mu.RLock()
	now := markOf(h.state)
	needs, needsOffset := h.state.Needs()
	h.mu.RUnlock()

	saves := 0
	if grown := now.bytes - j.saved.bytes; grown >= max(checkpointBytes, j.savedBytes) ||
		now.index-j.saved.index >= checkpointFrames && grown >= j.savedBytes/4 {
		saves = 1
	}
	if eager && needsOffset-j.purgedTo >= max(worthReclaiming, j.savedBytes/4) {
		first, _, err := h.config.Store.Bounds(ctx)
		if err != nil {
			return err
		}
		if needs > first+1 {
			saves = 2
		}
	}
	for range saves {
		if err := j.checkpoint(ctx); err != nil {
			return err
		}
	}
	if saves == 0 {
		return nil
	}
	kept, err := h.config.Store.Checkpoints(ctx)
	if err != nil || len(kept) < 2 {
		return err
	}
	if err := h.config.Store.Purge(ctx, min(kept[0].Needs, kept[1].Needs)); err != nil {
		return err
	}
	if saves == 2 {
		j.purgedTo = needsOffset
	}
	return nil
}

func (j *janitor) checkpoint(ctx context.Context) error {
	h := j.hub
	h.mu.Lock()
	snapshot, at := h.state.Snapshot(), markOf(h.state)
	needs, _ := h.state.Needs()
	h.mu.Unlock()
	err := h.config.Store.SaveCheckpoint(ctx, store.Checkpoint{Index: at.index, Needs: needs}, snapshot.Save)
	if err != nil {
		return err
	}
	h.counters.checkpoints.Add(1)
	kept, err := h.config.Store.Checkpoints(ctx)
	if j.saved = at; len(kept) > 0 {
		j.savedBytes = kept[0].Bytes
	}
	return err
}
