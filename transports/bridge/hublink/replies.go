package hublink

import (
	"crypto/subtle"
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const replyPrefix = "$reply/"

// replies carries answers back over a bridge.
//
// A reply address belongs to one hub. So a request that comes in gets an address
// that wraps its own, and that the bridge's queue is bound to; on the way out the
// reply is unwrapped. A request's $queue/NAME travels as a reply address too, which
// is sealed, so that the far side can write to no other queue.
type replies struct {
	hub    *hub.Hub
	prefix string // of the wrapped addresses
}

func newReplies(h *hub.Hub, queue string) replies {
	return replies{h, hub.BridgeReplyPrefix + h.Seal(queue)[:12] + "/"}
}

// QueueSettings returns the settings of a queue that takes what the filters match, and replies.
func QueueSettings(h *hub.Hub, queue string, filters []string) hub.QueueSettings {
	return link.QueueSettings(append([]string{newReplies(h, queue).prefix + "#"}, filters...))
}

// Filters returns the filters that [QueueSettings] was given.
func Filters(s hub.QueueSettings) []string { return s.Topics[min(1, len(s.Topics)):] }

// leaving readdresses a message on its way out, and reports whether it is a reply.
func (r replies) leaving(m *message.Message) bool {
	if strings.HasPrefix(m.ReplyTo, hub.QueuePrefix) {
		m.ReplyTo = replyPrefix + r.hub.Seal(m.ReplyTo) + "/" + m.ReplyTo
	}
	inner, isReply := strings.CutPrefix(m.Topic, r.prefix)
	if isReply {
		m.Topic = replyPrefix + inner
	}
	return isReply
}

// arriving readdresses a message that has come in, and reports whether it is a reply.
func (r replies) arriving(m *message.Message) bool {
	if inner, ok := strings.CutPrefix(m.ReplyTo, replyPrefix); ok {
		m.ReplyTo = r.prefix + inner
	} else if link.IsAddress(m.ReplyTo) {
		m.ReplyTo = ""
	}
	inner, isReply := strings.CutPrefix(m.Topic, replyPrefix)
	if seal, queue, _ := strings.Cut(inner, "/"); isReply && strings.HasPrefix(queue, hub.QueuePrefix) &&
		subtle.ConstantTimeCompare([]byte(seal), []byte(r.hub.Seal(queue))) == 1 {
		m.Topic, m.Retain = queue, false
	}
	return isReply
}
