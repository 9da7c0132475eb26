package hub

import (
	"fmt"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Commit acknowledges and publishes any number of messages, all or none.
type Commit struct {
	// ID makes the commit safe to repeat: once it has succeeded, the same ID
	// from the same sender does nothing for ten minutes.
	ID      string
	Publish []message.Message
	Ack     []Receipt
}

// Committed is the answer to a commit.
type Committed struct {
	Published []Published
	// Duplicate is set if the commit had succeeded before. Published is then empty.
	Duplicate bool
}

// Commit makes cm take effect whole, or not at all. An error names the item that caused it.
func (c *Conn) Commit(cm *Commit, done func(Committed, error)) {
	shape := commitShape{cm.ID != "", len(cm.Ack)}
	w := waiter{bindings: c.hub.gatherer.bindings.Load(), done: func(commits []state.Commit, err error) {
		answer, err := c.hub.committed(shape, commits, err)
		if done != nil {
			done(answer, err)
		}
	}}
	publishes := publishRooms.take(min(len(cm.Publish), message.MaxBatchItems))
	defer publishes.leave()
	ops, culprit, err := c.checkCommit(cm, publishes.items)
	switch {
	case err != nil && cm.ID != "" && c.repeats(&state.Once{Sender: c.Identity().Name, ID: cm.ID}):
		w.done([]state.Commit{{Repeated: true}}, nil)
	case culprit != nil:
		c.refusePublish(w, culprit, err)
	case err != nil:
		c.refuse(w, err)
	default:
		c.traffic.received.Add(uint64(len(cm.Publish)))
		c.submit(patiently, w, ops...)
	}
}

// checkCommit returns cm's ops in the order that commitShape knows, or an error and maybe the message at fault.
func (c *Conn) checkCommit(cm *Commit, publishes []state.Publish) (ops []state.Op, culprit *message.Message, err error) {
	items, bytes := len(cm.Publish)+len(cm.Ack), 0
	for i := range cm.Publish {
		bytes += cm.Publish[i].Size()
	}
	switch {
	case items > message.MaxBatchItems:
		return nil, nil, code.TooLarge.Errorf("the commit has %d items and the limit is %d; split it", items, message.MaxBatchItems)
	case bytes > message.MaxBatchBytes && len(cm.Publish) > 1:
		return nil, nil, code.TooLarge.Errorf("the commit's messages have %d bytes and the limit is %d; split it", bytes, message.MaxBatchBytes)
	case len(cm.ID) > maxFieldBytes:
		return nil, nil, code.TooLarge.Errorf("the commit's id has %d bytes and the limit is %d", len(cm.ID), maxFieldBytes)
	}
	ops = make([]state.Op, 0, items+1)
	if cm.ID != "" {
		ops = append(ops, &state.Once{Sender: c.Identity().Name, ID: cm.ID})
	}
	if ops, err = c.appendAcks(ops, cm.Ack); err != nil {
		return nil, nil, err
	}
	for i := range publishes {
		stored, err := c.check(&publishes[i], &cm.Publish[i])
		if err != nil {
			return nil, &cm.Publish[i], itemError("publish", i, err)
		}
		publishes[i].Transient = !stored
		ops = append(ops, &publishes[i])
	}
	if len(publishes) > 0 {
		err = c.admit(bytes + (len(publishes)-1)*messageOverhead)
	}
	return ops, nil, err
}

func (c *Conn) appendAcks(ops []state.Op, receipts []Receipt) ([]state.Op, error) {
	checker := c.receiptChecker()
	settles := make([]state.Settle, len(receipts))
	seen := make(map[state.Receipt]bool, len(receipts))
	for i, r := range receipts {
		if err := checker.check(r); err != nil {
			return nil, itemError("ack", i, err)
		}
		if seen[r.lease] {
			return nil, itemError("ack", i, code.BadRequest.Errorf("this receipt is in the commit twice"))
		}
		seen[r.lease] = true
		settles[i] = state.Settle{Verb: state.Ack, Receipt: r.lease, Strict: true}
		ops = append(ops, &settles[i])
	}
	return ops, nil
}

func itemError(list string, i int, err error) error { return fmt.Errorf("%s[%d]: %w", list, i, err) }

// A commitShape says which item an op of a commit stands for.
type commitShape struct {
	once bool
	acks int
}

func (s commitShape) blame(op int, err error) error {
	if s.once {
		op--
	}
	if op < s.acks {
		return itemError("ack", op, err)
	}
	return itemError("publish", op-s.acks, err)
}

func (h *Hub) committed(shape commitShape, commits []state.Commit, err error) (Committed, error) {
	switch {
	case len(commits) == 0:
		return Committed{}, h.counters.refused(err)
	case err != nil:
		return Committed{}, h.counters.refused(shape.blame(commits[0].Failed, err))
	case commits[0].Repeated:
		return Committed{Duplicate: true}, nil
	}
	answer := Committed{Published: make([]Published, 0, len(commits[0].Ops)-shape.acks)}
	for _, op := range commits[0].Ops {
		if p, ok := op.(*state.Publish); ok {
			published := h.published(p)
			published.Unheard = false // known only for a commit's last message
			answer.Published = append(answer.Published, published)
		}
	}
	return answer, nil
}
