// Package hublink bridges two hubs, exactly once each way.
//
// One hub dials the other's HTTP port and upgrades to a WebSocket. After the
// greetings both ends do the same: each streams its queue in compressed batches,
// and commits the other's together with a position. So a message that is sent
// again, since its answer was lost, is recognised however much later it comes.
package hublink

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	// window is how many messages are on their way at once.
	window = hub.MaxInternalPrefetch
	// maxPendingBytes has room for a whole window, so that reading need not stop while the hub is full.
	maxPendingBytes = 2 * link.WindowBytes
	// lull is how long a link is quiet before it tells the other hub that all is settled.
	lull = time.Second
)

// An exchange is one hub's end of a link.
type exchange struct {
	hub     *hub.Hub
	own     *hub.Conn // the hub's, for the queue and the position
	queue   string
	journal *link.Journal
	socket  *socket
	peer    greeting

	// export and admit see each message that is not a reply, and may change or refuse it.
	export, admit func(*message.Message) error
	publisher     *hub.Conn // whose rights incoming messages need

	self      string
	replies   replies
	out       *link.Outflow
	position  *position // belongs to store
	inherited position  // as earlier links left it
	pending   chan *batch
	room      *semaphore.Weighted

	mu     sync.Mutex
	flight []link.Claim // sent and not answered, oldest first
}

// open takes hold of the queue and of the position.
func (e *exchange) open(l *link.Life, p *position) (err error) {
	e.self, e.replies, e.position = e.hub.ID(), newReplies(e.hub, e.queue), p
	e.pending, e.room = make(chan *batch, window), semaphore.NewWeighted(maxPendingBytes)
	if e.out, err = link.OpenOutflow(l, e.hub, e.own, e.queue, window, e.journal); err != nil {
		return err
	}
	e.inherited = *p
	before := Notice(e.hub, p.name)
	if err = p.claim(l, e.own); err == nil && p.notice != before {
		e.warn(p.notice)
	}
	return err
}

func (e *exchange) warn(notice string) {
	e.journal.Logger.Warn("a bridged hub is not as it was", "notice", notice)
}

// run exchanges messages until the link ends.
func (e *exchange) run(l *link.Life, bytesPerSecond int) error {
	e.socket.pace = link.NewPace(bytesPerSecond)
	size := batchBytes
	if bytesPerSecond > 0 {
		size = min(size, bytesPerSecond) // so that answers need not wait long for their turn
	}
	e.journal.Enter(link.Connected)
	l.Go(func(ctx context.Context) error { return e.send(ctx, size) })
	l.Go(e.receive)
	l.Go(e.store)
	l.Go(e.pulse)
	return l.Wait()
}

func (e *exchange) pulse(ctx context.Context) error {
	for link.Sleep(ctx, pulseInterval) == nil {
		if err := e.socket.write(ctx, []byte{framePulse}); err != nil {
			return err
		}
	}
	return nil
}

func (e *exchange) receive(ctx context.Context) error {
	for {
		kind, payload, err := e.socket.read()
		switch {
		case err != nil:
		case kind == frameBatch:
			err = e.takeBatch(ctx, payload)
		case kind == frameAnswer:
			err = e.takeAnswer(payload)
		case kind != framePulse:
			err = errMalformed
		case len(payload) > 0:
			e.journal.Stalled(fmt.Errorf("the other hub has no room: %s", payload))
		}
		if err != nil {
			return err
		}
	}
}
