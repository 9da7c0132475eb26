package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	flagRetain    = 0b0001
	flagDuplicate = 0b1000
)

// A Publish is what a PUBLISH packet holds besides its message.
type Publish struct {
	QoS               uint8
	Retain, Duplicate bool
	PacketID          uint16

	Alias           uint16 // 0 for none
	OmitTopic       bool   // the receiver knows it by Alias
	SubscriptionIDs []uint32
}

// DecodePublish reads a PUBLISH into p and m, which must be empty but for the
// capacity of m.Headers. The message shares the frame's bytes.
func DecodePublish(v Version, f Frame, p *Publish, m *message.Message) error {
	s := scanner{rest: f.Body}
	p.QoS, p.Retain, p.Duplicate = f.Flags>>1&3, f.Flags&flagRetain != 0, f.Flags&flagDuplicate != 0
	if p.QoS == 3 || p.QoS == 0 && p.Duplicate && v != V31 {
		s.fail(MalformedPacket, "its QoS is 3, or 0 with DUP set") // [MQTT-3.3.1-4] [MQTT-3.3.1-2]
	}
	setDelivery(m, p.QoS, p.Retain)
	m.Topic = s.text()
	s.checkTopic(m.Topic, TopicNameInvalid)
	if p.QoS > 0 {
		p.PacketID = s.packetID()
	}
	if v == V5 {
		p.Alias = s.messageProperties(PUBLISH, m)
	}
	if p.OmitTopic = m.Topic == ""; p.OmitTopic && p.Alias == 0 {
		s.fail(ProtocolError, "it has no topic") // [MQTT-4.7.3-1]
	}
	m.Body = s.take(len(s.rest))
	return s.finish(PUBLISH)
}

func setDelivery(m *message.Message, qos uint8, retain bool) {
	m.Volatile, m.ExactlyOnce, m.Retain = qos == 0, qos == 2, retain
}

// messageProperties reads the properties of a PUBLISH or a will into m.
func (s *scanner) messageProperties(in Type, m *message.Message) (alias uint16) {
	p := s.properties(V5, in)
	for p.next(s) {
		switch p.id {
		case packets.PropPayloadFormat:
			m.UTF8 = p.number == 1
		case packets.PropMessageExpiryInterval:
			m.TTL = seconds(p.number)
		case packets.PropContentType:
			m.ContentType = p.text
		case packets.PropResponseTopic:
			if m.ReplyTo = p.text; p.text == "" {
				s.fail(ProtocolError, "its response topic is empty")
			}
			s.checkTopic(p.text, ProtocolError)
		case packets.PropCorrelationData:
			m.CorrelationID = p.binary
		case packets.PropUser:
			m.Headers = append(m.Headers, message.Header{Name: p.name, Value: p.text})
		case packets.PropTopicAlias:
			if alias = uint16(p.number); alias == 0 {
				s.fail(TopicAliasInvalid, "its topic alias is 0") // [MQTT-3.3.2-8]
			}
		case packets.PropSubscriptionIdentifier:
			s.fail(ProtocolError, "only a server may send a subscription identifier") // [MQTT-3.3.4-6]
		}
	}
	return alias
}

func seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }

// AppendPublish appends a PUBLISH of m. If that is more than the client takes
// [MQTT-3.1.2-24], it appends nothing.
func (d Dialect) AppendPublish(dst []byte, p *Publish, m *message.Message) []byte {
	if d.Version != V5 {
		return d.appendPublish(dst, p, m, nil)
	}
	var scratch [256]byte
	return d.appendPublish(dst, p, m, appendMessageProperties(scratch[:0], p, m))
}

func (d Dialect) appendPublish(dst []byte, p *Publish, m *message.Message, properties []byte) []byte {
	topic := m.Topic
	if p.OmitTopic {
		topic = ""
	}
	length := 2 + len(topic) + len(m.Body)
	if p.QoS > 0 {
		length += 2
	}
	if d.Version == V5 {
		length += varintBytes(len(properties)) + len(properties)
	}
	if packetBytes(length) > d.MaxPacketBytes || len(topic) > math.MaxUint16 {
		return dst
	}

	first := byte(PUBLISH)<<4 | p.QoS<<1
	if p.Retain {
		first |= flagRetain
	}
	if p.Duplicate && p.QoS > 0 {
		first |= flagDuplicate
	}
	dst = appendField(appendVarint(append(dst, first), length), topic)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.PacketID)
	}
	if d.Version == V5 {
		dst = append(appendVarint(dst, len(properties)), properties...)
	}
	return append(dst, m.Body...)
}

// appendMessageProperties leaves out a field that came by another protocol and
// that MQTT cannot carry, for which the subscriber would have to hang up.
func appendMessageProperties(dst []byte, p *Publish, m *message.Message) []byte {
	if m.UTF8 {
		dst = append(dst, packets.PropPayloadFormat, 1)
	}
	if m.TTL > 0 {
		// Rounded up, so that what is still alive never reads as expired.
		left := min((m.TTL-1)/time.Second+1, math.MaxUint32)
		dst = binary.BigEndian.AppendUint32(append(dst, packets.PropMessageExpiryInterval), uint32(left))
	}
	if m.ContentType != "" && isText(m.ContentType) {
		dst = appendField(append(dst, packets.PropContentType), m.ContentType)
	}
	if m.ReplyTo != "" {
		dst = appendField(append(dst, packets.PropResponseTopic), m.ReplyTo)
	}
	if n := len(m.CorrelationID); n > 0 && n <= math.MaxUint16 {
		dst = appendField(append(dst, packets.PropCorrelationData), m.CorrelationID)
	}
	for _, h := range m.Headers {
		if isText(h.Name) && isText(h.Value) {
			dst = appendField(appendField(append(dst, packets.PropUser), h.Name), h.Value)
		}
	}
	for _, id := range p.SubscriptionIDs {
		dst = appendVarint(append(dst, packets.PropSubscriptionIdentifier), int(id))
	}
	if p.Alias != 0 {
		dst = binary.BigEndian.AppendUint16(append(dst, packets.PropTopicAlias), p.Alias)
	}
	return dst
}
