// Package envelope is the one JSON form of a message, and of the requests and
// answers around it, on WebSocket, server-sent events and HTTP.
//
// It does not import the hub, so that clients can use it. Package hubjson
// converts between these shapes and the hub's own types.
package envelope

import (
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// An Envelope is a message as JSON. Bytes travel as a string where they are
// valid UTF-8, and in the field's Base64 twin otherwise.
type Envelope struct {
	Topic               string   `json:"topic,omitempty"`
	Body                string   `json:"body,omitempty"`
	BodyBase64          []byte   `json:"body_base64,omitempty"`
	ID                  string   `json:"id,omitempty"`
	ContentType         string   `json:"content_type,omitempty"`
	Headers             Headers  `json:"headers,omitempty"`
	ReplyTo             string   `json:"reply_to,omitempty"`
	CorrelationID       string   `json:"correlation_id,omitempty"`
	CorrelationIDBase64 []byte   `json:"correlation_id_base64,omitempty"`
	Key                 string   `json:"key,omitempty"`
	TTL                 Duration `json:"ttl,omitempty"`
	Delay               Duration `json:"delay,omitempty"`
	Retain              bool     `json:"retain,omitempty"`
	Volatile            bool     `json:"volatile,omitempty"`
	Via                 []string `json:"via,omitempty"`

	// The hub sets the rest. It ignores them in what is published, so that a
	// message can be forwarded as it was received.
	Cursor      string     `json:"cursor,omitempty"`
	Time        *time.Time `json:"time,omitempty"`
	Sender      string     `json:"sender,omitempty"`
	Receipt     string     `json:"receipt,omitempty"`
	Attempt     int        `json:"attempt,omitempty"`
	Reason      string     `json:"reason,omitempty"`
	Description string     `json:"description,omitempty"`
	Attempts    int        `json:"attempts,omitempty"`
}

// From returns the envelope that publishes m.
func From(m *message.Message) Envelope {
	e := Envelope{
		Topic: m.Topic, ID: m.ID, ContentType: m.ContentType, Headers: m.Headers, ReplyTo: m.ReplyTo, Key: m.Key,
		TTL: Duration(m.TTL), Delay: Duration(m.Delay), Retain: m.Retain, Volatile: m.Volatile, Via: m.Via,
	}
	e.Body, e.BodyBase64 = textOrBinary(m.Body)
	e.CorrelationID, e.CorrelationIDBase64 = textOrBinary(m.CorrelationID)
	return e
}

// Message returns the message that e publishes.
func (e *Envelope) Message() (message.Message, error) { return e.with(e.Bytes()) }

// View is [Envelope.Message] without a copy of the body, which must therefore not be changed.
func (e *Envelope) View() (message.Message, error) {
	if e.Body == "" {
		return e.with(e.BodyBase64)
	}
	return e.with(unsafe.Slice(unsafe.StringData(e.Body), len(e.Body)))
}

func (e *Envelope) with(body []byte) (message.Message, error) {
	if e.Body != "" && len(e.BodyBase64) > 0 {
		return message.Message{}, code.BadRequest.Errorf("send body or body_base64, not both")
	}
	if e.CorrelationID != "" && len(e.CorrelationIDBase64) > 0 {
		return message.Message{}, code.BadRequest.Errorf("send correlation_id or correlation_id_base64, not both")
	}
	return message.Message{
		Topic: e.Topic, Body: body, ID: e.ID, ContentType: e.ContentType, Headers: e.Headers,
		ReplyTo: e.ReplyTo, CorrelationID: either(e.CorrelationID, e.CorrelationIDBase64), Key: e.Key,
		TTL: time.Duration(e.TTL), Delay: time.Duration(e.Delay), Retain: e.Retain, Volatile: e.Volatile, Via: e.Via,
	}, nil
}

// Bytes returns the body, whichever field holds it.
func (e *Envelope) Bytes() []byte { return either(e.Body, e.BodyBase64) }

func textOrBinary(b []byte) (text string, binary []byte) {
	if utf8.Valid(b) {
		return string(b), nil
	}
	return "", b
}

func either(text string, binary []byte) []byte {
	if text != "" {
		return []byte(text)
	}
	return binary
}
