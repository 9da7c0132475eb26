package webhook

import (
	"slices"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	// maxAckWait bounds how long an acknowledgement waits for others to share its commit.
	maxAckWait = 20 * time.Millisecond
	// maxDoubt is how long a failure waits to be explained by an outage.
	maxDoubt = time.Second
)

// A ledger turns a courier's verdicts into few settlements, without holding up
// the next request for them. If one is lost, its message comes again.
type ledger struct {
	conn        *hub.Conn
	retry       []time.Duration
	maxAttempts int

	acks, returns []hub.Receipt
	acksDue       time.Time
	suspects      []suspect
	unstored      sync.WaitGroup
}

// A suspect has failed, but the fault may yet prove to be the endpoint's: the
// first failures of an outage come before the breaker can know of it.
type suspect struct {
	receipt     hub.Receipt
	description string
	due, retry  time.Time
	last        bool // to convict it is to dead-letter it
}

func (l *ledger) ack(messages []*hub.Delivery, now time.Time) {
	if len(l.acks) == 0 {
		l.acksDue = now.Add(maxAckWait)
	}
	for _, d := range messages {
		l.acks = append(l.acks, d.Receipt)
	}
}

// giveBack undoes leases, so that their attempts are not counted.
func (l *ledger) giveBack(messages ...*hub.Delivery) {
	for _, d := range messages {
		l.returns = append(l.returns, d.Receipt)
	}
}

func (l *ledger) reject(d *hub.Delivery, description string) {
	l.settle(hub.Settlement{Verb: hub.Reject, Receipts: []hub.Receipt{d.Receipt}, Description: description})
}

func (l *ledger) suspect(messages []*hub.Delivery, description string, now time.Time) {
	for _, d := range messages {
		delay, doubt, last := retryDelay(l.retry, d.Attempt), maxDoubt, d.Attempt >= l.maxAttempts
		if !last {
			doubt = min(doubt, delay)
		}
		l.suspects = append(l.suspects, suspect{d.Receipt, description, now.Add(doubt), now.Add(delay), last})
	}
}

// acquit gives the suspects back: the endpoint is down.
func (l *ledger) acquit() {
	for _, s := range l.suspects {
		l.returns = append(l.returns, s.receipt)
	}
	l.suspects = nil
}

// reprieve gives back the suspects that are on their last attempt: there is no time to learn whose fault it was.
func (l *ledger) reprieve() {
	l.suspects = slices.DeleteFunc(l.suspects, func(s suspect) bool {
		if s.last {
			l.returns = append(l.returns, s.receipt)
		}
		return s.last
	})
}

// convict charges the suspects their attempts: the endpoint is up.
func (l *ledger) convict(now time.Time) {
	for _, s := range l.suspects {
		l.release(s, now)
	}
	l.suspects = nil
}

func (l *ledger) release(s suspect, now time.Time) {
	after := min(max(s.retry.Sub(now), 0), message.MaxDelay)
	l.settle(hub.Settlement{Verb: hub.Release, Receipts: []hub.Receipt{s.receipt}, After: &after, Description: s.description})
}

// settleDue submits what should wait no longer, and returns when to call again,
// or zero. Acknowledgements are due once they outnumber the messages still
// waiting to be sent, since they are what makes the hub lease more.
func (l *ledger) settleDue(now time.Time, waiting, inFlight int) (next time.Time) {
	l.suspects = slices.DeleteFunc(l.suspects, func(s suspect) bool {
		if s.last && waiting+inFlight > 0 {
			return false // the answers to those will tell, however slowly they come
		}
		if s.due.After(now) {
			next = earliest(next, s.due)
			return false
		}
		l.release(s, now)
		return true
	})
	if len(l.acks) >= waiting || len(l.returns) > 0 || !l.acksDue.After(now) {
		l.flush()
	}
	if len(l.acks) > 0 {
		next = earliest(next, l.acksDue)
	}
	return next
}

func (l *ledger) flush() {
	l.submit(hub.Ack, l.acks)
	l.submit(hub.Return, l.returns)
	l.acks, l.returns = l.acks[:0], l.returns[:0]
}

func (l *ledger) submit(verb hub.Verb, receipts []hub.Receipt) {
	for chunk := range slices.Chunk(receipts, message.MaxBatchItems) {
		l.settle(hub.Settlement{Verb: verb, Receipts: chunk})
	}
}

func (l *ledger) settle(s hub.Settlement) {
	l.unstored.Add(1)
	l.conn.Settle(s, func([]hub.Failed, error) { l.unstored.Done() })
}

// close settles everything, and waits until that is stored.
func (l *ledger) close() {
	l.convict(time.Now())
	l.flush()
	l.unstored.Wait()
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
