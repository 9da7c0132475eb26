package hub

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// MaxInternalPrefetch is the most that a part of the hub may lease at once: enough to fill a long link.
const MaxInternalPrefetch = 8192

// BridgeReplyPrefix starts the reply addresses that lead over a bridge. No client can listen on one.
const BridgeReplyPrefix = replyPrefix + "bridge-"

// Relay stores messages that a bridge has brought, in order and in one commit,
// which must be within a commit's limits. Each is checked as the client's own.
// Their ids are kept and not deduplicated: the hub that first took them did that.
//
// Relay passes over each message that has an entry in refusals, and makes an
// entry for each that can never be stored. It stops before one that may be
// stored later, and returns how many it dealt with, or why that is none.
//
// If position is not nil, what it returns for that many is part of the commit,
// whatever the client's rights.
func (c *Conn) Relay(ctx context.Context, messages []message.Message, refusals []error, position func(n int) RecordChange) (int, error) {
	bindings := c.hub.gatherer.bindings.Load()
	publishes, stop := c.checkRelayed(messages, refusals)
	for len(publishes) > 0 || stop == nil {
		failed, err := c.commitRelayed(ctx, bindings, publishes, refusals, position)
		switch {
		case err == nil:
			return len(publishes), nil
		case errors.Is(err, code.QueueFull):
			publishes, stop = publishes[:failed], err
		case errors.Is(err, code.UnknownQueue):
			for i := range publishes {
				if refusals[i] == nil && messages[i].Topic == messages[failed].Topic {
					refusals[i] = err
				}
			}
		default:
			return 0, err
		}
	}
	return 0, stop
}

// checkRelayed returns an op for each message, up to one that has to wait, and why it has to.
func (c *Conn) checkRelayed(messages []message.Message, refusals []error) ([]state.Publish, error) {
	publishes := make([]state.Publish, len(messages))
	for i := range messages {
		if refusals[i] != nil {
			continue
		}
		stored, err := c.check(&publishes[i], &messages[i])
		if err == nil && stored {
			err = c.admit(messages[i].Size())
		}
		switch {
		case err == nil:
			publishes[i].Transient, publishes[i].Relayed = !stored, true
		case slices.Contains(finalRefusals, code.Of(err)):
			refusals[i] = c.hub.counters.refused(err)
		default:
			return publishes[:i], err
		}
	}
	return publishes, nil
}

// finalRefusals are the refusals that waiting does not mend.
var finalRefusals = []code.Code{code.BadRequest, code.BadTopic, code.InvalidMessage, code.TooLarge, code.Forbidden}

// commitRelayed commits the publishes that are not refused. If one of them fails, it says which.
func (c *Conn) commitRelayed(ctx context.Context, bindings uint64, publishes []state.Publish, refusals []error, position func(int) RecordChange) (failed int, err error) {
	ops := make([]state.Op, 0, len(publishes)+1)
	if position != nil {
		r := position(len(publishes))
		ops = append(ops, &state.PutRecord{Record: r.Record, Compare: r.Compare, Previous: r.Previous, Quiet: true})
	}
	first := len(ops)
	indexes := make([]int, 0, len(publishes))
	for i := range publishes {
		if refusals[i] == nil {
			ops, indexes = append(ops, &publishes[i]), append(indexes, i)
		}
	}
	if len(ops) == 0 {
		return 0, nil
	}
	return Await(ctx, func(done func(int, error)) {
		c.submit(patiently, waiter{bindings: bindings, done: func(commits []state.Commit, err error) {
			culprit := 0
			if err == nil {
				c.traffic.received.Add(uint64(len(indexes)))
			} else if len(commits) > 0 && commits[0].Failed >= first && len(indexes) > 0 {
				culprit = indexes[commits[0].Failed-first]
			}
			done(culprit, err)
		}}, ops...)
	})
}

// endlessLease stands for one that never runs out.
const endlessLease = 100 * 365 * 24 * time.Hour

// ConsumeAlone starts a consumer that gets all of a queue's messages in order, or
// fails if the queue has another. Its leases end only with the connection: one that
// ran out while the far side was full or slow would let later messages overtake.
func (c *Conn) ConsumeAlone(ctx context.Context, queue string, window int, r Receiver) error {
	if err := c.checkAdmin("relay queues"); err != nil {
		return err
	}
	// It has no credit until it is known to be alone, as another may hold older messages.
	op := &state.Consume{Queue: queue, Lease: endlessLease, Own: true}
	f := &feed{receiver: r, queue: queue}
	err := c.consume(ctx, op, func(id uint64) error {
		f.takerID = id
		return c.addFeed(f)
	})
	if err != nil {
		return err
	}
	info, err := c.hub.queue(queue)
	if err == nil && info.Consumers > 1 {
		err = code.Conflict.Errorf("%s has another consumer, such as an earlier link that has yet to time out", queue)
	}
	if err != nil {
		f.close()
		return err
	}
	f.start()
	c.hub.note(&state.Credit{Consumer: f.takerID, Credit: min(window, MaxInternalPrefetch)})
	return nil
}

// Owes reports for each message whether a queue still owes it. It is quickest if they ascend.
func (h *Hub) Owes(queue string, seqs []uint64) ([]bool, error) {
	owes := make([]bool, len(seqs))
	for i := 0; i < len(seqs); {
		limit := min(len(seqs)-i, message.MaxBatchItems)
		page, err := h.owed(queue, seqs[i]-1, limit)
		if err != nil {
			return nil, err
		}
		for whole, previous := len(page) < limit, seqs[i]; i < len(seqs) && seqs[i] >= previous; i++ {
			for previous = seqs[i]; len(page) > 0 && page[0].Seq < seqs[i]; {
				page = page[1:]
			}
			if len(page) == 0 && !whole {
				break
			}
			owes[i] = len(page) > 0 && page[0].Seq == seqs[i]
		}
	}
	return owes, nil
}

// Seal returns a name for text that only this hub can work out.
func (h *Hub) Seal(text string) string { return h.derive("seal", text) }

// Parts returns the store's epoch, and the place in its order.
func (c Cursor) Parts() (epoch, seq uint64) { return c.epoch, c.seq }

// Reprieved reports whether a leased message's own ttl no longer applies, as it was redriven.
func (c *Conn) Reprieved(r Receipt) bool {
	return view(c.hub, func(s *state.State) bool { return s.Reprieved(r.lease) })
}

// Expired reports whether the message's own ttl has passed.
func (d *Delivery) Expired() bool { return d.expired }
