package hublink

import (
	"context"
	"errors"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// send streams the queue, without waiting for answers.
func (e *exchange) send(ctx context.Context, maxBytes int) error {
	var newest, told uint64 // the highest message that was sent, and the last floor
	for {
		parcels, err := e.next(ctx, maxBytes, told <= newest)
		if err != nil {
			return err
		}
		// Only now, so that the floor is below every parcel that is still owed.
		floor, err := e.floor(ctx)
		if err != nil {
			return err
		}
		if len(parcels) == 0 && floor == told {
			continue
		}
		e.mu.Lock()
		for i := range parcels {
			e.flight, newest = append(e.flight, parcels[i].Claim), max(newest, parcels[i].Seq)
		}
		e.mu.Unlock()
		for more := true; more; more = len(parcels) > 0 {
			n := fitting(parcels)
			if err := e.socket.write(ctx, encodeBatch(floor, parcels[:n])); err != nil {
				return err
			}
			parcels = parcels[n:]
		}
		told = floor
	}
}

// next waits for messages. If the other hub has some to forget, it gives up after a lull.
func (e *exchange) next(ctx context.Context, maxBytes int, hasNews bool) ([]link.Parcel, error) {
	if hasNews {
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

// floor returns a number below which the queue owes nothing.
func (e *exchange) floor(ctx context.Context) (uint64, error) {
	_, newest := e.hub.Cursor().Parts()
	info, err := e.own.Queue(ctx, e.queue)
	if info.Oldest == 0 {
		return newest + 1, err
	}
	return info.Oldest, err
}

func (e *exchange) takeAnswer(payload []byte) error {
	outcomes, err := decodeAnswer(payload)
	if err != nil {
		return err
	}
	e.mu.Lock()
	claims := e.flight[:min(len(outcomes), len(e.flight))]
	e.flight = e.flight[len(claims):]
	e.mu.Unlock()
	if len(claims) < len(outcomes) {
		return errMalformed
	}
	e.out.Settle(claims, outcomes)
	return nil
}
