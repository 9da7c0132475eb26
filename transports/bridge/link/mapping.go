package link

import (
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// TopicHeader holds the topic of a message that was forwarded into a remote queue.
const TopicHeader = "hubbub-topic"

// LocalOut returns the filters of what goes out, as this hub names it.
func (o *Options) LocalOut() []string { return prefixed(o.LocalPrefix, o.Out) }

// RemoteIn returns the filters of what comes in, as the far side names it.
func (o *Options) RemoteIn() []string { return prefixed(o.RemotePrefix, o.In) }

func prefixed(prefix string, filters []string) []string {
	all := make([]string, len(filters))
	for i, filter := range filters {
		all[i] = prefix + filter
	}
	return all
}

// Matches reports whether any of the filters matches name.
func Matches(filters []string, name string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return topic.Match(filter, name) })
}

// Export gives m the names that it has on the far side, unless it may not go there.
func (b *Bridge) Export(m *message.Message) error {
	if strings.HasPrefix(m.Topic, hub.QueuePrefix) && b.RemoteQueue == "" {
		return code.BadTopic.Errorf("it was sent to the bridge's queue by name, and so has no topic; publish it to one that out matches")
	}
	if err := b.Rights.CheckSubscribe(m.Topic); err != nil {
		return err
	}
	rename(m, b.LocalPrefix, b.RemotePrefix)
	if b.RemoteQueue != "" {
		m.Headers = append(slices.Clip(m.Headers), message.Header{Name: TopicHeader, Value: m.Topic})
		m.Topic, m.Retain = hub.QueuePrefix+b.RemoteQueue, false
	}
	return nil
}

// Import gives m the names that it has here, unless the bridge did not ask for it or may not bring it.
func (b *Bridge) Import(m *message.Message) error {
	if !Matches(b.remoteIn, m.Topic) {
		return code.Forbidden.Errorf("the bridge %s has no in filter that matches %.100q", b.Name, m.Topic)
	}
	rename(m, b.RemotePrefix, b.LocalPrefix)
	m.Sender = b.Queue
	return b.Rights.CheckPublish(m.Topic)
}

func rename(m *message.Message, from, to string) {
	if from == to {
		return
	}
	m.Topic = swapPrefix(m.Topic, from, to)
	if m.ReplyTo != "" && !IsAddress(m.ReplyTo) {
		m.ReplyTo = swapPrefix(m.ReplyTo, from, to)
	}
}

func swapPrefix(name, from, to string) string {
	if rest, ok := strings.CutPrefix(name, from); ok {
		return to + rest
	}
	if name+"/" == from { // a/# matches a, too
		return strings.TrimSuffix(to, "/")
	}
	return name
}

// IsAddress reports whether a reply_to means something on one hub alone.
func IsAddress(replyTo string) bool { return strings.HasPrefix(replyTo, "$") }
