// Package hubjson converts between the hub's types and the JSON of package
// envelope, once for all the transports that speak it.
package hubjson

import (
	"strconv"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

// AppendDelivery appends d as an envelope.
func AppendDelivery(dst []byte, d *hub.Delivery) []byte {
	return append(AppendFields(append(dst, '{'), d), '}')
}

// AppendFields appends the fields of d's envelope, without braces.
func AppendFields(dst []byte, d *hub.Delivery) []byte {
	return AppendLease(appendCommon(dst, d), d)
}

// Shared returns the fields that all subscribers get, encoded once for them all. [AppendLease] adds the rest.
func Shared(d *hub.Delivery) outbox.Piece {
	fields, lasting := d.Shared(hub.EncodingJSON, appendCommon)
	return outbox.Piece{Bytes: fields, Lasting: lasting}
}

// appendCommon appends what is the same for every subscriber.
func appendCommon(dst []byte, d *hub.Delivery) []byte {
	dst = envelope.AppendMessage(dst, &d.Message)
	var id [64]byte
	dst = envelope.AppendField(dst, "id", string(d.AppendID(id[:0])))
	dst = appendCursor(dst, d.Cursor)
	if d.Retained {
		dst = append(dst, `,"retain":true`...)
	}
	return dst
}

// AppendLease appends what a queue knows of the message.
func AppendLease(dst []byte, d *hub.Delivery) []byte {
	if !d.Receipt.IsZero() {
		dst, _ = d.Receipt.AppendText(append(dst, `,"receipt":"`...))
		dst = append(dst, '"')
	}
	if d.Attempt > 0 {
		dst = strconv.AppendInt(append(dst, `,"attempt":`...), int64(d.Attempt), 10)
	}
	if d.Reason == "" {
		return dst
	}
	dst = envelope.AppendField(dst, "reason", d.Reason)
	dst = envelope.AppendField(dst, "description", d.Description)
	return strconv.AppendInt(append(dst, `,"attempts":`...), int64(d.Attempts), 10)
}

func appendCursor(dst []byte, c hub.Cursor) []byte {
	if c.IsZero() {
		return dst
	}
	dst, _ = c.AppendText(append(dst, `,"cursor":"`...))
	return append(dst, '"')
}

// Cursor parses a cursor that may have been left out, which gives the zero one.
func Cursor(text string) (hub.Cursor, error) {
	if text == "" {
		return hub.Cursor{}, nil
	}
	return hub.ParseCursor(text)
}

// Members returns who is present, as JSON has them.
func Members(members []hub.Member) []envelope.Member {
	list := make([]envelope.Member, len(members))
	for i, m := range members {
		list[i] = envelope.Member{Name: m.Name, Info: m.Info, Since: m.Since.UTC(), Connections: m.Connections}
	}
	return list
}
