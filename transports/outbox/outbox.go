// Package outbox is the coalescing, bounded writer behind every connection.
//
// Writing to a [Conn] only copies the bytes, or borrows a [Piece], so the hub
// never waits for a peer. What gathers while one system call is under way leaves
// in the next. An idle Conn has no buffer and no goroutine.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// SoftLimitBytes is the backlog at which [Conn.HasRoom] turns false.
	SoftLimitBytes = 1 << 20
	// HardLimitBytes is the backlog at which one more write ends the connection.
	HardLimitBytes = 16 << 20

	stallTimeout = time.Minute     // for a peer to take anything at all
	closeTimeout = 2 * time.Second // for a peer to take the last of the backlog
)

// The reasons for which a [Conn] gives up on its peer.
var (
	ErrOverflow = errors.New("the peer keeps asking without reading its answers")
	ErrStalled  = errors.New("the peer has stopped reading")
)

// A Conn is a [net.Conn] whose writes never block. It is safe for concurrent
// use, and the bytes of one Write or Append stay together.
//
// When sending fails the owner's Read fails too, though not before it has had
// the last words of a peer that hung up. The owner must call Close.
type Conn struct {
	net.Conn
	socket socket // Conn, by the cheapest system calls
	onRoom func()
	start  func() // finds c a writer; bound once, so that deferring it allocates nothing
	next   *Conn  // in the crew's line

	full   atomic.Bool // the backlog is at the soft limit; changed under mu
	writer sync.WaitGroup

	mu        sync.Mutex
	backlog   int // bytes accepted and not yet sent
	queue     queue
	writing   bool          // a writer is running, is about to, or has seen the end
	broken    bool          // by the peer, which reading will find out by itself
	sealed    bool          // what is written is dropped
	lingering bool          // last words were queued
	err       error         // why no more is accepted
	deadline  time.Time     // the write deadline in force
	room      chan struct{} // made by WaitRoom, closed when it should look again
}

// New takes over writing to conn. Unless nil, onRoom is called each time the
// backlog falls below the soft limit. It must not block or call Close.
func New(conn net.Conn, onRoom func()) *Conn {
	c := &Conn{Conn: conn, onRoom: onRoom}
	if c.socket.open(conn) {
		c.start = func() { writers.add(c) }
	} else {
		c.start = func() { go c.drain() }
	}
	return c
}

// HasRoom reports whether the backlog is under the soft limit. Deliveries
// check it first; answers do not, since WaitRoom bounds them.
func (c *Conn) HasRoom() bool { return !c.full.Load() }

// WaitRoom returns nil once there has been room, even if deliveries took it at
// once, or an error if ctx or the connection ends first. A read loop calls it
// so as not to outrun its own answers.
func (c *Conn) WaitRoom(ctx context.Context) error {
	if c.HasRoom() {
		return nil
	}
	c.mu.Lock()
	if err := c.err; err != nil || c.HasRoom() {
		c.mu.Unlock()
		return err
	}
	if c.room == nil {
		c.room = make(chan struct{})
	}
	room := c.room
	c.mu.Unlock()

	select {
	case <-room:
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Read reads from the connection beneath. One goroutine at a time may call it.
func (c *Conn) Read(p []byte) (int, error) { return c.socket.read(p) }

// Write queues a copy of p. It fails only if the connection has ended.
func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.accepting() {
		return 0, cmp.Or(c.err, net.ErrClosed)
	}
	c.put(p)
	return len(p), nil
}

// Seal queues a copy of last, and refuses all that follows. The connection stays open.
func (c *Conn) Seal(last []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accepting() {
		c.put(last)
	}
	c.sealed = true
}

// Append queues what encode appends to an empty dst, which saves Write's copy.
// Encode runs under the Conn's lock, and not at all once the connection has ended.
func (c *Conn) Append(encode func(dst []byte) []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accepting() {
		c.queued(c.queue.append(encode), nil)
	}
}

// Err returns why the connection accepts no more writes, or nil while it does.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Shutdown refuses further writes and returns at once. The connection closes
// when the backlog has been sent, or after two seconds.
func (c *Conn) Shutdown() { c.ShutdownWith(nil) }

// ShutdownWith is Shutdown after writing last, which nothing can then follow.
// Within the same two seconds it waits for the peer to hang up first.
func (c *Conn) ShutdownWith(last []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accepting() {
		c.lingering = len(last) > 0
		c.put(last)
	}
	c.end(net.ErrClosed, closeTimeout)
}

// Close is Shutdown, and then waits until the connection is closed.
func (c *Conn) Close() error {
	c.Shutdown()
	c.writer.Wait()
	_ = c.Conn.Close() // the writer has, unless the peer broke the connection
	return nil
}

// SetDeadline sets the read deadline only.
func (c *Conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline does nothing: writes do not block, and the Conn times its peer itself.
func (c *Conn) SetWriteDeadline(time.Time) error { return nil }

func (c *Conn) accepting() bool {
	if c.backlog >= HardLimitBytes {
		c.end(ErrOverflow, 0)
	}
	return c.err == nil && !c.sealed
}

func (c *Conn) put(p []byte) {
	c.queue.write(p)
	c.queued(len(p), nil)
}

func (c *Conn) queued(bytes int, d Deferrer) {
	if c.backlog += bytes; c.backlog >= SoftLimitBytes {
		c.full.Store(true)
	}
	if !c.writing {
		c.startWriter(d)
	}
}

func (c *Conn) startWriter(d Deferrer) {
	c.writing = true
	c.writer.Add(1)
	if d == nil {
		c.start()
	} else {
		d.Defer(c.start)
	}
}

// end leaves the writer grace to send the backlog and close the connection.
func (c *Conn) end(cause error, grace time.Duration) {
	if c.err != nil {
		return
	}
	c.err = cause
	c.setDeadline(time.Now().Add(grace))
	c.wakeWaiters()
	c.queued(0, nil)
}

func (c *Conn) setDeadline(t time.Time) {
	c.deadline = t
	_ = c.Conn.SetWriteDeadline(t) // fails only on a closed connection, as the write then will
}

func (c *Conn) wakeWaiters() {
	if c.room != nil {
		close(c.room)
		c.room = nil
	}
}
