// Package mqtttest is an MQTT client for tests, which sends and expects exact
// packets and does nothing by itself. It shares no code with the server.
package mqtttest

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The first bytes of packets, with their fixed flags.
const (
	CONNECT     byte = 0x10
	CONNACK     byte = 0x20
	PUBLISH     byte = 0x30
	PUBACK      byte = 0x40
	PUBREC      byte = 0x50
	PUBREL      byte = 0x62
	PUBCOMP     byte = 0x70
	SUBSCRIBE   byte = 0x82
	SUBACK      byte = 0x90
	UNSUBSCRIBE byte = 0xA2
	UNSUBACK    byte = 0xB0
	PINGREQ     byte = 0xC0
	PINGRESP    byte = 0xD0
	DISCONNECT  byte = 0xE0
	AUTH        byte = 0xF0
)

// The identifiers of properties.
const (
	PayloadFormat       byte = 1
	MessageExpiry       byte = 2
	ContentType         byte = 3
	ResponseTopic       byte = 8
	CorrelationData     byte = 9
	SubscriptionID      byte = 11
	SessionExpiry       byte = 17
	AssignedClientID    byte = 18
	ServerKeepAlive     byte = 19
	AuthMethod          byte = 21
	AuthData            byte = 22
	RequestProblemInfo  byte = 23
	WillDelay           byte = 24
	RequestResponseInfo byte = 25
	ResponseInfo        byte = 26
	ReasonString        byte = 31
	ReceiveMaximum      byte = 33
	TopicAliasMaximum   byte = 34
	TopicAlias          byte = 35
	UserProperty        byte = 38
	MaximumPacketSize   byte = 39
)

// Properties are identifiers and their values in turn, as [Fields] takes them.
type Properties []any

// Fields encodes each value by its type: an int or a byte as one byte, a uint16
// or a uint32 as itself, a string or Properties with its length, a []byte as is.
func Fields(values ...any) (b []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = append(b, byte(v))
		case byte:
			b = append(b, v)
		case uint16:
			b = binary.BigEndian.AppendUint16(b, v)
		case uint32:
			b = binary.BigEndian.AppendUint32(b, v)
		case string:
			b = append(binary.BigEndian.AppendUint16(b, uint16(len(v))), v...)
		case []byte:
			b = append(b, v...)
		case Properties:
			b = append(b, withLength(Fields(v...))...)
		default:
			panic(fmt.Sprintf("mqtttest: a %T is not a field", value))
		}
	}
	return b
}

func withLength(b []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }

// Packet frames the given [Fields].
func Packet(first byte, fields ...any) []byte {
	return append([]byte{first}, withLength(Fields(fields...))...)
}

// Version is a protocol level: 3, 4 (which is 3.1.1) or 5.
type Version byte

// properties returns p as a field, which before version 5 is nothing.
func (v Version) properties(p Properties) []byte {
	if v != 5 {
		return nil
	}
	return Fields(p)
}

// A Message is a PUBLISH or a will.
type Message struct {
	Topic, Body       string
	QoS               byte
	Retain, Duplicate bool
	ID                uint16
	Properties        Properties
}

func bit(set bool, value byte) byte {
	if set {
		return value
	}
	return 0
}

// Packet returns m as a PUBLISH.
func (m Message) Packet(v Version) []byte {
	var id []byte
	if m.QoS > 0 {
		id = Fields(m.ID)
	}
	return Packet(PUBLISH|bit(m.Duplicate, 8)|m.QoS<<1|bit(m.Retain, 1), m.Topic, id, v.properties(m.Properties), []byte(m.Body))
}

// Options are the fields of a CONNECT.
type Options struct {
	Version Version
	ID      string
	// Persistent resumes a session, and keeps it for good.
	Persistent bool
	// Resume is a Clean Start of 0, without a session expiry.
	Resume             bool
	KeepAlive          uint16
	Username, Password string
	Will               *Message
	Properties         Properties
}

// Packet returns o as a CONNECT.
func (o Options) Packet() []byte {
	name := "MQTT"
	if o.Version == 3 {
		name = "MQIsdp"
	}
	flags := bit(!o.Persistent && !o.Resume, 0x02) | bit(o.Username != "", 0x80) | bit(o.Password != "", 0x40)
	if o.Persistent {
		o.Properties = append(Properties{SessionExpiry, uint32(0xFFFFFFFF)}, o.Properties...)
	}
	payload := Fields(o.ID)
	if w := o.Will; w != nil {
		flags |= 0x04 | w.QoS<<3 | bit(w.Retain, 0x20)
		payload = Fields(payload, o.Version.properties(w.Properties), w.Topic, w.Body)
	}
	for _, field := range []string{o.Username, o.Password} {
		if field != "" {
			payload = Fields(payload, field)
		}
	}
	return Packet(CONNECT, name, byte(o.Version), flags, o.KeepAlive, o.Version.properties(o.Properties), payload)
}

// A decoder takes fields off a packet from the server, and panics if it is malformed.
type decoder []byte

func (d *decoder) take(n int) []byte {
	b := slices.Clip(*d)[:n]
	*d = (*d)[n:]
	return b
}

func (d *decoder) uint16() uint16 { return binary.BigEndian.Uint16(d.take(2)) }
func (d *decoder) text() string   { return string(d.take(int(d.uint16()))) }

func (d *decoder) varint() int {
	value, n := binary.Uvarint(*d)
	d.take(n)
	return int(value)
}

func (d *decoder) properties() (p Properties) {
	for list := decoder(d.take(d.varint())); len(list) > 0; {
		switch id := list.take(1)[0]; id {
		case PayloadFormat:
			p = append(p, id, int(list.take(1)[0]))
		case SubscriptionID:
			p = append(p, id, list.varint())
		case ServerKeepAlive, ReceiveMaximum, TopicAliasMaximum, TopicAlias:
			p = append(p, id, list.uint16())
		case MessageExpiry, SessionExpiry, MaximumPacketSize:
			p = append(p, id, binary.BigEndian.Uint32(list.take(4)))
		case UserProperty:
			p = append(p, id, list.text(), list.text())
		default:
			p = append(p, id, list.text())
		}
	}
	return p
}

// Get returns the first value of a property that the server sent, or nil.
func (p Properties) Get(id byte) any {
	if i := slices.Index(p, any(id)); i >= 0 {
		return p[i+1]
	}
	return nil
}
