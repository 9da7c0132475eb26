package websocket

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
)

type subscribeOp struct {
	header
	Topic string `json:"topic"`

	// For filters.
	Topics       []string `json:"topics"`
	After        string   `json:"after"`
	LatestOnly   bool     `json:"latest_only"`
	MarkRetained bool     `json:"mark_retained"`
	Presence     *struct {
		Name string          `json:"name"`
		Info json.RawMessage `json:"info"`
	} `json:"presence"`

	// For a queue.
	Prefetch int               `json:"prefetch"`
	Lease    envelope.Duration `json:"lease"`
}

func (o *subscribeOp) perform(c *conn, r ref) error {
	s, err := c.addSubscription(r)
	if err != nil {
		return err
	}
	if queue, isQueue := strings.CutPrefix(o.Topic, hub.QueuePrefix); isQueue {
		err = o.consume(s, queue)
	} else {
		err = o.listen(s)
	}
	if err != nil {
		c.takeSubscription(r)
		return err
	}
	s.source.Start()
	return nil
}

func (o *subscribeOp) listen(s *subscription) error {
	if o.Prefetch != 0 || o.Lease != 0 {
		return code.BadRequest.Errorf(`prefetch and lease are for a queue, whose topic is "$queue/NAME"`)
	}
	if (o.Topic == "") == (len(o.Topics) == 0) {
		return code.BadRequest.Errorf(`send one filter as "topic", or a list of them as "topics"`)
	}
	after, err := hubjson.Cursor(o.After)
	if err != nil {
		return err
	}
	options := hub.SubscribeOptions{Filters: o.Topics, After: after, LatestOnly: o.LatestOnly}
	if o.Topic != "" {
		options.Filters = []string{o.Topic}
	}
	if o.Presence != nil {
		options.Presence, options.PresenceName, options.PresenceInfo = true, o.Presence.Name, o.Presence.Info
	}
	s.skipMark = after.IsZero() && !o.MarkRetained
	live, err := s.conn.hub.Load().Subscribe(options, s)
	if err != nil {
		return err
	}
	s.source = live
	s.conn.succeed(s.ref, field("cursor", live.Cursor().String()))
	return nil
}

func (o *subscribeOp) consume(s *subscription, queue string) error {
	if len(o.Topics) > 0 || o.After != "" || o.LatestOnly || o.MarkRetained || o.Presence != nil {
		return code.BadRequest.Errorf("a queue keeps its own place: subscribe to it with topic, prefetch and lease only")
	}
	options := hub.ConsumeOptions{Prefetch: cmp.Or(o.Prefetch, 1), Lease: time.Duration(o.Lease)}
	consumer, err := s.conn.hub.Load().Consume(s.conn.ctx, queue, options, s)
	if err != nil {
		return err
	}
	s.source = consumer
	s.conn.succeed(s.ref, nil)
	return nil
}

type unsubscribeOp struct {
	header
	Sub *ref `json:"sub"`
}

func (o *unsubscribeOp) perform(c *conn, r ref) error {
	s := c.takeSubscription(*cmp.Or(o.Sub, &r))
	if s == nil {
		return code.NotFound.Errorf(`no such subscription; send as "sub" the ref under which you subscribed`)
	}
	s.source.Close()
	c.succeed(r, nil)
	return nil
}
