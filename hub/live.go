package hub

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// positionInterval is how often a quiet subscription is told where it is, so
// that its cursor stays above the history's floor.
const positionInterval = 5 * time.Second

// live is this node's delivery side. Every call of a [Receiver] and every
// answer to a commit happens under mu, which gives them all one order.
type live struct {
	hub       *Hub
	delivered broadcast // a frame

	mu     sync.Mutex
	seq    uint64 // messages up to this one have been offered
	heard  uint64 // the last of them that matched a tap
	taps   topic.Index[*tap]
	feeds  map[*feed]struct{}
	takers map[uint64]taker
	meter  *meter // nil unless someone is looking

	// Volatile messages get ids that look like cursors of a made-up epoch.
	volatile Cursor

	// Scratch.
	delivery        Delivery
	encodings       encodings
	copied          *Delivery // of a volatile delivery, shared by all who must hold it
	matches         []*tap
	ownMatches      []*tap
	subscriptionIDs []uint32
	round           uint64
	inFrame         bool
	touched         []taker
	deferred        []func()
	reader          reader
	notary          notary
}

// A taker is the local end of a consumer or a session.
type taker interface {
	// take is given leases that are valid until flush returns.
	take([]state.Lease)
	// flush is called at the end of each frame in which the taker was touched.
	flush()
	end(error)
}

func (l *live) init(h *Hub) {
	l.hub, l.reader.hub = h, h
	l.feeds, l.takers = map[*feed]struct{}{}, map[uint64]taker{}
	l.volatile.epoch = rand.Uint64() | 1
}

// publish offers a message of the frame being delivered.
func (l *live) publish(p *state.Publish, frame state.Header) {
	if l.taps.Len() == 0 {
		return
	}
	if p.Transient {
		l.offerVolatile(p, frame.Time.Date(), Cursor{frame.Epoch, p.Seq})
		return
	}
	if l.match(p.Message.Topic) {
		stamp := state.Stamp{Epoch: frame.Epoch, Steady: frame.Time.Steady, Wall: frame.Time.Wall}
		l.delivery.load(l.hub, p.Seq, &state.Stored{Stamp: stamp, Origin: p.Origin, Message: p.Message}, stamp.Steady)
		l.fanOut()
	}
}

// publishVolatile offers a message that is in no frame.
func (l *live) publishVolatile(p *state.Publish) Published {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.volatile.seq++
	l.meter.count(&p.Message)
	heard := l.offerVolatile(p, time.Time{}, l.volatile)
	return Published{id: p.Message.ID, birth: l.volatile, Unheard: !heard && !l.hub.clustered()}
}

func (l *live) offerVolatile(p *state.Publish, at time.Time, birth Cursor) (heard bool) {
	if !l.match(p.Message.Topic) {
		return false
	}
	l.delivery = Delivery{Message: p.Message, birth: birth, origin: p.Origin}
	switch {
	case !l.delivery.Time.IsZero():
	case !at.IsZero():
		l.delivery.Time = at
	case len(l.matches) > 1 || !l.matches[0].feed.undated: // among many, asking each would cost more than the clock
		l.delivery.Time = time.Now().UTC()
	}
	l.fanOut()
	return true
}

func (l *live) match(name string) bool {
	l.matches = l.taps.AppendMatches(l.matches[:0], name)
	return len(l.matches) > 0
}

// fanOut offers l.delivery once to each feed that has a tap among l.matches.
func (l *live) fanOut() {
	l.beginOffer(&l.delivery, len(l.matches))
	l.round++
	l.heard = l.seq
	for _, t := range l.matches {
		if f := t.feed; f.round != l.round {
			f.round = l.round
			f.offer(&l.delivery)
		}
	}
	l.copied = nil
}

func (l *live) touch(t taker) {
	if n := len(l.touched); n == 0 || l.touched[n-1] != t {
		l.touched = append(l.touched, t)
	}
}

// handOut ends the frame: it passes the new leases to their takers on this node.
func (l *live) handOut(out *state.Outcome) {
	l.inFrame = false
	for _, e := range out.Ended {
		if t := l.takers[e.Taker]; t != nil {
			t.end(e.Err)
		}
	}
	for rest := out.Leases; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Taker == rest[0].Taker {
			n++
		}
		if t := l.takers[rest[0].Taker]; t != nil {
			t.take(rest[:n])
			l.touch(t)
		}
		rest = rest[n:]
	}
	for _, b := range out.Backlogs {
		if f, ok := l.takers[b.Taker].(*feed); ok && f.backlog != b.More {
			f.backlog = b.More
			l.touch(f)
		}
	}
	for _, t := range l.touched {
		t.flush()
	}
	clear(l.touched)
	l.touched = l.touched[:0]
	for _, f := range l.deferred {
		f()
	}
	clear(l.deferred)
	l.deferred = l.deferred[:0]
}

func (l *live) tellPositions(ctx context.Context) error {
	for sleep(ctx, positionInterval, nil) {
		l.mu.Lock()
		for f := range l.feeds {
			f.tellPosition()
		}
		if l.meter != nil && time.Since(l.meter.asked) > meterIdle {
			l.meter = nil
		}
		l.mu.Unlock()
	}
	return nil
}
