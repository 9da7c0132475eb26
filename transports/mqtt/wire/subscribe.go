package wire

import (
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// maxFilters bounds one SUBSCRIBE or UNSUBSCRIBE, in which a filter of three
// bytes takes a hundred once it is decoded.
const maxFilters = 10_000

// A Filter is a topic filter, and in a SUBSCRIBE its options.
type Filter struct {
	Filter            string
	QoS               uint8
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    uint8
	ID                uint32
}

// Shared reports whether the subscription competes with others for messages.
func (f Filter) Shared() bool {
	return strings.HasPrefix(f.Filter, "$share/") || strings.HasPrefix(f.Filter, "$queue/")
}

// DecodeFilters reads a SUBSCRIBE or an UNSUBSCRIBE, and keeps none of its bytes.
func DecodeFilters(v Version, f Frame) (packetID uint16, filters []Filter, err error) {
	if err := checkFilters(v, f); err != nil {
		return 0, nil, err
	}
	pk := &packets.Packet{ProtocolVersion: byte(v), FixedHeader: packets.FixedHeader{Type: byte(f.Type)}}
	decode := pk.SubscribeDecode
	if f.Type == UNSUBSCRIBE {
		decode = pk.UnsubscribeDecode
	}
	if err := decode(f.Body); err != nil {
		return 0, nil, MalformedPacket.Errorf("bad %s packet: %v", f.Type, err)
	}
	filters = make([]Filter, len(pk.Filters))
	for i, s := range pk.Filters {
		filters[i] = Filter{strings.Clone(s.Filter), s.Qos, s.NoLocal, s.RetainAsPublished, s.RetainHandling, uint32(s.Identifier)}
	}
	return pk.PacketID, filters, nil
}

func checkFilters(v Version, f Frame) error {
	s := scan(v, f)
	s.packetID()
	s.checkProperties(v, f.Type)
	if !s.more() {
		s.fail(ProtocolError, "it has no filter") // [MQTT-3.8.3-2] [MQTT-3.10.3-2]
	}
	for count := 1; s.more(); count++ {
		filter := s.text()
		if f.Type == SUBSCRIBE {
			s.checkOptions(v, filter)
		}
		if count > maxFilters {
			s.fail(PacketTooLarge, "it has more than %d filters; send them in several packets", maxFilters)
		}
	}
	return s.finish(f.Type)
}

func (s *scanner) checkOptions(v Version, filter string) {
	const qos, noLocal, retainHandling, reserved = 0x03, 0x04, 0x30, 0xC0
	switch options := s.byte(); {
	case options&reserved != 0, v != V5 && options > 2:
		s.fail(MalformedPacket, "a reserved option is set") // [MQTT-3.8.3-5]
	case options&qos == qos, options&retainHandling == retainHandling:
		s.fail(ProtocolError, "a QoS or retain handling is 3")
	case options&noLocal != 0 && strings.HasPrefix(filter, "$share/"):
		s.fail(ProtocolError, "a shared subscription cannot be No Local") // [MQTT-3.8.3-4]
	}
}

// AppendFilterAck appends a SUBACK or an UNSUBACK with a reason for each filter,
// or nothing if that is more than the client takes.
func (d Dialect) AppendFilterAck(dst []byte, t Type, packetID uint16, reasons []Reason, detail string) []byte {
	pk := d.packet(t, detail)
	pk.PacketID = packetID
	for _, reason := range reasons {
		if d.Version != V5 {
			reason = min(reason, UnspecifiedError) // the one failure there is
		}
		pk.ReasonCodes = append(pk.ReasonCodes, byte(reason))
	}
	if t == UNSUBACK {
		return d.encode(dst, pk, pk.UnsubackEncode)
	}
	return d.encode(dst, pk, pk.SubackEncode)
}
