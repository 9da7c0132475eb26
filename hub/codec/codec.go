// Package codec is the binary form of frames and checkpoints.
//
// One function describes a value in both directions: it passes each field to
// a [Coder], which either writes the field or fills it in. A writer and its
// reader therefore cannot drift apart.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"
)

// ErrMalformed reports bytes that no [Writer] produced.
var ErrMalformed = errors.New("malformed record")

// A Coder writes values to a buffer, or reads them from one. Once a read has
// failed, all later reads give zero values and [Coder.Err] reports it.
type Coder struct {
	buf     []byte
	reading bool
	failed  bool
	spill   func([]byte)
}

// Writer returns a Coder that appends to buf.
func Writer(buf []byte) Coder { return Coder{buf: buf} }

// Stream returns a writing Coder that hands its buffer to spill, and starts it
// afresh, whenever [Coder.Spill] finds it large.
func Stream(spill func([]byte)) Coder { return Coder{spill: spill} }

// spillBytes is coded in about a tenth of a millisecond.
const spillBytes = 8 << 10

// Spill is called between the items of a list that may be long. Only a [Stream] heeds it.
func (c *Coder) Spill() {
	if c.spill != nil && len(c.buf) >= spillBytes {
		c.spill(c.buf)
		c.buf = c.buf[:0]
	}
}

// Append writes bytes that are already coded.
func (c *Coder) Append(coded []byte) {
	c.buf = append(c.buf, coded...)
	c.Spill()
}

// Reader returns a Coder that reads buf.
func Reader(buf []byte) Coder { return Coder{buf: buf, reading: true} }

// Reading reports whether c fills values in.
func (c *Coder) Reading() bool { return c.reading }

// Buffer returns what has been written, or what is left to read.
func (c *Coder) Buffer() []byte { return c.buf }

// Fail marks the input as malformed.
func (c *Coder) Fail() { c.buf, c.failed = nil, true }

// Err returns [ErrMalformed] if a read has failed.
func (c *Coder) Err() error {
	if c.failed {
		return ErrMalformed
	}
	return nil
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Int codes an integer as a varint. Negative values take ten bytes.
func Int[T integer](c *Coder, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	*v = T(c.uvarint())
}

func (c *Coder) uvarint() uint64 {
	v, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.Fail()
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

// Flags codes up to 64 booleans as one varint.
func (c *Coder) Flags(flags ...*bool) {
	var bits uint64
	if !c.reading {
		for i, f := range flags {
			if *f {
				bits |= 1 << i
			}
		}
		Int(c, &bits)
		return
	}
	bits = c.uvarint()
	for i, f := range flags {
		*f = bits&(1<<i) != 0
	}
}

// Len codes the number of items that follow, each of which takes a byte or more.
func (c *Coder) Len(n int) int {
	Int(c, &n)
	if c.reading && (n < 0 || n > len(c.buf)) {
		c.Fail()
		return 0
	}
	return n
}

// View codes bytes. What it reads shares the reader's buffer.
func (c *Coder) View(v *[]byte) {
	n := c.Len(len(*v))
	switch {
	case !c.reading:
		c.buf = append(c.buf, *v...)
	case n == 0:
		*v = nil
	default:
		*v, c.buf = c.buf[:n:n], c.buf[n:]
	}
}

// StringView codes a string. What it reads shares the reader's buffer, which
// must never change afterwards.
func (c *Coder) StringView(v *string) {
	if !c.reading {
		c.Len(len(*v))
		c.buf = append(c.buf, *v...)
		return
	}
	var b []byte
	c.View(&b)
	*v = unsafe.String(unsafe.SliceData(b), len(b))
}

// Bytes codes bytes, and reads a copy.
func (c *Coder) Bytes(v *[]byte) {
	if c.View(v); c.reading {
		*v = bytes.Clone(*v)
	}
}

// String codes a string, and reads a copy.
func (c *Coder) String(v *string) {
	if c.StringView(v); c.reading {
		*v = strings.Clone(*v)
	}
}

// Slice codes a list by coding each of its items.
func Slice[T any](c *Coder, v *[]T, item func(*Coder, *T)) {
	n := c.Len(len(*v))
	if c.reading {
		*v = nil
		if n > 0 {
			*v = make([]T, n)
		}
	}
	for i := range *v {
		item(c, &(*v)[i])
		c.Spill()
	}
}
