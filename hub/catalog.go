package hub

import (
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A catalog is all channels, compiled. It follows their records.
type catalog struct {
	mu     sync.RWMutex
	byName btree.Map[string, *channel]
	index  topic.Index[*channel]
}

// load replaces all channels at once.
func (c *catalog) load(records []Record) {
	var next catalog
	for _, r := range records {
		next.follow(r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName, c.index = next.byName, next.index
}

// follow sets the channel of a record, or deletes it if the record is empty.
func (c *catalog) follow(r Record) {
	var ch *channel
	if len(r.Value) > 0 {
		var err error
		ch, err = compileChannel(r.Value)
		ch.broken = err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.byName.Delete(r.Name); ok {
		c.index.Remove(old.Topic, old)
	}
	if ch != nil {
		c.byName.Set(r.Name, ch)
		c.index.Add(ch.Topic, ch)
	}
}

// check applies the rules of m's channels, and reports whether one stores volatile messages.
func (c *catalog) check(m *message.Message, strict bool, sender *access.Identity) (stored bool, err error) {
	var room [4]*channel
	matches := room[:0]
	c.mu.RLock()
	if c.index.Len() > 0 {
		matches = c.index.AppendMatches(matches, m.Topic)
	}
	c.mu.RUnlock()
	if len(matches) == 0 && strict && !strings.HasPrefix(m.Topic, "$") {
		return false, code.InvalidMessage.Errorf("no channel declares the topic %.200q; %s", m.Topic, suggest(m.Topic, c.visibleTo(sender)))
	}
	// So that every node gives the same reason, in whatever order the channels were declared.
	slices.SortFunc(matches, func(a, b *channel) int { return strings.Compare(a.Name, b.Name) })
	for _, ch := range matches {
		if err := ch.check(m); err != nil {
			return false, code.InvalidMessage.Errorf("channel %q: %s", ch.Name, err.Error())
		}
		stored = stored || ch.StoreVolatile
	}
	return stored, nil
}

func (c *catalog) visibleTo(id *access.Identity) (channels []Channel) {
	c.mu.RLock()
	all := c.byName.Values()
	c.mu.RUnlock()
	for _, ch := range all {
		overlaps := func(grant string) bool { return topic.Overlaps(grant, ch.Topic) }
		if id.Admin || slices.ContainsFunc(id.Grants.Publish, overlaps) || slices.ContainsFunc(id.Grants.Subscribe, overlaps) {
			channels = append(channels, ch.Channel)
		}
	}
	return channels
}

// suggest names the channel whose filter is nearest to an undeclared topic.
func suggest(name string, channels []Channel) string {
	if len(channels) == 0 {
		return "declare one with PUT /v1/channels/{name}"
	}
	const compared = 128 // bytes, to bound the work
	levels := strings.Split(name[:min(len(name), compared)], "/")
	var nearest Channel
	var least int
	for i, ch := range channels {
		if d := levenshtein.ComputeDistance(strings.Join(levels, "/"), fillWildcards(ch.Topic, levels)); i == 0 || d < least {
			nearest, least = ch, d
		}
	}
	return "the nearest is " + nearest.Topic + " of channel " + nearest.Name
}

// fillWildcards returns the topic under filter that has the most in common with levels.
func fillWildcards(filter string, levels []string) string {
	parts := strings.Split(filter, "/")
	for i, part := range parts {
		switch {
		case part == "+" && i < len(levels):
			parts[i] = levels[i]
		case part == "#":
			parts = append(parts[:i], levels[min(i, len(levels)):]...)
		}
	}
	return strings.Join(parts, "/")
}
