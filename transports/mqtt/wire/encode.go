package wire

import (
	"bytes"
	"strings"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"
)

const maxReasonBytes = 1024

// unsent holds packets for the encoder. Each is most of a kilobyte.
var unsent = sync.Pool{New: func() any { return new(packets.Packet) }}

// packet starts a packet for mochi's encoder, with detail as its reason string
// where the client takes one [MQTT-3.1.2-29].
func (d Dialect) packet(t Type, detail string) *packets.Packet {
	pk := unsent.Get().(*packets.Packet)
	*pk = packets.Packet{ProtocolVersion: byte(d.Version), Mods: packets.Mods{AllowResponseInfo: true}}
	pk.FixedHeader.Type = byte(t)
	if d.ProblemInfo || t == CONNACK || t == DISCONNECT {
		// A detail may quote what some client sent.
		detail = strings.ReplaceAll(detail[:min(len(detail), maxReasonBytes)], "\x00", "")
		pk.Properties.ReasonString = strings.ToValidUTF8(detail, "")
	}
	return pk
}

// encode appends pk by one of its own methods. If it is more than the client
// takes, it goes without what is optional [MQTT-3.2.2-19], or else not at all.
// It is the last use of pk.
func (d Dialect) encode(dst []byte, pk *packets.Packet, method func(*bytes.Buffer) error) []byte {
	defer unsent.Put(pk)
	for range 2 {
		buffer := bytes.NewBuffer(dst)
		if err := method(buffer); err == nil && buffer.Len()-len(dst) <= d.MaxPacketBytes {
			return buffer.Bytes()
		}
		pk.Properties.ReasonString, pk.Properties.ResponseInfo = "", ""
	}
	return dst
}
