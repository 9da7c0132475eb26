package hublink

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/seqset"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	// maxUnsettled bounds a position. A sender that keeps to its window stays far below.
	maxUnsettled = 8 * window
	// idleCommitsPerSecond paces the commits that store no message, which none of the hub's limits counts.
	idleCommitsPerSecond = 10
)

func (e *exchange) takeBatch(ctx context.Context, payload []byte) error {
	p, err := readPacked(payload, e.socket.maxFrameBytes)
	if err != nil {
		return err
	}
	return e.inbox.put(ctx, p.bytes(), p.unpack)
}

// store commits the batches that come.
func (e *exchange) store(ctx context.Context) error {
	idle := rate.NewLimiter(idleCommitsPerSecond, idleCommitsPerSecond)
	for {
		b, err := e.inbox.take(ctx)
		if err != nil {
			return err
		}
		e.position.from, e.position.held = e.peer.storeID, b.mark
		for _, seq := range b.settled {
			e.position.stored.Remove(seq)
		}
		refusals := e.judge(b)
		for more := true; more; more = len(refusals) > 0 {
			n, err := e.commit(ctx, b, refusals)
			if err == nil && !slices.Contains(refusals[:n], nil) {
				err = idle.Wait(ctx)
			}
			if err != nil {
				return err
			}
			b.seqs, b.messages, refusals = b.seqs[n:], b.messages[n:], refusals[n:]
		}
		e.inbox.release(b.share)
	}
}

// judge readdresses b's messages, and returns for each the reason not to store it, or nil.
func (e *exchange) judge(b *batch) []error {
	refusals := make([]error, len(b.messages))
	for i := range b.messages {
		if m := &b.messages[i]; slices.Contains(m.Via, e.self) {
			refusals[i] = link.ErrSeen
		} else if m.Sender = e.queue; !e.replies.arriving(m) {
			refusals[i] = e.admit(m)
		}
	}
	return refusals
}

// commit stores and answers as many of b's messages as the hub takes at once, and returns how many.
func (e *exchange) commit(ctx context.Context, b *batch, refusals []error) (int, error) {
	var fresh seqset.Set
	distinct := len(b.seqs)
	for i, seq := range b.seqs {
		if e.position.stored.Has(seq) {
			refusals[i] = link.ErrSeen
		} else if !fresh.Add(seq) { // what to answer depends on the first copy
			distinct = i
			break
		}
	}
	if e.position.stored.Len()+fresh.Len() > maxUnsettled {
		return 0, code.LimitReached.Errorf("the other hub sends messages and settles none")
	}
	intake := link.Intake{Conn: e.publisher, Journal: e.journal, Stalled: func(why error) {
		e.inbox.stall()
		_ = e.socket.write(ctx, fmt.Appendf([]byte{framePulse}, "%.*s", maxReasonBytes, why)) // reading fails too
	}}
	var next *position
	n, err := intake.Store(ctx, b.messages[:distinct], refusals, func(n int) hub.RecordChange {
		next = e.position.with(b.seqs[:n], refusals)
		return next.change(next.code)
	})
	if err != nil {
		return 0, err
	}
	e.position = next
	return n, e.socket.write(ctx, encodeAnswer(b.mark.number, refusals[:n]))
}
