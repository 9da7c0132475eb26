package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// Replay returns the state after the store's last frame: the newest checkpoint, and the frames since.
func Replay(ctx context.Context, from store.Store) (*state.State, error) {
	s, err := loadCheckpoint(ctx, from)
	if err != nil {
		return nil, err
	}
	first, last, err := from.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	if s.Index() < last {
		for frame, err := range from.Follow(ctx, s.Index()) {
			if err == nil {
				_, err = s.Apply(frame.Index, frame.Data)
			}
			if err != nil {
				return nil, fmt.Errorf("replaying the log: %w", err)
			}
			if frame.Index == last {
				break
			}
		}
	}
	if needs, _ := s.Needs(); ctx.Err() == nil && (s.Index() != last || needs < first) {
		return nil, fmt.Errorf("%w: the hub needs frames %d to %d and the log has %d to %d; run hubbub check",
			store.ErrDamaged, needs, s.Index(), first, last)
	}
	return s, ctx.Err()
}

func loadCheckpoint(ctx context.Context, from store.Store) (*state.State, error) {
	checkpoints, err := from.Checkpoints(ctx)
	if err != nil || len(checkpoints) == 0 {
		return state.New(), err
	}
	saved, err := from.LoadCheckpoint(ctx, checkpoints[0])
	if err != nil {
		return nil, err
	}
	return state.Load(saved)
}

// recover replaces the state by the store's.
func (h *Hub) recover(ctx context.Context) error {
	if h.state != nil {
		// The frames that are skipped are never delivered: a client that connected
		// meanwhile would miss them unawares, and this node's own would never land.
		h.gatherer.interrupt()
		defer h.gatherer.interrupt()
	}
	s, err := Replay(ctx, h.config.Store)
	for h.clustered() && errors.Is(err, store.ErrPurged) && sleep(ctx, retryPause, nil) {
		s, err = Replay(ctx, h.config.Store) // the node on duty has moved on meanwhile
	}
	if err != nil {
		return err
	}
	now := s.Now()
	if !h.clustered() { // in a cluster the others have kept time, and this node's clock may be off
		now.Steady += downtime(now.Date(), time.Now())
	}
	h.clock.set(now)

	h.live.mu.Lock()
	defer h.live.mu.Unlock()
	h.mu.Lock()
	h.state, h.live.seq = s, s.Seq()
	h.mu.Unlock()
	h.catalog.load(h.Records(channelKind))
	return nil
}
