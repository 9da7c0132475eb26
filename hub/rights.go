package hub

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// QueuePrefix and a name make the topic that addresses one queue.
const QueuePrefix = state.QueuePrefix

const (
	replyPrefix = state.ReplyPrefix
	// bridgeState is where Mosquitto's bridge insists on saying whether it is connected.
	bridgeState = "$SYS/broker/connection/+/state"
)

// firstLevel returns a topic's first level with its slash, if it starts with $.
func firstLevel(name string) string {
	if !strings.HasPrefix(name, "$") {
		return ""
	}
	level, _, _ := strings.Cut(name, "/")
	if len(level) == len(name) {
		return level + "/"
	}
	return name[:len(level)+1]
}

// checkTopic returns an error unless the client may publish to name.
func (c *Conn) checkTopic(id *access.Identity, name string) error {
	if err := topic.CheckName(name); err != nil {
		return err
	}
	switch firstLevel(name) {
	case replyPrefix:
		if !slices.ContainsFunc(id.Grants.DenyPublish, func(rule string) bool { return topic.Match(rule, name) }) {
			return nil // knowing the address is the right to answer it
		}
	case "$events/", "$SYS/", state.PresencePrefix, state.SharePrefix:
		if !c.options.Internal && !topic.Match(bridgeState, name) {
			return code.Forbidden.Errorf("topics under %s are the hub's own; publish to another", firstLevel(name))
		}
	}
	return id.CheckPublish(name)
}

// checkFilter returns an error unless the client may see all messages, past and present, under filter.
func (c *Conn) checkFilter(id *access.Identity, filter string) error {
	if err := topic.CheckFilter(filter); err != nil {
		return err
	}
	switch firstLevel(filter) {
	case replyPrefix:
		if !strings.HasPrefix(filter, c.ReplyPrefix()) {
			return code.Forbidden.Errorf("only who made a reply address may listen on it; make a request to get one")
		}
		return nil
	case QueuePrefix:
		return code.BadTopic.Errorf("%.100q is a queue, which has no history or live view; receive from it, or peek", filter)
	case state.SharePrefix:
		return code.BadTopic.Errorf("$share is for MQTT clients; create a queue with that filter and consume it")
	case state.PresencePrefix:
		if of := strings.TrimPrefix(filter, state.PresencePrefix); id.CheckSubscribe(of) == nil && !id.Denies(filter) {
			return nil // who may hear a topic may see who is on it
		}
	}
	return id.CheckSubscribe(filter)
}

// checkFilters is checkFilter outside MQTT, where another broker's spelling is more likely a mistake than a name.
func (c *Conn) checkFilters(filters []string) error {
	if len(filters) == 0 || len(filters) > c.hub.config.Limits.Subscriptions {
		return code.BadTopic.Errorf("give from 1 to %d filters, such as sensors/+/temperature", c.hub.config.Limits.Subscriptions)
	}
	for _, filter := range filters {
		if err := cmp.Or(topic.CheckSpelling(filter), c.checkFilter(c.Identity(), filter)); err != nil {
			return err
		}
	}
	return nil
}

// checkSessionFilter is checkFilter for MQTT, which consumes queues by subscribing.
func (c *Conn) checkSessionFilter(id *access.Identity, filter string) error {
	if name, ok := strings.CutPrefix(filter, QueuePrefix); ok {
		return checkQueue(id, name)
	}
	rest, ok := strings.CutPrefix(filter, state.SharePrefix)
	if !ok {
		return c.checkFilter(id, filter)
	}
	group, inner, _ := strings.Cut(rest, "/")
	if topic.CheckName(group) != nil || inner == "" {
		return code.BadTopic.Errorf("a shared subscription is $share/GROUP/FILTER, with no wildcard in GROUP")
	}
	// A member cannot skip a message that it is denied without taking it from the others.
	if withheld(id, inner) {
		return code.Forbidden.Errorf("a deny rule covers part of %.100q; share a narrower filter", inner)
	}
	return c.checkFilter(id, inner)
}

// checkQueue returns an error unless id may consume the queue.
func checkQueue(id *access.Identity, name string) error {
	if strings.HasPrefix(name, state.SharePrefix) && id.Admin {
		return nil // its name holds wildcards, and is no topic
	}
	if topic.CheckName(name) != nil || strings.Contains(name, "/") {
		return code.BadTopic.Errorf("%.100q is not the name of one queue", name)
	}
	return id.CheckSubscribe(QueuePrefix + name)
}

// withheld reports whether a deny rule keeps id from a topic, or from part of a filter.
func withheld(id *access.Identity, name string) bool {
	of, presence := strings.CutPrefix(name, state.PresencePrefix)
	return id.Denies(name) || presence && id.Denies(of)
}

func (c *Conn) checkAdmin(what string) error {
	if !c.Identity().Admin {
		return code.Forbidden.Errorf("only an admin may %s; use the admin token or an admin key", what)
	}
	return nil
}
