package amqplink

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// maxTTL is the longest that AMQP's header can say.
const maxTTL = math.MaxUint32 * time.Millisecond

// dotsForSlashes turns a topic into a routing key, and back.
var dotsForSlashes = strings.NewReplacer("/", ".", ".", "/")

func toAMQP(m *message.Message) *amqp.Message {
	p := &amqp.MessageProperties{
		MessageID: m.ID, Subject: &m.Topic, CreationTime: &m.Time,
		ContentType: unlessEmpty(m.ContentType), ReplyTo: unlessEmpty(m.ReplyTo), GroupID: unlessEmpty(m.Key),
	}
	if !utf8.Valid(m.CorrelationID) {
		p.CorrelationID = m.CorrelationID
	} else if len(m.CorrelationID) > 0 {
		p.CorrelationID = string(m.CorrelationID)
	}
	header := &amqp.MessageHeader{Durable: true, Priority: 4} // the default priority
	if m.TTL > 0 && m.TTL <= maxTTL {
		header.TTL = max(m.TTL, time.Millisecond)
	}
	headers := make(map[string]any, len(m.Headers))
	for _, h := range m.Headers {
		if earlier, repeated := headers[h.Name].(string); repeated {
			h.Value = earlier + ", " + h.Value
		}
		headers[h.Name] = h.Value
	}
	return &amqp.Message{Header: header, Properties: p, ApplicationProperties: headers, Data: [][]byte{m.Body}}
}

func fromAMQP(a *amqp.Message, filters []string) message.Message {
	p := cmp.Or(a.Properties, &amqp.MessageProperties{})
	m := message.Message{
		Topic: topicOf(valueOf(p.Subject), text(a.Annotations["x-routing-key"]), filters), Body: bodyOf(a),
		ID: text(p.MessageID), ContentType: valueOf(p.ContentType), ReplyTo: valueOf(p.ReplyTo), Key: valueOf(p.GroupID),
		CorrelationID: raw(p.CorrelationID), Time: valueOf(p.CreationTime),
	}
	if a.Header != nil {
		m.TTL = a.Header.TTL
	}
	for _, name := range slices.Sorted(maps.Keys(a.ApplicationProperties)) {
		m.Headers = append(m.Headers, message.Header{Name: name, Value: text(a.ApplicationProperties[name])})
	}
	return m
}

// topicOf returns the subject or the routing key if a filter matches it, or else a filter that is a plain topic.
func topicOf(subject, routingKey string, filters []string) string {
	candidates := append([]string{subject, dotsForSlashes.Replace(routingKey)}, filters...)
	for _, name := range candidates {
		if topic.CheckName(name) == nil && link.Matches(filters, name) {
			return name
		}
	}
	return cmp.Or(subject, candidates[1], "amqp") // to be parked under
}

func bodyOf(a *amqp.Message) []byte {
	value := a.Value
	if a.Sequence != nil {
		value = a.Sequence
	}
	switch value.(type) {
	case nil:
		return bytes.Join(a.Data, nil)
	case string, []byte:
	default:
		if encoded, err := json.Marshal(value); err == nil {
			return encoded
		}
	}
	return raw(value)
}

func raw(value any) []byte {
	if b, ok := value.([]byte); ok {
		return b
	}
	return []byte(text(value))
}

// text gives binary values in hex, since an id or a header must be text.
func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return hex.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func valueOf[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
