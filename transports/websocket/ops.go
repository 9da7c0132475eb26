package websocket

import (
	"cmp"
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
)

const maxRequests = 1000 // waiting for a reply, on one connection

// answerWith returns a callback for the hub that answers op r with the encoded result.
func answerWith[T any](c *conn, r ref, encode func(dst []byte, result T) []byte) func(T, error) {
	return func(result T, err error) {
		if err != nil {
			c.fail(r, err)
			return
		}
		c.succeed(r, func(dst []byte) []byte { return encode(dst, result) })
	}
}

type publishOp struct {
	header
	envelope.Envelope
}

func (o *publishOp) perform(c *conn, r ref) error {
	m, err := o.View()
	if err != nil {
		return err
	}
	c.hub.Load().Publish(&m, answerWith(c, r, hubjson.AppendPublished))
	return nil
}

type commitOp struct {
	header
	envelope.Commit
}

func (o *commitOp) perform(c *conn, r ref) error {
	commit, err := hubjson.Commit(&o.Commit)
	if err != nil {
		return err
	}
	c.hub.Load().Commit(commit, answerWith(c, r, hubjson.AppendCommitted))
	return nil
}

type settleOp struct {
	header
	envelope.Settlement
}

var verbs = map[string]hub.Verb{"ack": hub.Ack, "release": hub.Release, "extend": hub.Extend, "reject": hub.Reject}

func (o *settleOp) perform(c *conn, r ref) error {
	verb, known := verbs[o.Op]
	if !known {
		return code.BadRequest.Errorf(`send "op" once`)
	}
	hubjson.Settle(c.hub.Load(), verb, &o.Settlement, func(failed []envelope.Failed, err error) {
		switch {
		case len(failed) == 0 && err == nil:
			c.succeed(r, func(dst []byte) []byte { return append(dst, `"failed":[]`...) })
		case len(failed) == 0:
			c.fail(r, err)
		case err == nil && r != noRef:
			c.succeed(r, field("failed", failed))
		default: // all failed, or some did and no ok will say so
			err = cmp.Or(err, failed[0].Code.Errorf("%s", failed[0].Detail))
			c.tell("error", "ref", r, problem(err).and(field("failed", failed)))
		}
	})
	return nil
}

type requestOp struct {
	header
	envelope.Envelope
	Timeout envelope.Duration `json:"timeout"`
}

func (o *requestOp) perform(c *conn, r ref) error {
	m, err := o.View()
	if err != nil {
		return err
	}
	timeout := cmp.Or(time.Duration(o.Timeout), envelope.DefaultRequestTimeout)
	if timeout < 0 || timeout > envelope.MaxRequestTimeout {
		return code.BadRequest.Errorf("timeout may be at most %s", envelope.FormatDuration(envelope.MaxRequestTimeout))
	}
	if c.requestCount.Load() >= maxRequests {
		return code.LimitReached.Errorf("a connection may have %d requests waiting; wait for a reply", maxRequests)
	}
	request, err := c.hub.Load().StartRequest(&m)
	if err != nil {
		return err
	}
	c.requestCount.Add(1)
	c.requests.Go(func() {
		ctx, cancel := context.WithTimeout(c.ctx, timeout)
		defer cancel()
		reply, err := request.Wait(ctx)
		open := c.waitToAnswer() == nil
		if c.requestCount.Add(-1); open {
			answerWith(c, r, hubjson.AppendFields)(reply, err)
		}
	})
	return nil
}

type presenceOp struct {
	header
	Topic string `json:"topic"`
}

func (o *presenceOp) perform(c *conn, r ref) error {
	members, err := c.hub.Load().Presence(o.Topic)
	if err != nil {
		return err
	}
	c.succeed(r, field("members", hubjson.Members(members)))
	return nil
}

type pingOp struct{ header }

func (*pingOp) perform(c *conn, r ref) error {
	c.succeed(r, nil)
	return nil
}
