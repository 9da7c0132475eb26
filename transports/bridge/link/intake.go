package link

import (
	"context"
	"errors"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// How long an intake waits for room, at first and at most.
const (
	firstPause = 20 * time.Millisecond
	maxPause   = time.Second
)

// An Intake stores what comes in over a link.
type Intake struct {
	Conn    *hub.Conn
	Journal *Journal
	// Stalled, if set, is told each time why the hub has no room.
	Stalled func(error)
}

// Store is [hub.Conn.Relay], but waits while the hub has no room. The link
// stays up meanwhile, since sending may be what makes room.
func (in Intake) Store(ctx context.Context, messages []message.Message, refusals []error, position func(n int) hub.RecordChange) (int, error) {
	fit := 0
	for bytes := 0; fit < min(len(messages), message.MaxBatchItems); fit++ {
		if bytes += messages[fit].Size(); bytes > message.MaxBatchBytes && fit > 0 {
			break
		}
	}
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		n, err := in.Conn.Relay(ctx, messages[:fit], refusals, position)
		if !errors.Is(err, code.StoreFull) && !errors.Is(err, code.QueueFull) && !errors.Is(err, code.LimitReached) {
			stored := 0
			for _, refusal := range refusals[:n] {
				if refusal == nil {
					stored++
				}
			}
			in.Journal.count(0, stored, 0)
			return n, err
		}
		if in.Journal.Stalled(err); in.Stalled != nil {
			in.Stalled(err)
		}
		if err := Sleep(ctx, pause); err != nil {
			return 0, err
		}
	}
}
