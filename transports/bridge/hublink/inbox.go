package hublink

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	// maxInboxBytes has room for a whole window.
	maxInboxBytes = 2 * link.WindowBytes
	// sharedInboxBytes is what the links of all dialling hubs share.
	sharedInboxBytes = 4 * maxInboxBytes
)

var errOverflowed = code.LimitReached.Errorf("there was no room for all that came; the next link brings it again")

// An inbox holds the batches that wait to be stored. It always has room for
// one, so that no link can starve another, and borrows the rest from a pool.
//
// With no room, the reader waits for the next commit. But a full hub may need
// the answers behind those batches to make room, so then the inbox drops all
// further batches, and ends the link once it has stored those that it kept.
type inbox struct {
	pool             *semaphore.Weighted
	arrived, changed link.Nudge

	mu                  sync.Mutex
	batches             []*batch
	held                share
	stalled, overflowed bool
}

// A share is an amount of memory, and how much of that is the pool's.
type share struct{ bytes, borrowed int64 }

func (s *share) add(other share) {
	s.bytes, s.borrowed = s.bytes+other.bytes, s.borrowed+other.borrowed
}

func newInbox(pool *semaphore.Weighted) *inbox {
	return &inbox{pool: pool, arrived: link.NewNudge(), changed: link.NewNudge()}
}

// put decodes a batch that takes so many bytes once there is room for it, or drops it.
func (in *inbox) put(ctx context.Context, bytes int64, decode func() (*batch, error)) error {
	s, overflowed := in.reserve(bytes)
	for ; s.bytes == 0; s, overflowed = in.reserve(bytes) {
		if overflowed {
			in.arrived.Send()
			return nil
		}
		if err := in.changed.Wait(ctx); err != nil {
			return err
		}
	}
	b, err := decode()
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	b.share, in.batches = s, append(in.batches, b)
	in.arrived.Send()
	return nil
}

func (in *inbox) reserve(bytes int64) (s share, overflowed bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.overflowed:
	case in.held.bytes == 0:
		s = share{bytes, 0}
	case in.held.bytes+bytes <= maxInboxBytes && in.pool.TryAcquire(bytes):
		s = share{bytes, bytes}
	default:
		in.overflowed = in.stalled
	}
	in.held.add(s)
	return s, in.overflowed
}

// take waits for a batch. Those that came during one commit are joined, and share the next.
func (in *inbox) take(ctx context.Context) (*batch, error) {
	for {
		if all, err := in.join(); all != nil || err != nil {
			return all, err
		}
		if err := in.arrived.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (in *inbox) join() (all *batch, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.batches) > 0 && (all == nil || len(all.messages) < message.MaxBatchItems) {
		if all == nil {
			all = in.batches[0]
		} else {
			all.append(in.batches[0])
		}
		in.batches[0], in.batches = nil, in.batches[1:]
	}
	if all == nil && in.overflowed {
		return nil, errOverflowed
	}
	return all, nil
}

// stall says that the hub is full, until the next release.
func (in *inbox) stall() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stalled = true
	in.changed.Send()
}

func (in *inbox) release(s share) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.held.add(share{-s.bytes, -s.borrowed})
	in.pool.Release(s.borrowed)
	in.stalled = false
	in.changed.Send()
}

// close gives back all that was borrowed. Nobody else may be using the inbox.
func (in *inbox) close() { in.release(in.held) }
