package outbox

import (
	"runtime"
	"sync"
)

// writers serves every [Conn] of the process, as the cores do.
var writers crew

// connsPerWorker is how long the line is when another worker is worth waking.
const connsPerWorker = 8

// A crew sends the small backlogs of many connections, one after another, and never waits for a peer.
// A goroutine for each would start on a stack that has left the processor's cache. Idle, it has no goroutine.
type crew struct {
	mu               sync.Mutex
	first, last      *Conn
	waiting, workers int
}

func (w *crew) add(c *Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.first == nil {
		w.first = c
	} else {
		w.last.next = c
	}
	w.last = c
	if w.waiting++; w.workers == 0 || w.waiting == w.workers*connsPerWorker && w.workers < runtime.GOMAXPROCS(0) {
		w.workers++
		go w.work()
	}
}

func (w *crew) work() {
	room := largeChunks.Get().(*chunk)
	defer room.release()
	for c := w.take(); c != nil; c = w.take() {
		c.sendAtOnce(room.bytes)
	}
}

// take returns nil to a worker that is no longer needed.
func (w *crew) take() *Conn {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.first
	if c == nil {
		w.last = nil
		w.workers--
		return nil
	}
	w.first, c.next = c.next, nil
	w.waiting--
	return c
}
