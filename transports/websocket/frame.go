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

// appendHeader appends the header of a frame whose payload has the given size.
func appendHeader(dst []byte, kind byte, size int) []byte {
	const twoByteLength, eightByteLength = 126, 127
	switch {
	case size < twoByteLength:
		return append(dst, kind, byte(size))
	case size <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, kind, twoByteLength), uint16(size))
	}
	return binary.BigEndian.AppendUint64(append(dst, kind, eightByteLength), uint64(size))
}

// appendFrame appends a frame around the payload that encode appends.
func appendFrame(dst []byte, kind byte, encode func(dst []byte) []byte) []byte {
	const shortHeader = 2 // which suits most answers; any other moves the payload
	var room [10]byte
	start := len(dst)
	dst = encode(append(dst, room[:shortHeader]...))
	return slices.Replace(dst, start, start+shortHeader, appendHeader(room[:0], kind, len(dst)-start-shortHeader)...)
}
