package hublink

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// lull is how long a link is quiet before it tells the other hub what is settled.
const lull = time.Second

// send streams the queue, without waiting for answers.
func (e *exchange) send(ctx context.Context, maxBytes int) error {
	var parcels []link.Parcel
	// The first batch goes even if it is empty: its mark shows up any copy from before this link.
	for first := true; ; first = false {
		settled, err := e.takeSettled()
		if err != nil {
			return err
		}
		// Only now, so that none is sent which the other hub is told to forget.
		if parcels, err = e.dropPurged(parcels); err != nil {
			return err
		}
		if first || len(settled)+len(parcels) > 0 {
			if err := e.ship(ctx, settled, parcels); err != nil {
				return err
			}
		}
		if parcels, err = e.next(ctx, maxBytes); err != nil {
			return err
		}
	}
}

// ship commits a new mark, and then sends it with the parcels.
func (e *exchange) ship(ctx context.Context, settled []uint64, parcels []link.Parcel) error {
	e.ledger.confirm(e.confirmed.Load())
	m := e.ledger.add()
	if err := e.ledger.save(ctx, e.own, e.ledger.code); err != nil {
		return err
	}
	e.mu.Lock()
	for i := range parcels {
		e.flight = append(e.flight, parcels[i].Claim)
		e.answered.Remove(parcels[i].Seq)
	}
	e.mu.Unlock()
	for more := true; more; more = len(parcels) > 0 {
		n := fitting(parcels)
		if err := e.socket.write(ctx, encodeBatch(m, settled, parcels[:n])); err != nil {
			return err
		}
		settled, parcels = nil, parcels[n:]
	}
	return nil
}

// next waits for messages. If the other hub will have some to forget, it gives up after a lull.
func (e *exchange) next(ctx context.Context, maxBytes int) ([]link.Parcel, error) {
	for ; len(e.ledger.marks) > maxMarks; e.ledger.confirm(e.confirmed.Load()) {
		if err := e.heard.Wait(ctx); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	unsettled := len(e.flight) + e.answered.Len()
	e.mu.Unlock()
	if unsettled > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, lull, errQuiet)
		defer cancel()
	}
	parcels, err := e.out.Next(ctx, maxBytes, e.peer.Hub, e.prepare)
	if errors.Is(err, errQuiet) {
		return nil, nil
	}
	return parcels, err
}

var errQuiet = errors.New("nothing to send")

func (e *exchange) prepare(m *message.Message) error {
	if len(m.Body) > e.peer.BodyBytes {
		return code.TooLarge.Errorf("the body has %d bytes and the other hub's limit is %d", len(m.Body), e.peer.BodyBytes)
	}
	if m.Sender = ""; e.replies.leaving(m) {
		return nil
	}
	return e.export(m)
}

// takeSettled returns answered messages that the queue, on disk, owes no more.
func (e *exchange) takeSettled() (settled []uint64, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	seqs := slices.AppendSeq(make([]uint64, 0, e.answered.Len()), e.answered.From(0))
	owed, err := e.hub.Owes(e.queue, seqs)
	settled = seqs[:0]
	for i := range owed {
		if !owed[i] && len(settled) < window {
			e.answered.Remove(seqs[i])
			settled = append(settled, seqs[i])
		}
	}
	return settled, err
}

// dropPurged leaves out the parcels that were purged while they waited to be sent.
func (e *exchange) dropPurged(parcels []link.Parcel) ([]link.Parcel, error) {
	owed, err := e.hub.Owes(e.queue, seqsOf(parcels))
	if err != nil || !slices.Contains(owed, false) {
		return parcels, err
	}
	kept := parcels[:0]
	for i := range parcels {
		if owed[i] {
			kept = append(kept, parcels[i])
		} else {
			e.out.Settle([]link.Claim{parcels[i].Claim}, []error{link.ErrSeen})
		}
	}
	return kept, nil
}

func (e *exchange) takeAnswer(payload []byte) error {
	confirmed, outcomes, err := decodeAnswer(payload)
	if err != nil {
		return err
	}
	e.mu.Lock()
	claims := e.flight[:min(len(outcomes), len(e.flight))]
	e.flight = e.flight[len(claims):]
	for _, c := range claims {
		e.answered.Add(c.Seq)
	}
	e.mu.Unlock()
	if len(claims) < len(outcomes) {
		return errMalformed
	}
	e.confirmed.Store(confirmed)
	e.heard.Send()
	e.out.Settle(claims, outcomes)
	return nil
}

// closeLedger commits the last answer of a link that has ended, so that the other hub's losing even that shows.
func (e *exchange) closeLedger(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), link.HandshakeTimeout)
	defer cancel()
	if e.ledger.confirm(e.confirmed.Load()) {
		_ = e.ledger.save(ctx, e.own, e.ledger.code) // only a notice depends on it
	}
}
