package bridge_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func TestRepliesFindTheirWayBack(t *testing.T) {
	edge, cloud := pair(t)
	key := cloud.key("site", `{"publish":["site/ask/cloud", "$queue/answers"], "subscribe":["site/ask/edge"]}`)
	edge.connect(cloud.web.URL, `"out":["ask/cloud"], "in":["ask/edge"], "remote_prefix":"site/", "token":%q`, key)
	for _, c := range []struct {
		asker, responder *site
		topic            string
	}{{edge, cloud, "ask/cloud"}, {cloud, edge, "site/ask/edge"}} {
		c.responder.queue("asked", "ask/edge", "site/ask/cloud")
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		replied := make(chan *hub.Delivery, 1)
		go func() {
			reply, _ := c.asker.admin.Request(ctx, &message.Message{Topic: c.topic})
			replied <- reply
		}()
		c.responder.send(c.responder.take("asked", 1)[0].ReplyTo, "live")
		if reply := <-replied; reply == nil || string(reply.Body) != "live" {
			t.Fatalf("the reply on %s is %v", c.topic, reply)
		}

		c.asker.queue("answers")
		c.asker.queue("private")
		c.asker.publish(message.Message{Topic: c.topic, ReplyTo: "$queue/answers"})
		address := c.responder.take("asked", 1)[0].ReplyTo
		c.responder.send(strings.Replace(address, "answers", "private", 1), "misdirected")
		c.responder.send(address, "durable")
		c.asker.want("answers", "$queue/answers durable")
		if q := must(c.asker.admin.Queue(t.Context(), "private")); q.Ready != 0 {
			t.Error("a reply address led to another queue than the request named")
		}
		check(c.responder.admin.DeleteQueue(t.Context(), "asked"))
	}
}

func TestAnsweringAcrossABridgeTakesTheSameRightsAsOnOneHub(t *testing.T) {
	edge, cloud := pair(t)
	edge.queue("answers")
	edge.connect(cloud.web.URL, `"out":["ask"]`)
	edge.publish(message.Message{Topic: "ask", ReplyTo: "$queue/answers"}, message.Message{Topic: "ask", ReplyTo: edge.admin.ReplyPrefix() + "1"})
	asked, queue := cloud.take("all", 2), cloud.bridges()[0].Queue
	check(cloud.admin.PauseQueue(t.Context(), queue, true))
	answer := func(request hub.Delivery, grants ...string) error {
		worker := must(cloud.hub.Connect(hub.ConnOptions{Identity: &access.Identity{Name: "worker", Grants: access.Grants{Publish: grants}}, Protocol: "test"}))
		_, err := hub.Await(t.Context(), func(done func(hub.Published, error)) { worker.Publish(&message.Message{Topic: request.ReplyTo}, done) })
		return err
	}
	if err := answer(asked[0]); !errors.Is(err, code.Forbidden) {
		t.Errorf("a reply to a queue with no grant gives %v", err)
	}
	check(answer(asked[0], "$queue/answers"))
	check(answer(asked[1], "$reply/#"))
	check(answer(asked[1]))
	waiting := must(cloud.admin.Peek(t.Context(), queue, hub.Cursor{}, 10)).Messages
	if len(waiting) != 3 || waiting[0].TTL+waiting[1].TTL != 0 || waiting[2].TTL == 0 || waiting[2].TTL > hub.MaxWait {
		t.Errorf("only the last of three should expire: %+v", waiting)
	}
}

func TestAReplyWithATTLIsNeverParked(t *testing.T) {
	t.Parallel()
	cloud, edge := newSite(t), newSite(t, func(c *hub.Config) { c.Limits.BodyBytes = 10 })
	cloud.queue("all", "#")
	edge.connect(cloud.web.URL, `"out":["ask"]`)
	edge.publish(message.Message{Topic: "ask", ReplyTo: edge.admin.ReplyPrefix() + "1"})
	address := cloud.take("all", 1)[0].ReplyTo
	cloud.publish(message.Message{Topic: address, TTL: hub.MaxWait, Body: []byte("more than the site takes")})
	cloud.await("it is refused", func(b bridge.Description) bool { return b.Refused == 1 })
	edge.stop()
	cloud.await("it is down", func(b bridge.Description) bool { return b.State == link.Down })
	cloud.publish(message.Message{Topic: address, TTL: time.Millisecond})
	if b := cloud.awaitDrained(); b.Dead+b.Invalid > 0 {
		t.Errorf("%+v", b)
	}
}
