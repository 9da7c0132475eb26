package envelope

import (
	"encoding/base64"
	"sync/atomic"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/message"
)

// Append appends v as JSON, on one line.
func Append(dst []byte, v any) ([]byte, error) { return json.Append(dst, v, json.SortMapKeys) }

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte { return json.AppendEscape(dst, s, 0) }

// AppendMessage appends the fields of a delivered message, all but its id,
// without braces. It is written by hand because it runs for every delivery.
func AppendMessage(dst []byte, m *message.Message) []byte {
	dst = AppendString(append(dst, `"topic":`...), m.Topic)
	dst = appendBytes(dst, "body", m.Body)
	dst = AppendField(dst, "content_type", m.ContentType)
	if len(m.Headers) > 0 {
		dst = Headers(m.Headers).appendJSON(append(dst, `,"headers":`...))
	}
	dst = AppendField(dst, "reply_to", m.ReplyTo)
	if len(m.CorrelationID) > 0 {
		dst = appendBytes(dst, "correlation_id", m.CorrelationID)
	}
	dst = AppendField(dst, "key", m.Key)
	if m.TTL > 0 {
		dst = AppendField(dst, "ttl", FormatDuration(max(m.TTL.Round(time.Millisecond), time.Millisecond)))
	}
	if len(m.Via) > 0 {
		dst, _ = Append(append(dst, `,"via":`...), m.Via) // strings cannot fail
	}
	if !m.Time.IsZero() {
		dst = append(appendTime(append(dst, `,"time":"`...), m.Time), '"')
	}
	return AppendField(dst, "sender", m.Sender)
}

// lastTime is the time that was formatted last. All the messages of a frame have the same one.
var lastTime atomic.Pointer[formattedTime]

type formattedTime struct {
	time.Time
	text []byte
	room [len(time.RFC3339Nano)]byte
}

func appendTime(dst []byte, t time.Time) []byte {
	last := lastTime.Load()
	if last == nil || !last.Equal(t) {
		last = &formattedTime{Time: t}
		last.text = t.UTC().AppendFormat(last.room[:0], time.RFC3339Nano)
		lastTime.Store(last)
	}
	return append(dst, last.text...)
}

// AppendField appends a comma and a string field, unless the value is empty.
// The name must need no escaping.
func AppendField(dst []byte, name, value string) []byte {
	if value == "" {
		return dst
	}
	return AppendString(appendName(dst, name, `":`), value)
}

func appendBytes(dst []byte, name string, value []byte) []byte {
	if utf8.Valid(value) {
		text := unsafe.String(unsafe.SliceData(value), len(value)) // only read, and only during this call
		return AppendString(appendName(dst, name, `":`), text)
	}
	return append(base64.StdEncoding.AppendEncode(appendName(dst, name, `_base64":"`), value), '"')
}

func appendName(dst []byte, name, suffix string) []byte {
	return append(append(append(dst, `,"`...), name...), suffix...)
}
