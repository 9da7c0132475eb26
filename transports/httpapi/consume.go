package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const defaultReceiveWait = 20 * time.Second

// batches holds the slices that messages are received into.
var batches = sync.Pool{New: func() any { return new([]hub.Delivery) }}

func (a *API) receive(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	options := hub.ReceiveOptions{
		Max:   q.Int("max", 1, 1, message.MaxBatchItems),
		Wait:  waitOf(q, "wait", defaultReceiveWait),
		Lease: q.Duration("lease", 0),
	}
	if err := q.Err(); err != nil {
		return err
	}
	acked, err := ackFirst(r, c)
	if err != nil {
		return err
	}
	room := batches.Get().(*[]hub.Delivery)
	defer batches.Put(room)
	options.Into = *room
	messages, err := waiting(r.Context(), a, func(ctx context.Context) ([]hub.Delivery, error) {
		return c.Receive(ctx, r.PathValue("name"), options)
	})
	var failed []envelope.Failed
	if err == nil && acked != nil {
		failed, err = acked()
	}
	if err == nil {
		rest.WriteFields(w, func(dst []byte) []byte {
			if dst = appendMessages(dst, messages); failed != nil {
				dst, _ = envelope.Append(append(dst, `,"failed":`...), failed) // strings cannot fail
			}
			return dst
		})
	}
	if clear(messages); cap(messages) > cap(*room) {
		*room = messages
	}
	return err
}

// ackFirst submits the acknowledgements in the body of a receive, so that they share its
// fsync. Unless there is no such list, it returns a function that waits for their outcome.
func ackFirst(r *http.Request, c *hub.Conn) (acked func() ([]envelope.Failed, error), err error) {
	var body envelope.Receipts
	var receipts []hub.Receipt
	err = rest.ViewJSON(r, &body, func() (err error) {
		receipts, err = hubjson.AppendReceipts(nil, "ack", body.Ack)
		return err
	})
	if errors.Is(err, code.BadRequest) {
		err = fmt.Errorf("%w; options go in the query", err)
	}
	if err != nil || body.Ack == nil {
		return nil, err
	}
	var failures []hub.Failed
	answered := make(chan error, 1)
	c.Settle(hub.Settlement{Verb: hub.Ack, Receipts: receipts}, func(failed []hub.Failed, err error) {
		failures = failed
		answered <- err
	})
	return func() ([]envelope.Failed, error) {
		err := <-answered
		return hubjson.Failures(receipts, failures), err
	}, nil
}

func peek(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	q := rest.Query(r)
	after, limit := q.Cursor("after"), limitOf(q)
	if err := q.Err(); err != nil {
		return err
	}
	page, err := c.Peek(r.Context(), r.PathValue("name"), after, limit)
	if err == nil {
		writePage(w, page)
	}
	return err
}

func settle(verb hub.Verb) rest.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
		var settlement envelope.Settlement
		var failed []envelope.Failed
		err := rest.ViewJSON(r, &settlement, func() (err error) {
			failed, err = hub.Await(r.Context(), func(done func([]envelope.Failed, error)) {
				hubjson.Settle(c, verb, &settlement, done)
			})
			return err
		})
		switch {
		case err == nil:
			return rest.WriteJSON(w, http.StatusOK, envelope.Settled{Failed: failed})
		case len(failed) == 0:
			return err
		}
		problem := rest.NewProblem(rest.Status(failed[0].Code), err)
		problem.Failed = failed
		rest.WriteProblem(w, problem)
		return nil
	}
}
