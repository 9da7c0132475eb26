package hub

import (
	"context"
	"sync/atomic"
)

// messageOverhead is about what a message costs in the log besides its bytes, its acknowledgement included.
const messageOverhead = 128

// A quota admits messages while the store has room. The janitor measures the
// room; between its rounds each message uses up its share.
//
// Only publishes are ever refused, so a full store can still be drained.
type quota struct {
	room     atomic.Int64
	full     atomic.Pointer[error] // set when the janitor could make no room
	low      nudge                 // wakes the janitor
	measured broadcast
}

func (q *quota) init() { q.low = newNudge() }

// admit waits, if the room is used up, for the janitor to make more or to give up.
func (q *quota) admit(ctx context.Context, bytes int) error {
	for {
		if full := q.full.Load(); full != nil {
			return *full
		}
		if q.room.Load() > 0 {
			q.room.Add(-int64(bytes + messageOverhead))
			return nil
		}
		measured := q.measured.next()
		q.low.send()
		select {
		case <-measured:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (q *quota) set(room int64, full error) {
	q.room.Store(room)
	if full == nil {
		q.full.Store(nil)
	} else {
		q.full.Store(&full)
	}
	q.measured.send()
}
