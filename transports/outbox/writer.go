package outbox

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// A batch bounds one system call, so that room is announced as it appears.
const batchChunks, batchBytes = 64, 256 << 10

// A batch is the chunks that the writer is sending.
type batch struct {
	chunks *chunk
	unsent net.Buffers
	array  [batchChunks][]byte // backs unsent
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// directBytes is the most that is read or written directly. More than that
// takes long enough for the scheduler to want to know.
const directBytes = 4 << 10

// sendAtOnce sends a small backlog if that takes no waiting, and leaves all else to [Conn.drain].
func (c *Conn) sendAtOnce(room []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && c.backlog > 0 && c.backlog <= directBytes {
		backlog := c.queue.join(room)
		c.mu.Unlock()
		sent := c.socket.writeNow(backlog)
		c.mu.Lock()
		c.queue.skip(sent)
		c.sent(int64(sent))
	}
	if c.err != nil || c.backlog > 0 {
		go c.drain()
		return
	}
	c.queue.skip(0)
	c.writing = false
	c.writer.Done()
}

// drain is a writer that may wait. It runs until the backlog is empty, and closes the
// connection if that has ended.
func (c *Conn) drain() {
	defer c.writer.Done()
	c.mu.Lock()
	for !c.queue.empty() && c.sendBatch() {
	}
	c.writing = c.err != nil
	closing := c.err != nil && !c.broken
	lingering, deadline := c.lingering && c.backlog == 0, c.deadline
	c.queue = queue{}
	c.mu.Unlock()
	if lingering {
		c.linger(deadline)
	}
	if closing {
		_ = c.Conn.Close() // there is nobody left to tell
	}
}

// linger discards input until the peer hangs up. Closing while it still sends
// would reset the connection, and it might never read why it was turned away.
func (c *Conn) linger(deadline time.Time) {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if ok && half.CloseWrite() == nil {
		// Not a read deadline, which the owner might still move.
		defer time.AfterFunc(time.Until(deadline), func() { _ = c.Conn.Close() }).Stop()
		_, _ = io.Copy(io.Discard, c.Conn)
	}
}

// sendBatch reports whether it sent the head of the queue. It is called with
// c.mu held, and releases it meanwhile.
func (c *Conn) sendBatch() bool {
	b := batches.Get().(*batch)
	b.chunks = c.queue.take(batchChunks, batchBytes)
	b.unsent = b.array[:0]
	for k := b.chunks; k != nil; k = k.next {
		b.unsent = append(b.unsent, k.bytes[k.sent:])
	}
	defer b.release()

	for len(b.unsent) > 0 {
		// Moving a deadline costs more than reading the clock, so move it seldom.
		if c.err == nil && time.Until(c.deadline) < stallTimeout/2 {
			c.setDeadline(time.Now().Add(stallTimeout))
		}
		c.mu.Unlock()
		sent, err := b.writeTo(c)
		c.mu.Lock()

		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = ErrStalled
			if sent > 0 && c.err == nil {
				err = nil // slow, but still reading
			}
		}
		if err != nil {
			c.broken = hungUp(err)
			c.end(err, 0)
			return false
		}
		c.sent(sent)
	}
	return true
}

func (c *Conn) sent(bytes int64) {
	if c.backlog -= int(bytes); c.backlog >= SoftLimitBytes || c.HasRoom() {
		return
	}
	c.full.Store(false)
	c.wakeWaiters()
	if c.onRoom != nil {
		c.mu.Unlock()
		c.onRoom()
		c.mu.Lock()
	}
}

func (b *batch) writeTo(c *Conn) (int64, error) {
	if len(b.unsent) > 1 {
		return b.unsent.WriteTo(c.Conn)
	}
	// For one buffer, write is cheaper than writev.
	n, err := c.Conn.Write(b.unsent[0])
	if b.unsent[0] = b.unsent[0][n:]; err == nil {
		b.unsent = nil
	}
	return int64(n), err
}

func (b *batch) release() {
	for i := 0; b.chunks != nil; i++ {
		b.chunks, b.array[i] = b.chunks.release(), nil
	}
	b.unsent = nil
	batches.Put(b)
}
