package hub

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// MaxWait is the longest that a receive or a request may block.
const MaxWait = 2 * time.Minute

// ReceiveOptions says how much to take, and how long to wait for the first message.
type ReceiveOptions struct {
	Max   int           // zero is one
	Wait  time.Duration // zero returns at once
	Lease time.Duration // zero is the queue's
	// Into, if it is large enough, is where the messages are put.
	Into []Delivery
}

// A pull is one Receive. It waits in turn with the queue's streaming consumers.
type pull struct {
	id     uint64
	leases *room[state.Lease]
	err    error
	ready  nudge
}

func (p *pull) take(leases []state.Lease) { p.leases.items = append(p.leases.items, leases...) }
func (p *pull) flush()                    { p.ready.send() }

func (p *pull) end(why error) {
	p.err = why
	p.ready.send()
}

// Receive leases messages as soon as there is one. The leases belong to no
// connection: they outlive it and a restart, and can be settled on any node.
// If ctx ends first, Receive takes nothing.
func (c *Conn) Receive(ctx context.Context, queue string, o ReceiveOptions) ([]Delivery, error) {
	if o.Wait < 0 || o.Wait > MaxWait {
		return nil, code.BadRequest.Errorf("wait must be from 0s to 2m; ask again to wait longer")
	}
	h, p := c.hub, &pull{leases: leaseRooms.take(0), ready: newNudge()}
	defer p.leases.leave()
	op := &state.Consume{Queue: queue, Credit: cmp.Or(o.Max, 1), Lease: o.Lease, Once: true}
	if err := c.checkConsume(op, "max"); err != nil {
		return nil, err
	}
	// Polling an empty queue writes nothing. A node must ask the log if it may be behind other nodes, or this client's calls.
	current := !h.clustered() && c.answered.Load() == c.submitted.Load()
	if info, err := h.queue(queue); current && (err != nil || o.Wait == 0 && info.Ready == 0) {
		return nil, err
	}
	err := c.consume(ctx, op, func(id uint64) error {
		p.id, h.live.takers[id] = id, p
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := c.awaitPull(ctx, p, o.Wait); err != nil {
		h.giveBack(p.leases.items)
		return nil, err
	}
	return c.collect(o.Into, p.leases.items)
}

// awaitPull returns once the pull is over in the state, so that no lease can come after it.
func (c *Conn) awaitPull(ctx context.Context, p *pull, wait time.Duration) (err error) {
	l := &c.hub.live
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	select {
	case <-p.ready:
	case <-timeout.C:
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
	l.mu.Lock()
	if len(p.leases.items) == 0 && p.err == nil {
		l.mu.Unlock()
		err = c.hub.commit(context.WithoutCancel(ctx), &state.Cancel{Consumer: p.id})
		l.mu.Lock()
	}
	delete(l.takers, p.id)
	l.mu.Unlock()
	return cmp.Or(p.err, c.err(), ctx.Err(), err)
}

// collect reads the leased messages, and gives back those that do not fit in one answer.
func (c *Conn) collect(into []Delivery, leases []state.Lease) ([]Delivery, error) {
	h := c.hub
	r, notary := &reader{hub: h}, &notary{Block: h.signer}
	messages := slices.Grow(into[:0], len(leases))
	bytes := 0
	for i := range leases {
		d := &messages[:len(messages)+1][len(messages)]
		ok, err := r.deliver(leases[i].Seq, d)
		if err != nil {
			h.giveBack(leases)
			return nil, err
		}
		if bytes += d.Size(); bytes > message.MaxBatchBytes && len(messages) > 0 {
			h.giveBack(leases[i:])
			break
		}
		if ok {
			d.addLease(&leases[i], notary)
			messages = messages[:len(messages)+1]
		}
	}
	c.traffic.pulled.Add(uint64(len(messages)))
	return messages, nil
}

// giveBack returns once the messages are ready again, so that the client's next poll finds them.
func (h *Hub) giveBack(leases []state.Lease) {
	ops := make([]state.Op, len(leases))
	for i := range leases {
		ops[i] = &state.Settle{Verb: state.Return, Receipt: leases[i].Receipt}
	}
	answered := newNudge()
	w := waiter{done: func([]state.Commit, error) { answered.send() }}
	if len(ops) > 0 && h.gatherer.add(eachAlone, w, ops...) == nil { // failing that, the leases run out
		<-answered
	}
}
