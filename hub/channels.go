package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"mime"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/schema"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

const channelKind = "channel"

// A Channel declares a family of topics, and the rules for its messages. Where channels overlap, all apply.
type Channel struct {
	Name        string `json:"name"`
	Topic       string `json:"topic"` // a filter
	Owner       string `json:"owner,omitempty"`
	Description string `json:"description,omitempty"`
	// ContentType refuses messages that state another. One that states none passes, as MQTT 3.1.1 cannot.
	ContentType   string          `json:"content_type,omitempty"`
	Schema        json.RawMessage `json:"schema,omitempty"`
	StoreVolatile bool            `json:"store_volatile,omitempty"`
}

// A catalog is all channels, compiled. It never changes.
type catalog struct {
	channels []*channel // by name
	index    topic.Index[*channel]
}

type channel struct {
	Channel
	record    []byte
	mediaType string
	schema    *schema.Schema
	broken    error // why it does not compile here, though it did where it was declared
}

func compileChannel(record []byte) (*channel, error) {
	ch := &channel{record: record}
	err := json.Unmarshal(record, &ch.Channel)
	if err == nil && len(ch.Schema) > 0 && string(ch.Schema) != "null" {
		ch.schema, err = schema.Compile(ch.Schema)
	}
	if err == nil && ch.ContentType != "" {
		if ch.mediaType, _, err = mime.ParseMediaType(ch.ContentType); err != nil {
			err = code.BadRequest.Errorf("content_type %.100q is not a media type such as application/json", ch.ContentType)
		}
	}
	return ch, err
}

// loadChannels follows the records, compiling only what has changed.
func (h *Hub) loadChannels() {
	before, next := cmp.Or(h.catalog.Load(), new(catalog)), new(catalog)
	for _, r := range h.Records(channelKind) {
		i, found := slices.BinarySearchFunc(before.channels, r.Name, func(ch *channel, name string) int { return strings.Compare(ch.Name, name) })
		var ch *channel
		if found && bytes.Equal(before.channels[i].record, r.Value) {
			ch = before.channels[i]
		} else {
			var err error
			ch, err = compileChannel(r.Value)
			ch.broken = err
		}
		next.channels = append(next.channels, ch)
		next.index.Add(ch.Topic, ch)
	}
	h.catalog.Store(next)
}

// check applies the rules of m's channels, and reports whether one stores volatile messages.
func (c *catalog) check(m *message.Message, strict bool, sender *access.Identity) (stored bool, err error) {
	if len(c.channels) == 0 && !strict {
		return false, nil
	}
	var room [4]*channel
	matches := c.index.AppendMatches(room[:0], m.Topic)
	if len(matches) == 0 && strict && !strings.HasPrefix(m.Topic, "$") {
		return false, code.InvalidMessage.Errorf("no channel declares the topic %.200q; %s", m.Topic, suggest(m.Topic, c.visibleTo(sender)))
	}
	for _, ch := range matches {
		if err := ch.check(m); err != nil {
			return false, code.InvalidMessage.Errorf("channel %q: %s", ch.Name, err.Error())
		}
		stored = stored || ch.StoreVolatile
	}
	return stored, nil
}

func (ch *channel) check(m *message.Message) error {
	if m.Retain && len(m.Body) == 0 {
		return nil // it only clears the retained value
	}
	if ch.mediaType != "" && m.ContentType != "" {
		if mediaType, _, _ := mime.ParseMediaType(m.ContentType); mediaType != ch.mediaType {
			return code.InvalidMessage.Errorf("the content type is %.100q and must be %s", m.ContentType, ch.mediaType)
		}
	}
	if ch.schema == nil {
		return ch.broken
	}
	return ch.schema.Check(m.Body)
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

// PutChannel declares a channel, or replaces the one of its name.
func (c *Conn) PutChannel(ctx context.Context, ch Channel) error {
	if err := cmp.Or(c.checkAdmin("change channels"), CheckName(channelKind, ch.Name), topic.CheckSpelling(ch.Topic), topic.CheckFilter(ch.Topic)); err != nil {
		return err
	}
	record, err := json.Marshal(ch)
	if err != nil {
		return code.BadRequest.Errorf("the schema is not JSON: %w", err)
	}
	if _, err := compileChannel(record); err != nil {
		return err
	}
	return c.PutRecord(ctx, channelKind, ch.Name, record)
}

// DeleteChannel removes a channel's rules.
func (c *Conn) DeleteChannel(ctx context.Context, name string) error {
	return c.DeleteRecord(ctx, channelKind, name)
}

// Channels lists, by name, the channels that the client could publish or subscribe in.
func (c *Conn) Channels() []Channel { return c.hub.catalog.Load().visibleTo(c.Identity()) }

func (c *catalog) visibleTo(id *access.Identity) (channels []Channel) {
	for _, ch := range c.channels {
		overlaps := func(grant string) bool { return topic.Overlaps(grant, ch.Topic) }
		if id.Admin || slices.ContainsFunc(id.Grants.Publish, overlaps) || slices.ContainsFunc(id.Grants.Subscribe, overlaps) {
			channels = append(channels, ch.Channel)
		}
	}
	return channels
}
