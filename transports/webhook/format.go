package webhook

import (
	"bytes"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/cloudevent"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
)

// webhookID names a request by the cursors of its messages. A message's own id
// would not do: two senders may choose the same, and a receiver that drops
// repeats would then lose one.
func webhookID(messages []*hub.Delivery) string {
	cursors := make([]byte, 0, 64)
	for _, d := range messages {
		cursors, _ = d.Cursor.AppendText(cursors)
	}
	sum := xxh3.Hash128(cursors).Bytes()
	return string(hex.AppendEncode(append(make([]byte, 0, 36), "msg_"...), sum[:]))
}

// encode returns the body of a request in the target's format, and sets the headers that go with it.
func (t *target) encode(h *headers, messages []*hub.Delivery) []byte {
	d := messages[0]
	h.set("Hubbub-Attempt", strconv.Itoa(d.Attempt))
	if len(messages) == 1 {
		passTrace(h, envelope.Headers(d.Headers))
	}
	switch {
	case t.Format == Raw:
		describeMessage(h, d)
		return d.Body
	case t.Format == CloudEventsBinary:
		event := cloudevent.From(&d.Message, d.MessageID(), t.source)
		event.SetHeaders(h.Header)
		return event.Data
	case t.Format == CloudEventsStructured:
		h.set("Content-Type", cloudevent.StructuredType)
		event := cloudevent.From(&d.Message, d.MessageID(), t.source)
		return event.AppendJSON(nil)
	case t.Batch == 0:
		h.set("Content-Type", "application/json")
		return appendEnvelope(nil, d)
	}
	h.set("Content-Type", "application/json")
	body := []byte(`{"messages":[`)
	for _, d := range messages {
		body = append(appendEnvelope(body, d), ',')
	}
	return append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
}

// maxTraceBytes is as much as W3C Trace Context asks to be passed on.
const maxTraceBytes = 512

// passTrace makes the request part of the publisher's trace.
func passTrace(h *headers, of envelope.Headers) {
	fits := func(value string) bool { return len(value) <= maxTraceBytes && printable(value) }
	if parent := of.Get("traceparent"); parent != "" && fits(parent) {
		h.set("Traceparent", parent)
		if state := of.Get("tracestate"); fits(state) {
			h.set("Tracestate", state)
		}
	}
}

// appendEnvelope leaves out the receipt: the endpoint settles a message by its answer.
func appendEnvelope(dst []byte, d *hub.Delivery) []byte {
	shown := *d
	shown.Receipt = hub.Receipt{}
	return hubjson.AppendDelivery(dst, &shown)
}

func describeMessage(h *headers, d *hub.Delivery) {
	if h.Header["Content-Type"] == nil && printable(d.ContentType) {
		h.set("Content-Type", d.ContentType)
	} else {
		h.set("Hubbub-Content-Type", escape(d.ContentType))
	}
	if h.Header["Content-Type"] == nil {
		h.set("Content-Type", "application/octet-stream")
	}
	h.set("Hubbub-Topic", escape(d.Topic))
	h.set("Hubbub-Id", escape(d.MessageID()))
	h.set("Hubbub-Time", d.Time.UTC().Format(time.RFC3339Nano))
	h.set("Hubbub-Key", escape(d.Key))
	h.set("Hubbub-Sender", escape(d.Sender))
	h.set("Hubbub-Reply-To", escape(d.ReplyTo))
	h.set("Hubbub-Correlation-Id", escape(string(d.CorrelationID)))
	h.set("Hubbub-Reason", escape(d.Reason))
	h.set("Hubbub-Description", escape(d.Description))
	h.set("Hubbub-Headers", asQuery(d.Headers))
}

// asQuery writes a message's headers as a query string, which keeps their case
// and order, and keeps a publisher from choosing HTTP header names.
func asQuery(headers []message.Header) string {
	pairs := make([]string, len(headers))
	for i, h := range headers {
		pairs[i] = url.QueryEscape(h.Name) + "=" + url.QueryEscape(h.Value)
	}
	return strings.Join(pairs, "&")
}

// escape percent-encodes the bytes that a header cannot carry. Unlike
// [url.PathEscape] it leaves a topic's slashes readable.
func escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '%' }) {
		return text
	}
	return strings.ReplaceAll(url.PathEscape(text), "%2F", "/")
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// headers builds an [http.Header] whose values share one allocation.
type headers struct {
	http.Header
	values []string
}

// set takes a name in canonical form, and ignores an empty value.
func (h *headers) set(name, value string) {
	if value != "" {
		h.values = append(h.values, value)
		n := len(h.values)
		h.Header[name] = h.values[n-1 : n : n]
	}
}
