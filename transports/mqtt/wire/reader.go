package wire

import (
	"io"
	"sync"
)

// A Reader waits on an idle connection with a buffer of its own, and borrows
// larger ones only while reads fill them. So one read takes many packets, and
// memory follows the bytes that have come, not the length that was announced.
const (
	idleBytes  = 512
	burstBytes = 8 << 10
	floodBytes = 64 << 10 // the most that it asks for, short of a larger packet
)

var (
	burstBuffers = sync.Pool{New: func() any { return new([burstBytes]byte) }}
	floodBuffers = sync.Pool{New: func() any { return new([floodBytes]byte) }}
)

// A Frame is a packet of which only the fixed header has been read.
type Frame struct {
	Type  Type
	Flags byte
	Body  []byte
}

// A Reader cuts a stream into frames.
type Reader struct {
	source     io.Reader
	idle       *[idleBytes]byte
	buffer     []byte
	start, end int // buffer[start:end] has been read and not yet returned
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader {
	idle := new([idleBytes]byte)
	return &Reader{source: source, idle: idle, buffer: idle[:]}
}

// Next returns the next frame, which is valid until the next call. It refuses
// a packet of more than maxBytes as soon as it has seen the length, and leaves it unread.
func (r *Reader) Next(maxBytes int) (Frame, error) {
	for {
		held := r.buffer[r.start:r.end]
		size := 0
		if len(held) >= 2 {
			length, n := varint(held[1:])
			if n < 0 {
				return Frame{}, MalformedPacket.Errorf("the remaining length takes more than four bytes")
			}
			if n > 0 {
				size = 1 + n + length
				if size > maxBytes {
					return Frame{}, PacketTooLarge.Errorf("a packet of %d bytes is over the limit of %d", size, maxBytes)
				}
				if size <= len(held) {
					r.start += size
					return Frame{Type(held[0] >> 4), held[0] & 0x0F, held[1+n : size : size]}, nil
				}
			}
		}
		if err := r.fill(size); err != nil {
			return Frame{}, err
		}
	}
}

// NextType returns the type of the next frame as soon as its first byte has come, and leaves it unread.
func (r *Reader) NextType() (Type, error) {
	for r.start == r.end {
		if err := r.fill(0); err != nil {
			return 0, err
		}
	}
	return Type(r.buffer[r.start] >> 4), nil
}

// fill reads once more, towards a packet of packetBytes (0 if that is not yet known).
func (r *Reader) fill(packetBytes int) error {
	held := r.buffer[r.start:r.end]
	if size := r.nextSize(len(held), packetBytes); size != len(r.buffer) {
		next := r.borrow(size)
		copy(next, held)
		giveBack(r.buffer)
		r.buffer = next
	} else if r.start > 0 {
		copy(r.buffer, held)
	}
	r.start, r.end = 0, len(held)

	n, err := r.source.Read(r.buffer[r.end:])
	if r.end += n; n > 0 {
		return nil // an error comes again
	}
	return err
}

func (r *Reader) nextSize(held, packetBytes int) int {
	more := r.end == len(r.buffer) && r.end <= floodBytes // the last read probably left bytes behind
	switch {
	case held >= floodBytes && held < len(r.buffer):
		return len(r.buffer)
	case held >= floodBytes:
		return min(2*held, packetBytes)
	case held >= burstBytes || more && len(r.buffer) >= burstBytes:
		return floodBytes
	case held >= idleBytes || more:
		return burstBytes
	}
	return idleBytes
}

func (r *Reader) borrow(size int) []byte {
	switch size {
	case idleBytes:
		return r.idle[:]
	case burstBytes:
		return burstBuffers.Get().(*[burstBytes]byte)[:]
	case floodBytes:
		return floodBuffers.Get().(*[floodBytes]byte)[:]
	}
	return make([]byte, size)
}

func giveBack(buffer []byte) {
	switch len(buffer) {
	case burstBytes:
		burstBuffers.Put((*[burstBytes]byte)(buffer))
	case floodBytes:
		floodBuffers.Put((*[floodBytes]byte)(buffer))
	}
}
