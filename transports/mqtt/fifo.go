package mqtt

import "sync"

// A fifo pairs requests with the hub's callbacks, which come in the same order.
// One bound method then serves them all, where a closure each would allocate.
// The hub's back-pressure bounds it.
type fifo[T any] struct {
	mu    sync.Mutex
	items []T
	head  int
}

// keptItems is the capacity that an empty fifo may keep.
const keptItems = 1024

func (q *fifo[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, item)
}

func (q *fifo[T]) pop() T {
	q.mu.Lock()
	defer q.mu.Unlock()
	item := q.items[q.head]
	if q.head++; q.head == len(q.items) {
		if q.items, q.head = q.items[:0], 0; cap(q.items) > keptItems {
			q.items = nil
		}
	}
	return item
}
