package wire

import (
	"encoding/binary"
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// An Ack is a PUBACK, PUBREC, PUBREL or PUBCOMP.
type Ack struct {
	Type     Type
	Reason   Reason
	PacketID uint16
}

// The reasons that a client may give, by type of packet. DISCONNECT's include
// those meant for servers, which some clients borrow.
var clientReasons = [...]string{
	PUBACK:     "\x00\x10\x80\x83\x87\x90\x91\x97\x99",
	PUBREC:     "\x00\x10\x80\x83\x87\x90\x91\x97\x99",
	PUBREL:     "\x00\x92",
	PUBCOMP:    "\x00\x92",
	DISCONNECT: "\x00\x04\x80\x81\x82\x83\x87\x89\x8B\x8D\x8E\x8F\x90\x93\x94\x95\x96\x97\x98\x99\x9A\x9B\x9C\x9D\x9E\x9F\xA0\xA1\xA2",
}

// reason reads the reason code of a packet of type t, which may be left out for success.
func (s *scanner) reason(v Version, t Type) Reason {
	if v != V5 || !s.more() {
		return Success
	}
	reason := s.byte()
	if strings.IndexByte(clientReasons[t], reason) < 0 {
		s.fail(ProtocolError, "0x%02X is not one of its reason codes", reason)
	}
	return Reason(reason)
}

// DecodeAck reads a frame that is one of the four types of [Ack].
func DecodeAck(v Version, f Frame) (Ack, error) {
	s := scan(v, f)
	ack := Ack{Type: f.Type, PacketID: s.packetID(), Reason: s.reason(v, f.Type)}
	if s.more() {
		s.checkProperties(v, f.Type)
	}
	return ack, s.finish(f.Type)
}

// AppendAck appends a, with detail as its reason string if the client takes one.
func (d Dialect) AppendAck(dst []byte, a Ack, detail string) []byte {
	if d.Version == V5 && detail != "" {
		pk := d.packet(a.Type, detail)
		pk.PacketID, pk.ReasonCode = a.PacketID, byte(a.Reason)
		return d.encode(dst, pk, pk.PubackEncode) // the same for all four
	}
	first := byte(a.Type)<<4 | a.Type.flags()
	if d.Version != V5 || a.Reason == Success {
		return binary.BigEndian.AppendUint16(append(dst, first, 2), a.PacketID)
	}
	return append(binary.BigEndian.AppendUint16(append(dst, first, 3), a.PacketID), byte(a.Reason))
}

// CheckPing checks a PINGREQ.
func CheckPing(v Version, f Frame) error {
	s := scan(v, f)
	return s.finish(PINGREQ)
}

// AppendPong appends a PINGRESP.
func AppendPong(dst []byte) []byte { return append(dst, packets.Pingresp<<4, 0) }
