package hublink

import (
	"context"
	"fmt"
	"slices"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/seqset"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func (e *exchange) takeBatch(ctx context.Context, payload []byte) error {
	b, err := decodeBatch(payload, e.socket.maxFrameBytes)
	if err != nil {
		return err
	}
	b.weight = min(b.weight, maxPendingBytes)
	if err := e.room.Acquire(ctx, b.weight); err != nil {
		return err
	}
	select {
	case e.pending <- b:
	case <-ctx.Done():
	}
	return nil
}

// store commits the batches that have come. Those that came during one commit share the next.
func (e *exchange) store(ctx context.Context) error {
	for {
		var all *batch
		select {
		case all = <-e.pending:
		case <-ctx.Done():
			return nil
		}
		refusals := e.judge(nil, all)
		for len(e.pending) > 0 && len(all.messages) < message.MaxBatchItems {
			b := <-e.pending
			refusals = e.judge(refusals, b)
			all.seqs, all.messages = append(all.seqs, b.seqs...), append(all.messages, b.messages...)
			all.floor, all.weight = min(all.floor, b.floor), all.weight+b.weight
		}
		if err := e.commit(ctx, all, refusals); err != nil {
			return err
		}
		e.room.Release(all.weight)
	}
}

// judge readdresses b's messages, and appends for each the reason not to store it, or nil.
func (e *exchange) judge(refusals []error, b *batch) []error {
	for i := range b.messages {
		var err error
		// One below the floor was settled or purged while it waited to be sent.
		if m := &b.messages[i]; b.seqs[i] < b.floor || slices.Contains(m.Via, e.self) {
			err = link.ErrSeen
		} else if m.Sender = e.queue; !e.replies.arriving(m) {
			err = e.admit(m)
		}
		refusals = append(refusals, err)
	}
	return refusals
}

// commit stores and answers b's messages, in as few commits as the hub allows.
func (e *exchange) commit(ctx context.Context, b *batch, refusals []error) error {
	var fresh seqset.Set
	for i, seq := range b.seqs {
		if e.inherited.mistakes(seq, &b.messages[i]) {
			e.inherited = position{}
			e.position.forget(seq)
			e.position.report(restored, e.position.role)
			e.warn(e.position.notice)
		}
		if e.position.stored.Has(seq) || refusals[i] == nil && !fresh.Add(seq) {
			refusals[i] = link.ErrSeen
		}
	}
	intake := link.Intake{Conn: e.publisher, Journal: e.journal, Stalled: func(why error) {
		_ = e.socket.write(ctx, fmt.Appendf([]byte{framePulse}, "%.*s", maxReasonBytes, why)) // reading fails too
	}}
	for seqs, messages := b.seqs, b.messages; ; {
		var next *position
		n, err := intake.Store(ctx, messages, refusals, func(n int) hub.RecordChange {
			next = e.position.after(b.floor, seqs[:n], messages, refusals)
			return next.change()
		})
		if err != nil {
			return err
		}
		if e.position = next; next.stored.Len() > maxUnsettled {
			return code.LimitReached.Errorf("the other hub sends messages and settles none")
		}
		if err := e.socket.write(ctx, encodeAnswer(refusals[:n])); err != nil || n == len(messages) {
			return err
		}
		seqs, messages, refusals = seqs[n:], messages[n:], refusals[n:]
	}
}

// maxUnsettled bounds a position. A sender that keeps to its window stays far below.
const maxUnsettled = 8 * window
