package hub

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

const (
	// fullFrameBytes is the size at which a frame makes clients wait for the next.
	fullFrameBytes = 256 << 10
	// overflowBytes is the size at which it takes nothing more even from those who cannot wait.
	overflowBytes  = 4 * fullFrameBytes
	maxCommitBytes = store.MaxFrameBytes - 2*overflowBytes

	// A commit that holds nobody up waits for others to share its frame: for ten appends' time, within these bounds.
	minLeisure, maxLeisure = 10 * time.Millisecond, 100 * time.Millisecond
)

// A gatherer packs commits from all connections into one frame while the
// previous frame is being stored. An idle hub stores a commit at once,
// and a busy one shares each fsync among all who came meanwhile.
type gatherer struct {
	work, back nudge
	later      *time.Timer // calls hurry
	// bindings rises when queues change, so that no message enters a frame with verdicts from before.
	bindings   atomic.Uint64
	appendTime atomic.Int64 // a time.Duration: what storing a frame takes of late

	mu       sync.Mutex
	progress sync.Cond // a frame was sealed or answered
	refusal  error     // set while the node cannot commit
	filling  batch
	overflow []batch // older than filling, and too large to take more
	spare    []waiter
	flight   *flight
	header   state.Header // of the last frame sealed
	served   int          // how many commits of clients were in the last frame that had any
	expected int          // how many more commits of clients would end a linger
}

// A batch is the commits of one frame to be, and who waits for them.
type batch struct {
	state.Builder
	waiters []waiter
	since   time.Time // when the first came, or it became due
	due     bool      // work has been sent for it
}

// A waiter is whoever submitted some commits in a row. It is answered once,
// under live.mu, by whichever of its functions is set.
type waiter struct {
	conn      *Conn // nil if the connection's later messages need not wait for this
	commits   int
	bindings  uint64                 // the gatherer's, when its messages were checked; 0 if it has none
	published func(Published, error) // for a lone Publish, which so needs no closure
	done      func([]state.Commit, error)
}

// A flight is the frame being stored.
type flight struct {
	header  state.Header
	frame   []byte
	waiters []waiter
	since   time.Time
	landed  chan bool // true once applied; false if ignored, because this incarnation has ended
}

func (f *flight) is(h state.Header) bool {
	return f != nil && f.header.Node == h.Node && f.header.Incarnation == h.Incarnation && f.header.Number == h.Number
}

func (g *gatherer) init() {
	g.work, g.back, g.progress.L, g.refusal = newNudge(), newNudge(), &g.mu, errStopping
	g.later = time.AfterFunc(minLeisure, g.hurry)
	g.later.Stop()
	g.bindings.Store(1)
}

func (g *gatherer) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal = nil
}

// refusing returns why the node takes no commits, if it takes none.
func (g *gatherer) refusing() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal
}

// stalledAfter is how long a commit may take before the node calls itself unready.
const stalledAfter = 5 * time.Second

func (g *gatherer) healthy() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal == nil && (g.flight == nil || time.Since(g.flight.since) < stalledAfter)
}

// How ops are submitted.
type manner uint8

const (
	patiently manner = iota // as one commit, waiting for room
	eachAlone               // as one commit each, waiting for room
	atOnce                  // as one commit; for the hub's own goroutines, whose share is bounded
	unhurried               // like atOnce, but it may wait for company
)

var errStaleVerdicts = errors.New("the queues have changed since the check")

// add puts ops into the filling frame. After an error, w is not answered.
func (g *gatherer) add(how manner, w waiter, ops ...state.Op) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := &g.filling
	for how < atOnce && g.refusal == nil && (b.Len() >= fullFrameBytes || len(g.overflow) > 0) {
		g.progress.Wait()
	}
	switch {
	case g.refusal != nil:
		return g.refusal
	case w.bindings != 0 && w.bindings != g.bindings.Load():
		return errStaleVerdicts
	case b.Len() >= overflowBytes:
		g.overflow, *b = append(g.overflow, *b), batch{}
	}
	before := b.Len()
	if w.commits = 1; how == eachAlone {
		w.commits = len(ops)
		for i := range ops {
			b.Add(ops[i : i+1]...)
		}
	} else {
		b.Add(ops...)
	}
	if size := b.Len() - before; size > maxCommitBytes {
		b.Truncate(before)
		return code.TooLarge.Errorf("the request takes %d bytes to store; send it in smaller parts", size)
	}
	if w.conn != nil {
		w.conn.submitted.Add(1)
		if g.expected--; g.expected == 0 {
			g.back.send()
		}
	}
	b.waiters = append(b.waiters, w)
	if how != unhurried || b.Len() >= fullFrameBytes {
		g.makeDue()
	} else if len(b.waiters) == 1 {
		b.since = time.Now()
		g.later.Reset(min(max(10*time.Duration(g.appendTime.Load()), minLeisure), maxLeisure))
	}
	return nil
}

