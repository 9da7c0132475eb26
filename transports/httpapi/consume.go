package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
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
	if err := cmp.Or(q.Err(), readNothing(r)); err != nil {
		return err
	}
	room := batches.Get().(*[]hub.Delivery)
	defer batches.Put(room)
	options.Into = *room
	messages, err := waiting(r.Context(), a, func(ctx context.Context) ([]hub.Delivery, error) {
		return c.Receive(ctx, r.PathValue("name"), options)
	})
	if err == nil {
		rest.WriteFields(w, func(dst []byte) []byte { return appendMessages(dst, messages) })
	}
	if clear(messages); cap(messages) > cap(*room) {
		*room = messages
	}
	return err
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
		if err := rest.ReadJSON(r, &settlement); err != nil {
			return err
		}
		failed, err := hub.Await(r.Context(), func(done func([]envelope.Failed, error)) {
			hubjson.Settle(c, verb, &settlement, done)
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
