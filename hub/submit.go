package hub

import (
	"context"

	"github.com/hubbub-mq/hubbub/hub/state"
)

// submit makes commits for the client. An error is answered like any other outcome.
func (c *Conn) submit(how manner, w waiter, ops ...state.Op) {
	w.conn = c
	err := c.err()
	if err == nil {
		err = c.hub.add(how, w, ops...)
	}
	if err != nil {
		c.refuse(w, err)
	}
}

// refuse answers w with an error, after the answers that are due before it.
func (c *Conn) refuse(w waiter, err error) {
	c.hub.gatherer.awaitAnswers(c)
	w.conn = nil
	c.hub.answer(&w, nil, err)
}

type opPointer[T any] interface {
	*T
	state.Op
}

// do makes a commit of one op, waits, and returns the op with its results.
func do[T any, P opPointer[T]](ctx context.Context, c *Conn, op P) (T, error) {
	return Await(ctx, func(done func(T, error)) {
		c.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
			var applied T
			if err == nil {
				applied = *commits[0].Ops[0].(P)
			}
			done(applied, err)
		}}, op)
	})
}
