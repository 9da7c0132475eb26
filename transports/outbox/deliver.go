package outbox

// A Deferrer runs f exactly once: now, or soon, when no more is about to be written.
type Deferrer interface{ Defer(f func()) }

// A Piece is bytes that many connections send.
type Piece struct {
	Bytes []byte
	// Lasting says that the bytes never change, so the Conn may keep them in place of a copy.
	Lasting bool
}

// Deliver queues what head appends to an empty dst, then shared, then tail.
// Head may be nil, and runs like Append's encode. Sending begins when d says.
// It reports whether the connection took the bytes.
func (c *Conn) Deliver(d Deferrer, head func(dst []byte) []byte, shared Piece, tail []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.accepting() {
		return false
	}
	n := len(shared.Bytes) + len(tail)
	if head != nil {
		n += c.queue.append(head)
	}
	// A piece keeps its neighbours alive, so a large backlog borrows only large ones.
	if shared.Lasting && (c.backlog < SoftLimitBytes/4 || len(shared.Bytes) >= largeChunkBytes) {
		c.queue.lend(shared.Bytes)
	} else {
		c.queue.write(shared.Bytes)
	}
	c.queue.write(tail)
	c.queued(n, d)
	return true
}
