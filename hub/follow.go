package hub

import (
	"context"
	"errors"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// follow applies every frame of the log, whichever node wrote it.
func (h *Hub) follow(ctx context.Context) error {
	for {
		err := h.applyFrames(ctx)
		if !errors.Is(err, store.ErrPurged) || !h.clustered() {
			return err
		}
		h.log.Warn("this node fell behind the others' purge; loading their checkpoint")
		h.endConns(errCannotCommit, everyConn)
		if err := h.recover(ctx); err != nil {
			return err
		}
	}
}

func (h *Hub) applyFrames(ctx context.Context) error {
	for frame, err := range h.config.Store.Follow(ctx, view(h, (*state.State).Index)) {
		if err != nil {
			return err
		}
		h.mu.Lock()
		out, err := h.state.Apply(frame.Index, frame.Data)
		h.duties.review(h.state, err == nil && out.Reconfigured)
		h.mu.Unlock()
		if err != nil {
			return err
		}
		h.deliver(frame.Index, out)
	}
	return nil
}

// deliver acts on what a frame did, in the frame's order.
func (h *Hub) deliver(index uint64, out *state.Outcome) {
	l := &h.live
	l.mu.Lock()
	defer l.mu.Unlock()

	if out.Ignored {
		h.gatherer.reject(out.Header)
		return
	}
	h.clock.observe(out.Header.Time)
	var waiters []waiter
	if f := h.gatherer.claim(out.Header); f != nil {
		f.landed <- true // the next frame can go to disk while this one is delivered
		waiters = f.waiters
		if h.clustered() {
			h.standing.renew(f.since)
		}
		defer h.gatherer.finish(waiters)
	}
	if out.Bodies.Len() > 0 {
		h.cache.add(index, out.Bodies)
	}

	l.inFrame = true
	first := 0
	for i := range out.Commits {
		h.react(index, out, &out.Commits[i])
		if len(waiters) > 0 && i+1-first == waiters[0].commits {
			h.answer(&waiters[0], out.Commits[first:i+1], nil)
			waiters, first = waiters[1:], i+1
		}
	}
	l.handOut(out)
	l.delivered.send()
	if out.Reconfigured {
		h.changes.send()
	}
}

// react does what a commit means for this node's connections.
func (h *Hub) react(index uint64, out *state.Outcome, c *state.Commit) {
	for _, op := range c.Ops {
		if p, ok := op.(*state.Publish); ok {
			if h.live.seq = p.Seq; c.Took() && p.Live {
				h.live.meter.count(&p.Message)
				h.live.publish(p, out.Header)
			}
			continue
		}
		switch op := op.(type) {
		case *state.PutRecord:
			if c.Took() {
				h.recordChanged(op.Record)
			}
		case *state.PutQueue:
			h.gatherer.bindings.Add(1)
		case *state.CrossCheck:
			h.crossCheck(index, op)
		}
	}
}

func (h *Hub) recordChanged(r state.Record) {
	switch r.Kind {
	case channelKind:
		h.catalog.follow(r)
	case access.KeyKind:
		why := errRevoked(r.Name)
		for _, c := range h.conns.list() {
			if c.Identity().Key == r.Name {
				c.end(why)
			}
		}
	}
}

// answer tells a waiter of its commits, or why there are none. The error of a lone commit is passed as err too.
func (h *Hub) answer(w *waiter, commits []state.Commit, err error) {
	if w.commits == 1 && err == nil {
		err = commits[0].Err
	}
	switch {
	case w.done != nil:
		w.done(commits, err)
	case w.published != nil && err != nil:
		w.published(Published{}, h.counters.refused(err))
	case w.published != nil:
		w.published(h.published(commits[0].Ops[0].(*state.Publish)), nil)
	}
	if w.conn != nil {
		w.conn.answered.Add(1)
	}
}
