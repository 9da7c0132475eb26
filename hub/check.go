package hub

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/where"
)

const (
	// maxTTL is a little more than MQTT can say.
	maxTTL = 140 * 365 * 24 * time.Hour
	// maxFieldBytes is the longest string that MQTT can carry.
	maxFieldBytes       = 1<<16 - 1
	maxDescriptionBytes = 1024
)

// check fills in p for a message of the client's, or says why it is refused.
// It reports whether the message must be stored.
func (c *Conn) check(p *state.Publish, m *message.Message) (stored bool, err error) {
	id := c.Identity()
	c.stamp(p, m)
	if err := c.checkTopic(id, m.Topic); err != nil {
		return false, err
	}
	if m.ReplyTo != "" {
		// Or a client could have a responder write where it may not write itself.
		if err := c.checkTopic(id, m.ReplyTo); err != nil {
			return false, code.Of(err).Errorf("reply_to: %w", err)
		}
	}
	if err := c.hub.checkContent(m); err != nil {
		return false, err
	}
	if strings.HasPrefix(m.Topic, replyPrefix) && id.CheckPublish(m.Topic) != nil {
		if err := limitReply(id, &p.Message); err != nil {
			return false, err
		}
	}
	if err := c.hub.rates.take(c); err != nil {
		return false, err
	}
	return c.hub.prepare(p, id)
}

// limitReply keeps answering, which needs no grant, from being a way to fill a queue or an offline session for good.
func limitReply(id *access.Identity, m *message.Message) error {
	if _, queue, found := strings.Cut(m.Topic, "/"+QueuePrefix); found && strings.HasPrefix(m.Topic, BridgeReplyPrefix) {
		return id.CheckPublish(QueuePrefix + queue) // as if the asker's queue were on this hub
	}
	m.TTL = min(cmp.Or(m.TTL, MaxWait), MaxWait)
	return nil
}

// stamp copies m into p, with the fields that are the hub's to set.
func (c *Conn) stamp(p *state.Publish, m *message.Message) {
	*p = state.Publish{Message: *m, Verdicts: p.Verdicts[:0]}
	if s := c.session.Load(); s != nil {
		p.Origin = s.feed.generation
	}
	if !c.options.Internal {
		p.Message.Sender = c.Identity().Name
	}
	if len(m.Via) == 0 {
		p.Message.Time = time.Time{}
	}
}

func (h *Hub) checkContent(m *message.Message) error {
	headerBytes := m.HeaderBytes()
	switch limit := h.config.Limits.BodyBytes; {
	case len(m.Body) > limit:
		return code.TooLarge.Errorf("the body has %d bytes and the limit is %d; send less, or raise the limit", len(m.Body), limit)
	case headerBytes > message.MaxHeaderBytes || len(m.CorrelationID) > maxFieldBytes:
		return code.TooLarge.Errorf("the headers have %d bytes and the limit is %d; move data into the body", headerBytes, message.MaxHeaderBytes)
	case m.TTL < 0 || m.TTL > maxTTL:
		return code.BadRequest.Errorf("ttl must be positive and under 140 years; leave it out to keep the message")
	case m.Delay < 0 || m.Delay > message.MaxDelay:
		return code.BadRequest.Errorf("delay must be from 0s to 366d")
	case m.Retain && strings.HasPrefix(m.Topic, QueuePrefix):
		return code.BadRequest.Errorf("a message to a queue cannot be retained; leave out retain")
	case (m.Retain || m.Delay > 0) && strings.HasPrefix(m.Topic, replyPrefix):
		return code.BadRequest.Errorf("a reply cannot be retained or delayed; for one that waits, have reply_to name a $queue")
	case headerBytes == 0:
		return nil
	}
	if !isText(m.ID) || !isText(m.ContentType) || !isText(m.Key) ||
		slices.ContainsFunc(m.Headers, func(h message.Header) bool { return !isText(h.Name) || !isText(h.Value) }) {
		return code.BadRequest.Errorf("id, key, content_type and headers must be UTF-8 text with no NUL, so that every protocol can carry them")
	}
	return nil
}

func isText(s string) bool {
	return len(s) <= maxFieldBytes && utf8.ValidString(s) && !strings.Contains(s, "\x00")
}

// prepare does the part of check that holds for the hub's own messages too:
// the channels' rules, and the verdicts of content filters.
func (h *Hub) prepare(p *state.Publish, sender *access.Identity) (stored bool, err error) {
	m := &p.Message
	stored, err = h.catalog.check(m, h.config.StrictChannels, sender)
	if err != nil {
		return false, err
	}
	return h.consultQueues(p) || stored || !m.Volatile || m.Retain || m.Delay > 0, nil
}

// add submits checked ops. If the queues have changed meanwhile, their filters judge the messages again.
func (h *Hub) add(how manner, w waiter, ops ...state.Op) error {
	for {
		if err := h.gatherer.add(how, w, ops...); !errors.Is(err, errStaleVerdicts) {
			return err
		}
		w.bindings = h.gatherer.bindings.Load()
		for _, op := range ops {
			if p, ok := op.(*state.Publish); ok && h.consultQueues(p) {
				p.Transient = false
			}
		}
	}
}

// consultQueues sets p's verdicts, and reports whether any queue wants the message.
func (h *Hub) consultQueues(p *state.Publish) (wanted bool) {
	m := &p.Message
	if p.Verdicts = p.Verdicts[:0]; strings.HasPrefix(m.Topic, QueuePrefix) {
		return true
	}
	var room [8]state.Binding
	h.mu.RLock()
	bindings := h.state.AppendBindings(room[:0], m.Topic)
	h.mu.RUnlock()
	var input *where.Input
	for _, b := range bindings {
		if b.Where == "" {
			wanted = true
			continue
		}
		if input == nil {
			input = &where.Input{Message: m}
		}
		v := h.filters.judge(b, input)
		p.Verdicts = append(p.Verdicts, v)
		wanted = wanted || v.Pass || v.Error != ""
	}
	return wanted
}

// clip cuts a description to its limit.
func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxDescriptionBytes)], "")
}
