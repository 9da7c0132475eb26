package hub

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Why a feed stopped sending.
type pause uint8

const (
	goOn     pause = iota
	caughtUp       // nothing is left
	noRoom         // in the receiver
	needsFrame
	needsPage
	tired // it has had the lock for long enough
)

const messagesPerTurn = 1024

// drain sends what it can without I/O.
func (f *feed) drain(r *reader) pause {
	if f.latestOnly {
		f.keepLatestHeld()
	}
	for range messagesPerTurn {
		var p pause
		switch {
		case f.closed:
			return caughtUp
		case f.gap:
			f.gap = false
			f.receiver.Gap()
		case f.heldIsNext():
			if !f.sendHeld() {
				return noRoom
			}
		case len(f.leases) > 0:
			p = f.sendLease(r)
		case len(f.page) > 0:
			p = f.sendFromPage(r)
		default:
			p = f.turnPage()
		}
		if p != goOn {
			return p
		}
	}
	return tired
}

// flush sends what waits, and leaves the rest to the pump.
func (f *feed) flush() {
	if f.started && f.pump == nil && f.drain(&f.live.reader) != caughtUp {
		f.startPump()
	}
	if f.borrowed {
		f.leases, f.borrowed = slices.Clone(f.leases), false
	}
	f.noteHunger()
}

func (f *feed) startPump() {
	if f.started && f.pump == nil && !f.closed {
		f.pump = newNudge()
		f.conn.pumps.add(f.pump)
		f.live.hub.workers.Go(f.runPump)
	}
}

// readRetry is how long a pump waits after the log could not be read.
const readRetry = 250 * time.Millisecond

func (f *feed) runPump() {
	l := f.live
	r := reader{hub: l.hub}
	for {
		l.mu.Lock()
		wake, p := f.pump, f.drain(&r)
		f.noteHunger()
		var query pageQuery
		switch p {
		case caughtUp:
			f.pump = nil
			f.conn.pumps.remove(wake)
		case needsPage:
			query = f.nextPage()
		case goOn, noRoom, needsFrame, tired:
		}
		l.mu.Unlock()

		switch p {
		case caughtUp:
			return
		case noRoom:
			r.bodies = nil // a stalled client pins no frame
			<-wake
		case needsFrame:
			if r.load() != nil {
				sleep(context.Background(), readRetry, wake)
			}
		case needsPage:
			f.fetchPage(query)
		case goOn, tired:
		}
	}
}

// pumps is the running pumps of one connection.
type pumps struct {
	count atomic.Int32

	mu      sync.Mutex
	running map[nudge]struct{}
}

func (p *pumps) add(n nudge) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		p.running = map[nudge]struct{}{}
	}
	p.running[n] = struct{}{}
	p.count.Add(1)
}

func (p *pumps) remove(n nudge) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.running, n); p.count.Add(-1) == 0 {
		p.running = nil
	}
}

// Wake tells the hub that a [Receiver] which had no room may have some now.
// It costs next to nothing if none is waiting, and may be called from anywhere.
func (c *Conn) Wake() {
	p := &c.pumps
	if p.count.Load() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for n := range p.running {
		n.send()
	}
}
