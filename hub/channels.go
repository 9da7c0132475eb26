package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"mime"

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

type channel struct {
	Channel
	mediaType string
	schema    *schema.Schema
	broken    error // why it does not compile here, though it did where it was declared
}

func compileChannel(record []byte) (*channel, error) {
	ch := new(channel)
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
func (c *Conn) Channels() []Channel { return c.hub.catalog.visibleTo(c.Identity()) }
