// Package hub routes messages to live subscriptions and durable queues.
//
// Two rules hold across a crash:
//   - A commit succeeds only after the [store.Log] has stored it.
//   - A queue forgets a message only when it is acknowledged, or dropped by a
//     rule that the user set.
//
// A message takes one way through the package:
//
//	check.go    on the client's goroutine: all that depends on configuration
//	gather.go   commits from all connections are packed into one frame
//	append.go   the frame is appended: one fsync serves everybody
//	follow.go   frames are applied in order to the [state.State], and answered
//	live.go     the message is offered to each subscription
//	feed.go     each client gets its messages in order, as fast as it reads
//
// A transport reaches all of it through a [Conn].
package hub

import (
	"context"
	"crypto/cipher"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Hub is one node of a hub. It is safe for concurrent use.
//
// Its locks are taken in this order: live.mu, mu, then any one of the others.
type Hub struct {
	config Config
	log    *slog.Logger
	epoch  uint64
	signer cipher.Block // of receipts

	mu    sync.RWMutex
	state *state.State

	clock     clock
	standing  standing
	gatherer  gatherer
	live      live
	turnstile turnstile
	cache     frameCache
	conns     registry
	quota     quota
	rates     rates
	filters   filterCache
	catalog   catalog
	duties    duties
	changes   broadcast
	counters  counters

	ctx     context.Context // ends when the hub stops
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	closing sync.Once
	leaving atomic.Bool
}

var errStopping = code.Unavailable.Errorf("the hub is stopping; connect again in a moment")

// Open loads the hub's state from its store, and returns once it takes commits.
func Open(ctx context.Context, config Config) (*Hub, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	h := &Hub{config: config, log: config.Logger, epoch: config.Store.Epoch()}
	h.ctx, h.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if h.clustered() {
		h.clock.lead = clusterLead
	}
	h.gatherer.init()
	h.turnstile.line = make(chan struct{}, 1)
	h.live.init(h)
	h.cache.init(config.Store)
	h.quota.init()
	h.duties.init()

	defer context.AfterFunc(ctx, func() { h.stop(ctx.Err()) })()
	if err := h.start(); err != nil {
		h.stop(err)
		h.workers.Wait()
		return nil, context.Cause(h.ctx)
	}
	return h, nil
}

func (h *Hub) start() error {
	if err := h.recover(h.ctx); err != nil {
		return err
	}
	h.run(h.follow)
	if err := h.join(h.ctx); err != nil {
		return err
	}
	h.signer = newSigner(h.derive("receipt", h.cursor(0).String()))
	h.live.mu.Lock()
	h.live.notary.Block = h.signer
	h.live.mu.Unlock()
	h.gatherer.open()
	if _, err := h.room(); err != nil {
		return err
	}
	h.run(h.appendFrames)
	h.run(h.doDuties)
	h.run(h.keepTidy)
	h.run(h.measure)
	h.run(h.live.tellPositions)
	if h.clustered() {
		h.run(h.beat)
		h.run(h.hearPeers)
	}
	return nil
}

// run starts a worker. If it fails, the hub stops: better no answers than wrong ones.
func (h *Hub) run(work func(context.Context) error) {
	h.workers.Go(func() {
		if err := work(h.ctx); err != nil {
			h.fail(err)
		}
	})
}

func (h *Hub) fail(err error) {
	if h.ctx.Err() == nil {
		h.stop(err)
	}
}

func (h *Hub) clustered() bool { return h.config.Peers != nil }

// view reads the state.
func view[T any](h *Hub, read func(*state.State) T) T {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return read(h.state)
}

// viewOrErr is [view] for a read that can fail.
func viewOrErr[T any](h *Hub, read func(*state.State) (T, error)) (T, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return read(h.state)
}

// freeze takes a copy-on-write view of the state, which counts as a write.
func freeze[T any](h *Hub, take func(*state.State) T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return take(h.state)
}

// Close stores what has been submitted, ends all connections and waits for the
// hub's goroutines. It returns [Hub.Err]. The caller closes the store afterwards.
func (h *Hub) Close() error {
	h.closing.Do(func() {
		h.leave()
		h.stop(errStopping)
		h.workers.Wait()
	})
	return h.Err()
}

// Done is closed when the hub stops, by Close or by a failure.
func (h *Hub) Done() <-chan struct{} { return h.ctx.Done() }

// Err returns the failure that stopped the hub, if one did.
func (h *Hub) Err() error {
	if err := context.Cause(h.ctx); !errors.Is(err, errStopping) {
		return err
	}
	return nil
}

// Ready reports whether commits are succeeding.
func (h *Hub) Ready() bool { return h.ctx.Err() == nil && h.gatherer.healthy() }

// Limits returns the limits that the hub enforces.
func (h *Hub) Limits() Limits { return h.config.Limits }

// Cursor returns the cursor of the newest message.
func (h *Hub) Cursor() Cursor { return h.cursor(view(h, (*state.State).Seq)) }

// ID names this hub, the same on all its nodes and for as long as its store lasts.
func (h *Hub) ID() string { return h.derive("id")[:16] }

// Changed returns a channel that is closed at the next change of a queue's
// settings, of a record, or of the node that is on duty.
func (h *Hub) Changed() <-chan struct{} { return h.changes.next() }
