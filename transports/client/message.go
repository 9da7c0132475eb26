package client

import (
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type (
	// A Message is bytes and headers on a topic.
	Message = message.Message
	// A Header is one name and value of a [Message].
	Header = message.Header
	// Published is the hub's word that it has a message.
	Published = envelope.Published
)

// QueueTopic returns the topic that sends to the named queue alone.
func QueueTopic(queue string) string { return "$queue/" + queue }

// A Delivery is a message as it comes from the hub. Its Retain is set if it is
// a retained value, sent because the subscription is new.
type Delivery struct {
	Message
	// Cursor is the message's place in the hub's order. A volatile message has none.
	Cursor string

	// A leased message has a Receipt, with which to settle it. The first Attempt is 1.
	Receipt string
	Attempt int

	// A dead or invalid message says why it is, and how many Attempts it had.
	Reason, Description string
	Attempts            int
}

// Answer returns m addressed as the reply to d, ready to publish.
func (d Delivery) Answer(m Message) Message {
	m.Topic, m.CorrelationID = d.ReplyTo, d.CorrelationID
	return m
}

// MarshalJSON writes d as the hub does.
func (d Delivery) MarshalJSON() ([]byte, error) {
	e := envelope.From(&d.Message)
	if !d.Time.IsZero() {
		e.Time = &d.Time
	}
	e.Sender, e.Cursor = d.Sender, d.Cursor
	e.Receipt, e.Attempt = d.Receipt, d.Attempt
	e.Reason, e.Description, e.Attempts = d.Reason, d.Description, d.Attempts
	return envelope.Append(nil, &e)
}

// UnmarshalJSON reads what the hub writes.
func (d *Delivery) UnmarshalJSON(data []byte) error {
	var e envelope.Envelope
	err := envelope.Unmarshal(data, &e)
	if err == nil {
		*d, err = incoming(&e)
	}
	return err
}

func incoming(e *envelope.Envelope) (Delivery, error) {
	m, err := e.Message()
	if m.Sender = e.Sender; e.Time != nil {
		m.Time = *e.Time
	}
	return Delivery{
		Message: m, Cursor: e.Cursor, Receipt: e.Receipt, Attempt: e.Attempt,
		Reason: e.Reason, Description: e.Description, Attempts: e.Attempts,
	}, err
}

// outgoing returns m's JSON form, and refuses what JSON would quietly alter.
func outgoing(m *Message) (envelope.Envelope, error) {
	texts := []string{m.Topic, m.ID, m.Key, m.ContentType, m.ReplyTo}
	for _, h := range m.Headers {
		texts = append(texts, h.Name, h.Value)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return envelope.Envelope{}, code.BadRequest.Errorf("%q is not valid UTF-8; only a body or a correlation id may be binary", text)
		}
	}
	e := envelope.From(m)
	if len(e.Body) > message.DefaultMaxBodyBytes {
		// Escapes can make text six times as long, and the frame too large to get an answer.
		e.Body, e.BodyBase64 = "", m.Body
	}
	return e, nil
}
