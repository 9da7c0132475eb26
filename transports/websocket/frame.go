package websocket

import (
	"encoding/binary"
	"math"
	"slices"
)

// The first byte of a frame that is a whole message (RFC 6455, section 5.2).
const (
	textFrame     = 0x81
	deflatedFrame = textFrame | 0x40 // RFC 7692, section 6
	closeFrame    = 0x88
)

// appendFrame appends a frame around the payload that encode appends. It
// guesses at a header of four bytes, which suits nearly every message, and
// moves the payload if that was wrong.
func appendFrame(dst []byte, kind byte, encode func(dst []byte) []byte) []byte {
	const twoByteLength, eightByteLength = 126, 127
	start := len(dst)
	dst = encode(append(dst, kind, twoByteLength, 0, 0))
	switch size := len(dst) - start - 4; {
	case size < twoByteLength:
		dst[start+1] = byte(size)
		return slices.Delete(dst, start+2, start+4)
	case size <= math.MaxUint16:
		binary.BigEndian.PutUint16(dst[start+2:], uint16(size))
		return dst
	default:
		dst[start+1] = eightByteLength
		return slices.Replace(dst, start+2, start+4, binary.BigEndian.AppendUint64(nil, uint64(size))...)
	}
}
