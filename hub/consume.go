package hub

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// ConsumeOptions says how a consumer is fed.
type ConsumeOptions struct {
	Prefetch int           // how many messages it may hold unsettled; zero is one
	Lease    time.Duration // zero is the queue's
}

// A Consumer streams a queue's messages, in competition with its other
// consumers. When it ends, so do its leases, and the messages go to the others.
type Consumer struct{ feed feed }

// Consume adds a consumer, which delivers nothing until it is started.
func (c *Conn) Consume(ctx context.Context, queue string, o ConsumeOptions, r Receiver) (*Consumer, error) {
	op := &state.Consume{Queue: queue, Credit: cmp.Or(o.Prefetch, 1), Lease: o.Lease, Own: c.options.Internal}
	k := &Consumer{feed{receiver: r, queue: strings.Clone(queue)}}
	if err := c.checkConsume(op, "prefetch"); err != nil {
		return nil, err
	}
	err := c.consume(ctx, op, func(id uint64) error {
		k.feed.takerID = id
		return c.addFeed(&k.feed)
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

func (c *Conn) checkConsume(op *state.Consume, creditName string) error {
	limit := message.MaxBatchItems
	if c.options.Internal {
		limit = MaxInternalPrefetch
	}
	if op.Credit < 1 || op.Credit > limit {
		return code.BadRequest.Errorf("%s must be from 1 to %d", creditName, limit)
	}
	return cmp.Or(checkQueue(c.Identity(), op.Queue), checkLease(op.Lease))
}

// consume commits op, and calls register under live.mu before any lease is handed out.
func (c *Conn) consume(ctx context.Context, op *state.Consume, register func(id uint64) error) error {
	// Giving up here would leave the consumer in the state with nobody to cancel it.
	_, err := Await(context.WithoutCancel(ctx), func(done func(struct{}, error)) {
		c.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
			if err == nil {
				id := commits[0].Ops[0].(*state.Consume).Consumer
				if err = register(id); err != nil {
					c.hub.note(&state.Cancel{Consumer: id})
				}
			}
			done(struct{}{}, err)
		}}, op)
	})
	return err
}

// Start begins delivery.
func (k *Consumer) Start() { k.feed.start() }

// SetPrefetch changes how many messages the consumer may hold, in order with
// its connection's other calls. At zero it gets no more, and keeps those it has.
func (k *Consumer) SetPrefetch(n int) {
	k.feed.live.hub.note(&state.Credit{Consumer: k.feed.takerID, Credit: min(max(n, 0), message.MaxBatchItems)})
}

// Close ends the consumer. Messages that never reached the receiver lose no attempt.
func (k *Consumer) Close() { k.feed.close() }
