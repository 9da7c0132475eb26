package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A scanner takes fields off the front of a packet. It keeps the first fault,
// and after one returns zeros, so that callers check once, at the end.
type scanner struct {
	rest []byte
	err  *Error
}

// scan starts on any packet but PUBLISH, whose flags are not fixed.
func scan(v Version, f Frame) scanner {
	s := scanner{rest: f.Body}
	flags := f.Flags
	if v == V31 && f.Type.flags() != 0 {
		flags &^= flagDuplicate // 3.1 marks these too when it repeats them
	}
	if flags != f.Type.flags() {
		s.fail(MalformedPacket, "its reserved flags are wrong") // [MQTT-2.1.3-1]
	}
	return s
}

func (s *scanner) fail(reason Reason, format string, args ...any) {
	if s.err == nil {
		s.err = &Error{reason, fmt.Sprintf(format, args...)}
	}
	s.rest = nil
}

// finish returns the first fault in a packet of type t that should end here.
func (s *scanner) finish(t Type) error {
	if s.more() {
		s.fail(MalformedPacket, "it has %d bytes after its last field", len(s.rest))
	}
	if s.err == nil {
		return nil
	}
	return s.err.Reason.Errorf("bad %s packet: %s", t, s.err.Detail)
}

func (s *scanner) more() bool { return len(s.rest) > 0 }

func (s *scanner) take(n int) []byte {
	if n > len(s.rest) {
		s.fail(MalformedPacket, "it ends in the middle of a field")
		return nil
	}
	field := s.rest[:n:n]
	s.rest = s.rest[n:]
	return field
}

// number reads an unsigned integer of the given number of bytes.
func (s *scanner) number(bytes int) (n uint32) {
	for _, b := range s.take(bytes) {
		n = n<<8 | uint32(b)
	}
	return n
}

func (s *scanner) byte() byte { return byte(s.number(1)) }

func (s *scanner) varint() int {
	value, n := varint(s.rest)
	if n <= 0 || n > 1 && s.rest[n-1] == 0 {
		s.fail(MalformedPacket, "a variable byte integer is cut off or too long") // [MQTT-1.5.5-1]
		return 0
	}
	s.rest = s.rest[n:]
	return value
}

func (s *scanner) packetID() uint16 {
	id := uint16(s.number(2))
	if id == 0 {
		s.fail(ProtocolError, "its packet identifier is 0") // [MQTT-2.2.1-3]
	}
	return id
}

func (s *scanner) binary() []byte { return s.take(int(s.number(2))) }

// text returns a string that shares the packet's bytes.
func (s *scanner) text() string {
	b := s.binary()
	text := unsafe.String(unsafe.SliceData(b), len(b))
	if !isText(text) {
		s.fail(MalformedPacket, "a string is not UTF-8, or holds U+0000") // [MQTT-1.5.4-1] [MQTT-1.5.4-2]
		return ""
	}
	return text
}

// checkTopic refuses a wildcard in a topic name [MQTT-3.3.2-2] [MQTT-3.3.2-14].
func (s *scanner) checkTopic(name string, reason Reason) {
	if strings.IndexByte(name, '+') >= 0 || strings.IndexByte(name, '#') >= 0 {
		s.fail(reason, "the topic %.100q holds a wildcard; + and # are only for subscribing", name)
	}
}

// isText reports whether MQTT can carry s as a string.
func isText(s string) bool {
	return len(s) <= math.MaxUint16 && utf8.ValidString(s) && strings.IndexByte(s, 0) < 0
}

// varint reads a variable byte integer of n bytes. If b ends too soon n is 0,
// and if the integer is too long n is negative.
func varint(b []byte) (value, n int) {
	for i := range min(len(b), 4) {
		value |= int(b[i]&0x7F) << (7 * i)
		if b[i] < 0x80 {
			return value, i + 1
		}
	}
	if len(b) >= 4 {
		return 0, -1
	}
	return 0, 0
}

func appendVarint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func varintBytes(n int) int {
	bytes := 1
	for ; n >= 0x80; n >>= 7 {
		bytes++
	}
	return bytes
}

// packetBytes returns the size of a packet with the given remaining length.
func packetBytes(length int) int { return 1 + varintBytes(length) + length }

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(field))), field...)
}
