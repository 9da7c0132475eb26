package httpapi

import (
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
)

// amongRetained follows the cursor in an event's id while retained values are
// still to come. Resuming from that cursor would skip the rest of them, so a
// client that comes back with such an id is told of a gap, and starts afresh.
const amongRetained = ".retained"

// parseEventID returns where to resume, or the zero cursor to start afresh.
func parseEventID(id string) (after hub.Cursor, cutOff bool, err error) {
	text, cutOff := strings.CutSuffix(id, amongRetained)
	if after, err = hubjson.Cursor(text); cutOff {
		after = hub.Cursor{}
	}
	return after, cutOff, err
}

// open starts a stream that has something to say before its first true position.
// For a new subscription the hub gives that once the retained values are through.
func (s *stream) open() {
	if !s.opened {
		s.sendPosition(s.sub.Cursor(), amongRetained)
	}
}

// Deliver implements [hub.Receiver].
func (s *stream) Deliver(d *hub.Delivery) bool {
	if !s.out.HasRoom() {
		return false
	}
	s.open()
	var room [128]byte
	tail := append(hubjson.AppendLease(room[:0], d), "}\n\n"...)
	s.out.Deliver(d, func(dst []byte) []byte {
		// A retained value is old, and must not move the client's position back.
		if !d.Retained && !d.Cursor.IsZero() {
			dst = appendEventID(dst, d.Cursor, "")
		}
		return append(dst, "data: {"...)
	}, hubjson.Shared(d), tail)
	return true
}

// Position implements [hub.Receiver].
func (s *stream) Position(at hub.Cursor) {
	if at != s.told {
		s.told = at
		s.sendPosition(at, "")
	}
}

func (s *stream) sendPosition(at hub.Cursor, mark string) {
	s.opened = true
	s.out.Append(func(dst []byte) []byte {
		dst = appendEventID(append(dst, "event: position\n"...), at, mark)
		dst, _ = at.AppendText(append(dst, `data: {"cursor":"`...))
		return append(dst, "\"}\n\n"...)
	})
}

// Gap implements [hub.Receiver]. Browsers drop an event that has no data.
func (s *stream) Gap() {
	s.open()
	s.out.Append(func(dst []byte) []byte { return append(dst, "event: gap\ndata: {}\n\n"...) })
}

// Ended implements [hub.Receiver].
func (s *stream) Ended(cause error) { s.end(cause) }

func appendEventID(dst []byte, at hub.Cursor, mark string) []byte {
	dst, _ = at.AppendText(append(dst, "id: "...))
	return append(append(dst, mark...), '\n')
}
