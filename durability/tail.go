package durability

import (
	"sync"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// A follower that is further behind than this reads the frames back from disk.
const (
	tailFrames = 256
	tailBytes  = 8 << 20
)

// tail holds the newest frames, so that a follower that keeps up reads nothing back.
type tail struct {
	mu     sync.Mutex
	last   uint64                  // the log is known to reach this far
	frames [tailFrames]store.Frame // by index, wrapping around
	bytes  int
	grown  chan struct{} // made for a waiter, closed when last rises
}

// add takes note of a stored frame. In a cluster they may come twice or out of order.
func (t *tail) add(index uint64, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slot := &t.frames[index%tailFrames]; slot.Index < index {
		t.bytes += cap(data) - cap(slot.Data)
		*slot = store.Frame{Index: index, Data: data}
	}
	for age := uint64(1); t.bytes > tailBytes && age < tailFrames; age++ {
		oldest := &t.frames[(index+age)%tailFrames]
		t.bytes -= cap(oldest.Data)
		*oldest = store.Frame{}
	}
	t.advanceLocked(index)
}

// advance takes note that the log reaches last.
func (t *tail) advance(last uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advanceLocked(last)
}

func (t *tail) advanceLocked(last uint64) {
	if last <= t.last {
		return
	}
	t.last = last
	if t.grown != nil {
		close(t.grown)
		t.grown = nil
	}
}

func (t *tail) lastIndex() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

// get returns a frame if it is held.
func (t *tail) get(index uint64) (data []byte, held bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	slot := t.frames[index%tailFrames]
	return slot.Data, slot.Index == index
}

// waitFor returns nil if the log reaches index, or else a channel that is closed when it grows.
func (t *tail) waitFor(index uint64) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index <= t.last {
		return nil
	}
	if t.grown == nil {
		t.grown = make(chan struct{})
	}
	return t.grown
}