// hurry has the filling frame stored as soon as may be.
func (g *gatherer) hurry() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.makeDue()
}

func (g *gatherer) makeDue() {
	if b := &g.filling; !b.due && len(b.waiters) > 0 {
		b.due, b.since = true, time.Now()
		g.work.send()
	}
}

// crowded reports whether more commits are likely to be on their way, and the frame has room for them.
func (g *gatherer) crowded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return (g.served > 1 || len(g.filling.waiters) > 2) && g.filling.Len() < fullFrameBytes && len(g.overflow) == 0
}

// gathered returns the size of the commits that wait for a frame.
func (g *gatherer) gathered() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.filling.Len() + len(g.overflow)*overflowBytes
}

// slowAppend is the time from which a quarter more is worth a timer, which is good to a millisecond.
const slowAppend = 2 * time.Millisecond

// linger gives the clients of the last frame a moment to come back, if storing it was slow.
// Otherwise each of their next commits would just miss a frame, and wait for two.
func (g *gatherer) linger(ctx context.Context) {
	took := time.Duration(g.appendTime.Load())
	if took < slowAppend {
		return
	}
	g.mu.Lock()
	waits := g.expected > 0 && g.filling.Len() < fullFrameBytes
	select {
	case <-g.back:
	default:
	}
	g.mu.Unlock()
	if waits {
		sleep(ctx, min(took/4, 2*slowAppend), g.back)
	}
}

// restart makes the filling frame the first of a new incarnation, later than previous.
func (g *gatherer) restart(node string, previous, epoch uint64, ops []state.Op) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// The random part tells this start from one that crashed with its first frame still on the way.
	const randomBits = 24
	count := max(previous, g.header.Incarnation)>>randomBits + 1
	g.header = state.Header{Node: node, Incarnation: count<<randomBits | rand.Uint64N(1<<randomBits), Epoch: epoch}
	g.filling = batch{waiters: []waiter{{commits: 1}}, since: time.Now()}
	g.filling.Add(ops...)
}

// seal turns the oldest batch into the flight. It returns nil if there is nothing to store.
func (g *gatherer) seal(now state.Time) *flight {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := &g.filling
	if len(g.overflow) > 0 {
		b, g.overflow = &g.overflow[0], g.overflow[1:]
		g.work.send()
	}
	if len(b.waiters) == 0 {
		return nil
	}
	g.header.Number++
	g.header.Time = now
	g.flight = &flight{g.header, b.Seal(g.header), b.waiters, b.since, make(chan bool, 1)}
	b.waiters, b.due, g.spare = g.spare, false, nil
	g.progress.Broadcast()
	return g.flight
}

// claim returns the flight if it is the frame with this header. Only one caller gets it.
func (g *gatherer) claim(h state.Header) *flight {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.flight
	if !f.is(h) {
		return nil
	}
	g.flight, g.expected = nil, 0
	for i := range f.waiters {
		if f.waiters[i].conn != nil {
			g.expected++
		}
	}
	g.served = cmp.Or(g.expected, g.served)
	return f
}

// reject is told of a frame that Apply ignored. If that is the flight, this incarnation has ended.
func (g *gatherer) reject(h state.Header) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.flight; f.is(h) && len(f.landed) == 0 {
		f.landed <- false
	}
}

// finish is told that these waiters have been answered.
func (g *gatherer) finish(waiters []waiter) {
	clear(waiters)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spare = waiters[:0]
	g.progress.Broadcast()
}

// shut refuses further commits, and returns who waits for a frame that may have been stored, and for one that was not.
func (g *gatherer) shut(why error) (unknown, unsent []waiter) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.flight != nil {
		unknown = g.flight.waiters
	}
	for _, b := range append(g.overflow, g.filling) {
		unsent = append(unsent, b.waiters...)
	}
	g.refusal, g.flight, g.filling, g.overflow = why, nil, batch{}, nil
	return unknown, unsent
}

// awaitAnswers returns once all that c has submitted so far has been answered.
func (g *gatherer) awaitAnswers(c *Conn) {
	submitted := c.submitted.Load()
	if c.answered.Load() >= submitted {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for c.answered.Load() < submitted {
		g.progress.Wait()
	}
}
