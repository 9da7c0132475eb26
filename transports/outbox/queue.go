package outbox

import "sync"

// A backlog starts in a small chunk, so that one message to each of many
// connections takes little memory, and goes on in large ones.
const (
	smallChunkBytes = 1 << 10
	largeChunkBytes = 32 << 10
)

var smallChunks, largeChunks, loans = chunkPool(smallChunkBytes), chunkPool(largeChunkBytes), chunkPool(0)

// A chunk is a buffer that never grows. One of the loans holds bytes that were lent, and is never written to.
type chunk struct {
	bytes []byte
	sent  int // of bytes
	next  *chunk
	pool  *sync.Pool
}

func chunkPool(size int) *sync.Pool {
	pool := new(sync.Pool)
	pool.New = func() any { return &chunk{bytes: make([]byte, 0, size), pool: pool} }
	return pool
}

func (k *chunk) free() []byte {
	if k == nil || k.pool == loans {
		return nil
	}
	return k.bytes[len(k.bytes):]
}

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
	if k.bytes, k.sent, k.next = k.bytes[:0], 0, nil; k.pool == loans {
		k.bytes = nil
	}
	k.pool.Put(k)
	return next
}

// A queue is bytes in order, in a list of pooled chunks.
type queue struct {
	head, tail *chunk
	lastBytes  int // the size of the last append: a guess at the next

	// The pieces that were last lent one after another, and lie so in memory.
	runBytes int
	runEnd   *byte

	borrowed int // loans taken since the queue was last empty
}

func (q *queue) empty() bool { return q.head == nil }

// reserve makes sure that the tail has room for n bytes, or else is an empty large chunk.
func (q *queue) reserve(n int) {
	switch n = min(n, largeChunkBytes); {
	case cap(q.tail.free()) >= n:
	case n <= smallChunkBytes && (q.tail == nil || q.tail.pool == loans):
		q.push(smallChunks)
	default:
		q.push(largeChunks)
	}
}

func (q *queue) push(from *sync.Pool) {
	k := from.Get().(*chunk)
	if q.tail == nil {
		q.head = k
	} else {
		q.tail.next = k
	}
	q.tail = k
}

// A piece is borrowed if it is this large, or continues a run of this many bytes. Less is quicker to copy.
const loanBytes, loanRunBytes = 4 << 10, 768

// maxRunLoans is how many loans a queue may hold and still borrow a run. A short run can keep
// a hundred times its size alive, which for a stalled peer would add up to tens of megabytes.
const maxRunLoans = 32

// lend is write for bytes that never change.
func (q *queue) lend(p []byte) {
	if len(p) == 0 {
		return
	}
	if &p[0] != q.runEnd {
		q.runBytes = 0
	}
	switch k := q.tail; {
	case q.runBytes > 0 && k != nil && k.pool == loans: // which so holds the piece before
		k.bytes = k.bytes[:len(k.bytes)+len(p)]
	case len(p) >= loanBytes || q.runBytes >= loanRunBytes && q.borrowed < maxRunLoans:
		q.push(loans)
		q.tail.bytes = p
		q.borrowed++
	default:
		q.copy(p)
	}
	if q.runBytes, q.runEnd = q.runBytes+len(p), nil; cap(p) > len(p) {
		q.runEnd = &p[:len(p)+1][len(p)]
	}
}

func (q *queue) write(p []byte) {
	if len(p) > 0 {
		q.runEnd = nil
		q.copy(p)
	}
}

func (q *queue) copy(p []byte) {
	for len(p) > 0 {
		if cap(q.tail.free()) == 0 {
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
	q.lastBytes, q.runEnd = len(p), nil
	return len(p)
}

// take removes up to n chunks, or a little over the given bytes, from a queue that is not empty, and returns the first.
func (q *queue) take(n, bytes int) *chunk {
	first, last := q.head, q.head
	for ; n > 1 && last.next != nil && bytes > len(last.bytes); n-- {
		bytes, last = bytes-len(last.bytes), last.next
	}
	if q.head, last.next = last.next, nil; q.head == nil {
		q.tail, q.borrowed = nil, 0
	}
	return first
}

// join returns all the bytes of a queue that is not empty, in room if they are not in one piece.
// They stay as they are until skipped.
func (q *queue) join(room []byte) []byte {
	if k := q.head; k == q.tail {
		return k.bytes[k.sent:]
	}
	for k := q.head; k != nil; k = k.next {
		room = append(room, k.bytes[k.sent:]...)
	}
	return room
}

// skip removes n bytes, and the empty chunks that follow them.
func (q *queue) skip(n int) {
	for k := q.head; k != nil; k = q.head {
		if k.sent += n; k.sent < len(k.bytes) {
			return
		}
		n, q.head = k.sent-len(k.bytes), k.next
		k.release()
	}
	*q = queue{}
}
