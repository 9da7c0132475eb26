// Package hublink bridges two hubs, exactly once each way.
//
// One hub dials the other's HTTP port and upgrades to a WebSocket. After the
// greetings both ends do the same: each streams its queue in compressed batches,
// and commits the other's together with a position. So a message that is sent
// again, since its answer was lost, is recognised however much later it comes.
// A [mark] in each batch shows when either store has been put back from a copy.
package hublink

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/seqset"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// window is how many messages are on their way at once.
const window = hub.MaxInternalPrefetch

// An exchange is one hub's end of a link.
type exchange struct {
	hub     *hub.Hub
	own     *hub.Conn // the hub's, for the queue and the records
	name    string    // of the bridge
	dialled bool      // this hub did
	journal *link.Journal
	socket  *socket
	peer    greeting

	// export and admit see each message that is not a reply, and may change or refuse it.
	export, admit func(*message.Message) error
	publisher     *hub.Conn // whose rights incoming messages need

	self, queue string
	replies     replies

	inbox    *inbox
	position *position // belongs to store

	out       *link.Outflow
	ledger    ledger        // belongs to send
	confirmed atomic.Uint64 // the number of the newest mark that was answered
	heard     link.Nudge    // an answer has come

	mu       sync.Mutex
	flight   []link.Claim // sent and not answered, oldest first
	answered seqset.Set   // not in flight, and the other hub has not been told to forget them
}

// open takes hold of the queue. Batches that wait to be stored borrow their memory from pool.
func (e *exchange) open(l *link.Life, pool *semaphore.Weighted) (err error) {
	e.self, e.queue = e.hub.ID(), link.QueueOf(e.name)
	e.replies, e.inbox, e.heard = newReplies(e.hub, e.queue), newInbox(pool), link.NewNudge()
	e.out, err = link.OpenOutflow(l, e.hub, e.own, e.queue, window, e.journal)
	return err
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
	defer e.closeLedger(l)
	defer e.inbox.close()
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
