package webhook

import (
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
)

const (
	// A full inbox leaves further messages with the hub until there is room.
	maxInboxBytes = 4 << 20
	// A batch grows no further than the smallest request limit that is common among servers.
	maxBatchBytes = 512 << 10
	// batchWait is how long a batch that is not full waits for more.
	batchWait = 10 * time.Millisecond
)

// An inbox is a [hub.Receiver] that holds leased messages until there is a request free for them.
type inbox struct {
	changed chan struct{} // holds a token after a message or the end has come

	mu      sync.Mutex
	waiting []parcel
	bytes   int
	refused bool // the hub is waiting for room
	closed  bool
	err     error
}

type parcel struct {
	*hub.Delivery
	came time.Time
}

func newInbox() *inbox { return &inbox{changed: make(chan struct{}, 1)} }

func (in *inbox) Deliver(d *hub.Delivery) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed || in.bytes >= maxInboxBytes {
		in.refused = true
		return false
	}
	in.waiting = append(in.waiting, parcel{d.Clone(), time.Now()})
	in.bytes += d.Size()
	in.signal()
	return true
}

func (in *inbox) Gap()                {}
func (in *inbox) Position(hub.Cursor) {}

func (in *inbox) Ended(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.err = err
	in.signal()
}

func (in *inbox) signal() {
	select {
	case in.changed <- struct{}{}:
	default:
	}
}

// fillingUntil returns when a batch that is not yet full should go all the same, or zero.
func (in *inbox) fillingUntil(batch int) time.Time {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.waiting) == 0 || len(in.waiting) >= batch || in.bytes >= maxBatchBytes {
		return time.Time{}
	}
	return in.waiting[0].came.Add(batchWait)
}

// take returns the messages for one request, and any that have waited too long to be sent.
// A message that has failed before goes alone, so that it takes no other down with it.
func (in *inbox) take(batch int, now time.Time) (messages, stale []*hub.Delivery) {
	in.mu.Lock()
	defer in.mu.Unlock()
	size := 0
	for len(in.waiting) > 0 && len(messages) < batch {
		next := in.waiting[0]
		if len(messages) > 0 && (next.Attempt > 1 || messages[0].Attempt > 1 || size+next.Size() > maxBatchBytes) {
			break
		}
		in.waiting[0], in.waiting = parcel{}, in.waiting[1:]
		in.bytes -= next.Size()
		if waited := now.Sub(next.came); waited > streamLease/2 || next.TTL > 0 && waited > next.TTL {
			stale = append(stale, next.Delivery)
			continue
		}
		messages, size = append(messages, next.Delivery), size+next.Size()
	}
	return messages, stale
}

// state returns how many messages wait, whether the hub should be told that
// there is room again, and why the hub ended the consumer, if it did.
func (in *inbox) state() (waiting int, wake bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.refused && !in.closed && in.bytes < maxInboxBytes/2 {
		in.refused, wake = false, true
	}
	return len(in.waiting), wake, in.err
}

// close returns all that waits, and refuses whatever comes later.
func (in *inbox) close() (messages []*hub.Delivery) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, p := range in.waiting {
		messages = append(messages, p.Delivery)
	}
	in.waiting, in.closed = nil, true
	return messages
}
