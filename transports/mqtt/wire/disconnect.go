package wire

import (
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
)

// A Disconnect is a client's DISCONNECT.
type Disconnect struct {
	Reason        Reason
	SessionExpiry *time.Duration // nil keeps the one from CONNECT
}

// DecodeDisconnect reads a DISCONNECT in any of its short forms, which mochi misreads.
func DecodeDisconnect(v Version, f Frame) (Disconnect, error) {
	s := scan(v, f)
	d := Disconnect{Reason: s.reason(v, DISCONNECT)}
	if s.more() {
		p := s.properties(v, DISCONNECT)
		for p.next(&s) {
			if p.id == packets.PropSessionExpiryInterval {
				d.SessionExpiry = new(seconds(p.number))
			}
		}
	}
	return d, s.finish(DISCONNECT)
}

// AppendDisconnect appends a DISCONNECT. Before version 5 a server has none, and just closes.
func (d Dialect) AppendDisconnect(dst []byte, reason Reason, detail string) []byte {
	if d.Version != V5 {
		return dst
	}
	pk := d.packet(DISCONNECT, detail)
	pk.ReasonCode = byte(reason)
	return d.encode(dst, pk, pk.DisconnectEncode)
}
