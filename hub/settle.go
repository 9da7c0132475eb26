package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Verb says what to do with a leased message.
type Verb = state.Verb

// The verbs.
const (
	Ack     = state.Ack     // done: the queue forgets it
	Release = state.Release // failed: it comes again, or is dead-lettered if that was its last attempt
	Extend  = state.Extend  // still working: the lease starts afresh
	Reject  = state.Reject  // can never succeed: it goes to NAME:invalid
	Return  = state.Return  // not tried: it comes again, and the attempt does not count
)

// MaxLease is the longest that a lease can be.
const MaxLease = 12 * time.Hour

// A Settlement answers some leases in the same way.
type Settlement struct {
	Verb     Verb
	Receipts []Receipt
	// After is the delay of a Release or Return, or the length of an Extend. Nil leaves it to the queue.
	After *time.Duration
	// Description is kept with the message if this rejects or dead-letters it.
	Description string
}

// Failed is a receipt that could not be settled.
type Failed struct {
	Index int
	Err   error
}

// Settle answers each lease on its own. Repeating an Ack succeeds.
func (c *Conn) Settle(s Settlement, done func([]Failed, error)) {
	if done == nil {
		done = func([]Failed, error) {}
	}
	if err := s.check(); err != nil {
		c.refuse(waiter{done: func([]state.Commit, error) { done(nil, err) }}, err)
		return
	}
	op := state.Settle{Verb: s.Verb, HasAfter: s.After != nil, Description: clip(s.Description)}
	if op.HasAfter {
		op.After = *s.After
	}
	var failed []Failed
	checker := c.receiptChecker()
	room := settleRooms.take(len(s.Receipts))
	defer room.leave()
	settles, ops, indexes := room.items, make([]state.Op, 0, len(s.Receipts)), make([]int, 0, len(s.Receipts))
	for i, r := range s.Receipts {
		if err := checker.check(r); err != nil {
			failed = append(failed, Failed{i, err})
			continue
		}
		settles[i] = op
		settles[i].Receipt = r.lease
		ops, indexes = append(ops, &settles[i]), append(indexes, i)
	}
	if len(ops) == 0 {
		c.hub.gatherer.awaitAnswers(c)
		done(failed, nil)
		return
	}
	c.submit(eachAlone, waiter{done: func(commits []state.Commit, err error) {
		if len(commits) == 0 {
			done(nil, err)
			return
		}
		for i := range commits {
			if err := commits[i].Err; err != nil {
				failed = append(failed, Failed{indexes[i], err})
			}
		}
		slices.SortFunc(failed, func(a, b Failed) int { return cmp.Compare(a.Index, b.Index) })
		done(failed, nil)
	}}, ops...)
}

func (s *Settlement) check() error {
	switch {
	case len(s.Receipts) > message.MaxBatchItems:
		return code.TooLarge.Errorf("there are %d receipts and the limit is %d; split them", len(s.Receipts), message.MaxBatchItems)
	case s.After == nil:
		return nil
	case s.Verb == Extend && *s.After == 0:
		return code.BadRequest.Errorf("a lease of 0s would end at once; release the message instead")
	case s.Verb == Extend:
		return checkLease(*s.After)
	case *s.After < 0 || *s.After > message.MaxDelay:
		return code.BadRequest.Errorf("delay must be from 0s to 366d")
	}
	return nil
}

// checkLease lets zero pass, which stands for the default.
func checkLease(lease time.Duration) error {
	if lease != 0 && lease < time.Millisecond || lease > MaxLease {
		return code.BadRequest.Errorf("lease must be from 1ms to 12h; extend it while the work goes on")
	}
	return nil
}

// A receiptChecker checks receipts for one call. They mostly come from one queue.
type receiptChecker struct {
	conn    *Conn
	notary  notary
	allowed uint32
}

func (c *Conn) receiptChecker() *receiptChecker {
	return &receiptChecker{conn: c, notary: notary{Block: c.hub.signer}}
}

func (k *receiptChecker) check(r Receipt) error {
	if !k.notary.genuine(r) {
		return errBadReceipt
	}
	if r.lease.Queue == k.allowed {
		return nil
	}
	name := view(k.conn.hub, func(s *state.State) string { return s.QueueName(r.lease) })
	if name == "" {
		return nil // deleted, as Apply will say unless the commit is a repeat
	}
	if err := checkQueue(k.conn.Identity(), name); err != nil {
		return err
	}
	k.allowed = r.lease.Queue
	return nil
}
