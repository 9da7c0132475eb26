package hub

import (
	"strconv"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// A Cursor is a place in the hub's one order of messages. It carries the
// store's epoch, so that one from before a restore is not taken for a place after it.
type Cursor struct{ epoch, seq uint64 }

func (h *Hub) cursor(seq uint64) Cursor { return Cursor{h.epoch, seq} }

// ParseCursor reads what [Cursor.String] wrote.
func ParseCursor(text string) (Cursor, error) {
	left, right, _ := strings.Cut(text, "-")
	epoch, badEpoch := strconv.ParseUint(left, 32, 64)
	seq, badSeq := strconv.ParseUint(right, 32, 63)
	if badEpoch != nil || badSeq != nil || epoch == 0 {
		return Cursor{}, code.BadCursor.Errorf("%.64q is not a cursor; pass one exactly as the hub gave it", text)
	}
	return Cursor{epoch, seq}, nil
}

// IsZero reports whether c is no place at all.
func (c Cursor) IsZero() bool { return c.epoch == 0 }

func (c Cursor) append(dst []byte) []byte {
	if c.IsZero() {
		return dst
	}
	return strconv.AppendUint(append(strconv.AppendUint(dst, c.epoch, 32), '-'), c.seq, 32)
}

func (c Cursor) String() string { return string(c.append(make([]byte, 0, 32))) }

// AppendText implements [encoding.TextAppender], and never fails.
func (c Cursor) AppendText(dst []byte) ([]byte, error) { return c.append(dst), nil }

// MarshalText implements [encoding.TextMarshaler].
func (c Cursor) MarshalText() ([]byte, error) { return c.append(nil), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
