// Package uplink is a TCP proxy on loopback that stands for a slow or unreliable
// line, for tests and the benchmark.
package uplink

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// chunksOnTheLine bounds what one direction of a connection holds.
const chunksOnTheLine = 1024

// An Uplink passes connections on to one address. It is safe for concurrent use.
type Uplink struct {
	// Addr is where it listens.
	Addr string
	// Bytes counts what has been passed on to the far side.
	Bytes atomic.Int64
	// Deaf, while set, drops all that the far side sends. A cut clears it.
	Deaf atomic.Bool

	listener net.Listener
	to       string
	delay    time.Duration
	running  sync.WaitGroup

	mu   sync.Mutex
	line context.Context // ends when the line is cut
	cut  context.CancelFunc
}

// Start returns an uplink that is up, and that delays each direction.
func Start(to string, delay time.Duration) (*Uplink, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	u := &Uplink{Addr: listener.Addr().String(), listener: listener, to: to, delay: delay}
	u.Mend()
	u.running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			u.running.Go(func() { u.carry(near) })
		}
	})
	return u, nil
}

// Cut ends all connections, loses what is on the line, and ends new ones until [Uplink.Mend].
func (u *Uplink) Cut() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.cut()
	u.Deaf.Store(false)
}

// Mend lets connections through.
func (u *Uplink) Mend() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.line == nil || u.line.Err() != nil {
		u.line, u.cut = context.WithCancel(context.Background())
	}
}

// Close cuts the line for good.
func (u *Uplink) Close() error {
	err := u.listener.Close()
	u.Cut()
	u.running.Wait()
	return err
}

func (u *Uplink) carry(near net.Conn) {
	defer near.Close()
	u.mu.Lock()
	line := u.line
	u.mu.Unlock()
	ctx, hangUp := context.WithCancel(line)
	defer hangUp()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", u.to)
	if err != nil {
		return
	}
	defer far.Close()
	u.pipe(ctx, hangUp, near, far, func(n int) bool { u.Bytes.Add(int64(n)); return true })
	u.pipe(ctx, hangUp, far, near, func(int) bool { return !u.Deaf.Load() })
	<-ctx.Done()
}

func (u *Uplink) pipe(ctx context.Context, hangUp func(), from, to net.Conn, passes func(n int) bool) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, chunksOnTheLine)
	u.running.Go(func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(u.delay)}
		}
	})
	u.running.Go(func() {
		defer hangUp()
		for c := range chunks {
			if time.Sleep(time.Until(c.due)); ctx.Err() == nil && passes(len(c.data)) {
				_, _ = to.Write(c.data) // the reader of that side sees it fail too
			}
		}
	})
}
