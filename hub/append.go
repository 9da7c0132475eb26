package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	// commitDeadline outlasts the election of a new leader.
	commitDeadline = 20 * time.Second
	retryPause     = 100 * time.Millisecond
	leaveDeadline  = 5 * time.Second
)

var (
	errExpired        = errors.New("the other nodes gave this one up for dead")
	errInterrupted    = errors.New("this node is loading a checkpoint")
	errCannotCommit   = code.Unavailable.Errorf("this node cannot store anything just now; try again, or try another node")
	errOutcomeUnknown = code.OutcomeUnknown.Errorf("the hub could not confirm this, and may have stored it; send it again under the same id")
)

// appendFrames stores one frame at a time. When it cannot, it closes all
// connections and starts a new incarnation, which fences off the doubtful frame.
func (h *Hub) appendFrames(ctx context.Context) error {
	defer h.abandon(errStopping)
	var took [3]time.Duration
	var awaitFrom time.Time
	for {
		select {
		case <-h.gatherer.work:
		case <-ctx.Done():
			return nil
		}
		awaitFrom = h.letJoin(awaitFrom)
		started := time.Now()
		err := h.storeGathered(ctx)
		if err == nil {
			// The least of a few is the store's own time. The others may include waiting for a core.
			took = [...]time.Duration{time.Since(started), took[0], took[1]}
			h.gatherer.appendTime.Store(int64(slices.Min(took[:])))
			h.gatherer.linger(ctx)
			continue
		}
		if h.leaving.Load() || ctx.Err() != nil {
			return nil
		}
		h.log.Error("cannot commit; closing all connections until that is over", "cause", err)
		h.abandon(errCannotCommit)
		if err := h.join(ctx); err != nil {
			return err
		}
		h.gatherer.open()
		h.duties.wake.send()
		h.changes.send()
		h.log.Info("committing again")
	}
}

// letJoin lets those who are ready join the filling frame. A frame costs as much as
// hundreds of messages, so a node that is short of time makes few and large ones.
//
// Beside a flood of volatile messages the wait is long and gathers little.
// It then returns a time before which it is not worth trying again.
func (h *Hub) letJoin(notBefore time.Time) time.Time {
	const longWait, worthBytesPerMillisecond = 2 * time.Millisecond, 256
	runtime.Gosched()
	if h.config.AwaitInput == nil || !h.gatherer.crowded() || time.Now().Before(notBefore) {
		return notBefore
	}
	started, before := time.Now(), h.gatherer.gathered()
	h.config.AwaitInput()
	if took := time.Since(started); took > longWait && int64(h.gatherer.gathered()-before) < worthBytesPerMillisecond*took.Milliseconds() {
		return started.Add(min(100*took, time.Second))
	}
	return notBefore
}

func (h *Hub) storeGathered(ctx context.Context) error {
	if h.gatherer.refusing() != nil {
		return errInterrupted
	}
	if f := h.gatherer.seal(h.clock.now()); f != nil {
		return h.store(ctx, f)
	}
	return nil
}

// interrupt turns clients away, and makes appendFrames start a new incarnation
// without waiting for the frame in flight.
func (g *gatherer) interrupt() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal = cmp.Or(g.refusal, errCannotCommit)
	if f := g.flight; f != nil && len(f.landed) == 0 {
		f.header = state.Header{} // so that no frame is taken for it any more
		f.landed <- false
	}
	g.work.send()
}

// store appends the same bytes until they have been applied.
func (h *Hub) store(ctx context.Context, f *flight) error {
	ctx, cancel := context.WithTimeout(ctx, commitDeadline)
	defer cancel()
	stats := FrameStats{Bytes: len(f.frame), Commits: len(f.waiters)}
	started := time.Now()
	err := h.config.Store.Append(ctx, f.frame)
	for err != nil && len(f.landed) == 0 && sleep(ctx, retryPause, nil) {
		err = h.config.Store.Append(ctx, f.frame)
	}
	stats.Append = time.Since(started)
	select {
	case applied := <-f.landed:
		if !applied {
			return errExpired
		}
	case <-ctx.Done():
		return errors.Join(err, ctx.Err())
	}
	if h.config.OnFrame != nil {
		stats.Commit = time.Since(f.since)
		h.config.OnFrame(stats)
	}
	return nil
}

// join starts a new incarnation of this node, trying until ctx ends.
func (h *Hub) join(ctx context.Context) error {
	g := &h.gatherer
	for {
		ops := []state.Op{&state.Start{Secret: []byte(rand.Text()), Lead: h.clock.lead}}
		for _, n := range view(h, (*state.State).Nodes) {
			if n.Live && n.Name != h.config.Node && !h.clustered() { // the store came from a cluster's backup
				ops = append(ops, &state.Expire{Node: n.Name, Incarnation: n.Incarnation})
			}
		}
		g.restart(h.config.Node, h.self().Incarnation, h.epoch, ops)
		f := g.seal(h.clock.now())
		if f == nil {
			return errStopping
		}
		err := h.store(ctx, f)
		if err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		h.log.Warn("still cannot commit", "cause", err)
	}
}

// self returns this node as the state knows it.
func (h *Hub) self() state.Node {
	for _, n := range view(h, (*state.State).Nodes) {
		if n.Name == h.config.Node {
			return n
		}
	}
	return state.Node{}
}

// leave stores what has been submitted. In a cluster it hands this node's leases and duties to the others.
func (h *Hub) leave() {
	h.leaving.Store(true)
	h.endConns(errStopping, everyConn)
	ctx, cancel := context.WithTimeout(h.ctx, leaveDeadline)
	defer cancel()
	// If this fails, the others or the next start do the same a little later.
	_ = h.commit(ctx, &state.Expire{Node: h.config.Node, Incarnation: h.self().Incarnation})
}

// abandon answers all who wait, and ends all connections.
func (h *Hub) abandon(why error) {
	h.live.mu.Lock()
	unknown, unsent := h.gatherer.shut(why)
	for i := range unknown {
		h.answer(&unknown[i], nil, errOutcomeUnknown)
	}
	for i := range unsent {
		h.answer(&unsent[i], nil, why)
	}
	h.live.mu.Unlock()
	h.gatherer.finish(nil)
	h.endConns(why, everyConn)
	h.changes.send() // it is off duty
}

// commit makes one commit of the hub's own, and waits for it.
func (h *Hub) commit(ctx context.Context, ops ...state.Op) error {
	_, err := Await(ctx, func(done func(struct{}, error)) {
		w := waiter{done: func(_ []state.Commit, err error) { done(struct{}{}, err) }}
		if err := h.gatherer.add(patiently, w, ops...); err != nil {
			done(struct{}{}, err)
		}
	})
	return err
}

// note makes a commit whose answer nobody needs. If the node cannot commit,
// its incarnation ends, which cleans up all that such commits do.
func (h *Hub) note(ops ...state.Op) { _ = h.gatherer.add(atOnce, waiter{}, ops...) }

// Await turns a call that answers by callback into one that blocks.
// If ctx ends first, the call may still take effect.
func Await[T any](ctx context.Context, call func(done func(T, error))) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	call(func(value T, err error) { answered <- answer{value, err} })
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		var none T
		return none, code.OutcomeUnknown.Errorf("gave up waiting for the hub: %w", ctx.Err())
	}
}
