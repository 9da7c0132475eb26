package outbox

import "sync"

// A backlog starts in a small chunk, so that one message to each of many
// connections takes little memory, and goes on in large ones.
const (
	smallChunkBytes = 1 << 10
	largeChunkBytes = 32 << 10
)

var smallChunks, largeChunks = chunkPool(smallChunkBytes), chunkPool(largeChunkBytes)

// A chunk is a buffer that never grows.
type chunk struct {
	bytes []byte
	next  *chunk
	pool  *sync.Pool
}

func chunkPool(size int) *sync.Pool {
	pool := new(sync.Pool)
	pool.New = func() any { return &chunk{bytes: make([]byte, 0, size), pool: pool} }
	return pool
}

func (k *chunk) free() []byte { return k.bytes[len(k.bytes):] }

// warmBytes is how much of a chunk is brought into the processor's cache at a time.
const warmBytes = 2 << 10

// warm is told how much was just added. A fan-out fills more chunks than the cache
// holds, and would wait for memory at each message. Touching a stretch ahead waits once.
func (k *chunk) warm(added int) {
	if end := len(k.bytes); end%warmBytes < added && added < warmBytes/2 {
		clear(k.bytes[end:min(end+warmBytes+added, cap(k.bytes))])
	}
}

// release returns k to its pool, and returns the chunk that followed it.
func (k *chunk) release() *chunk {
	next := k.next
	k.bytes, k.next = k.bytes[:0], nil
	k.pool.Put(k)
	return next
}

// A queue is bytes in order, in a list of pooled chunks.
type queue struct {
	head, tail *chunk
	lastBytes  int // the size of the last append: a guess at the next
}

func (q *queue) empty() bool { return q.head == nil }

// reserve makes sure that the tail has room for n bytes, or else is an empty large chunk.
func (q *queue) reserve(n int) {
	switch n = min(n, largeChunkBytes); {
	case q.tail == nil:
		pool := smallChunks
		if n > smallChunkBytes {
			pool = largeChunks
		}
		q.head = pool.Get().(*chunk)
		q.tail = q.head
	case cap(q.tail.free()) < n:
		q.tail.next = largeChunks.Get().(*chunk)
		q.tail = q.tail.next
	}
}

func (q *queue) write(p []byte) {
	for len(p) > 0 {
		if q.tail == nil || cap(q.tail.free()) == 0 {
			q.reserve(len(p))
		}
		n := min(len(p), cap(q.tail.free()))
		q.tail.bytes = append(q.tail.bytes, p[:n]...)
		q.tail.warm(n)
		p = p[n:]
	}
}

// append lets encode write straight into the tail, and returns how much it wrote.
func (q *queue) append(encode func([]byte) []byte) int {
	// Asking for at most an eighth of a chunk bounds what is wasted at its end.
	q.reserve(min(q.lastBytes+64, largeChunkBytes/8))
	free := q.tail.free()
	p := encode(free)
	if len(p) > 0 && &p[0] == &free[:1][0] {
		q.tail.bytes = q.tail.bytes[:len(q.tail.bytes)+len(p)]
		q.tail.warm(len(p))
	} else {
		q.write(p) // it outgrew the chunk
	}
	q.lastBytes = len(p)
	return len(p)
}

// take removes up to n chunks from a queue that is not empty, and returns the first.
func (q *queue) take(n int) *chunk {
	first, last := q.head, q.head
	for ; n > 1 && last.next != nil; n-- {
		last = last.next
	}
	if q.head, last.next = last.next, nil; q.head == nil {
		q.tail = nil
	}
	return first
}
