package wire

import (
	"bytes"
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/hubbub-mq/hubbub/hub/message"
)

// NeverExpires is the session expiry interval that means no expiry.
const NeverExpires = math.MaxUint32 * time.Second

const (
	connectReserved = 1 << iota
	_               // clean start
	connectWill
	connectWillQoS1
	connectWillQoS2
	connectWillRetain
	connectPassword
	connectUsername
)

const (
	bridgeBit    = 0x80 // set in the protocol level by Mosquitto's bridges
	tlsHandshake = 0x16 // the first byte of TLS, which reads as a CONNECT with bad flags
)

// A Connect is a CONNECT packet, with the defaults of its version filled in.
type Connect struct {
	Dialect
	Bridge bool // another broker, which wants none of its own messages back

	ClientID           string
	Username, Password string
	CleanStart         bool
	KeepAlive          time.Duration
	SessionExpiry      time.Duration
	Will               *message.Message
	WillDelay          time.Duration

	ReceiveMaximum    uint16
	TopicAliasMaximum uint16
	WantsResponseInfo bool
	UserProperties    []message.Header
}

// DecodeConnect reads a client's first frame, and keeps none of its bytes.
// Even with an error it returns the Dialect in which to refuse, whose Version
// is 0 if the client is not speaking MQTT.
func DecodeConnect(f Frame) (*Connect, error) {
	c := &Connect{Dialect: Dialect{MaxPacketBytes: MaxPacketBytes}}
	if f.Type != CONNECT {
		return c, ProtocolError.Errorf("the first packet is not CONNECT") // [MQTT-3.1.0-1]
	}
	if byte(f.Type)<<4|f.Flags == tlsHandshake {
		return c, MalformedPacket.Errorf("the client is speaking TLS, and this port is for plain MQTT")
	}
	f.Body = bytes.Clone(f.Body)
	s := scan(0, f)
	c.checkProtocol(&s)
	seen := c.checkFields(&s)
	if err := s.finish(CONNECT); err != nil {
		return c, err
	}

	pk := &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connect}}
	if err := pk.ConnectDecode(f.Body); err != nil {
		return c, MalformedPacket.Errorf("bad %s packet: %v", CONNECT, err)
	}
	c.adopt(pk)
	switch {
	case seen&(1<<packets.PropAuthenticationMethod) != 0:
		return c, BadAuthMethod.Errorf("enhanced authentication is not offered; send a token or key as the password") // [MQTT-4.12.0-1]
	case seen&(1<<packets.PropAuthenticationData) != 0:
		return c, ProtocolError.Errorf("authentication data came without a method")
	case c.ClientID == "" && (c.Version == V31 || c.Version == V311 && !c.CleanStart):
		return c, ClientIDNotValid.Errorf("this session needs a client id")
	}
	return c, nil
}

func (c *Connect) checkProtocol(s *scanner) {
	name, level := s.text(), s.byte()
	version := Version(level &^ bridgeBit)
	switch {
	case s.err != nil:
	case name == "MQTT" && Version(level) == V5, name == "MQTT" && version == V311, name == "MQIsdp" && version == V31:
		c.Version, c.Bridge = version, level&bridgeBit != 0
	case name == "MQTT" || name == "MQIsdp":
		c.Version = V311 // the refusal that most can read
		s.fail(UnsupportedVersion, "%s at level %d is not MQTT 3.1, 3.1.1 or 5.0", name, level)
	default:
		s.fail(ProtocolError, "the protocol is named %.20q, not MQTT", name) // [MQTT-3.1.2-1]
	}
}

// checkFields walks what follows the protocol level, and reads the will on the way.
func (c *Connect) checkFields(s *scanner) (seen uint64) {
	flagsField := s.rest
	flags := s.byte()
	willQoS := flags / connectWillQoS1 & 3
	switch {
	case flags&connectReserved != 0, willQoS == 3:
		s.fail(MalformedPacket, "its reserved flag is set, or its will's QoS is 3") // [MQTT-3.1.2-3] [MQTT-3.1.2-12]
	case c.Version == V31: // which ignores flags that mean nothing
	case flags&connectWill == 0 && flags&(connectWillQoS1|connectWillQoS2|connectWillRetain) != 0:
		s.fail(MalformedPacket, "it has a will's QoS or retain flag, but no will") // [MQTT-3.1.2-11] [MQTT-3.1.2-13]
	case c.Version == V311 && flags&(connectUsername|connectPassword) == connectPassword:
		s.fail(MalformedPacket, "MQTT 3.1.1 needs a user name beside a password")
	}
	s.take(2) // keep-alive
	seen = s.checkProperties(c.Version, CONNECT)
	s.text() // client id
	if flags&connectWill != 0 {
		c.Will = s.will(c.Version)
		setDelivery(c.Will, willQoS, flags&connectWillRetain != 0)
	}
	for _, field := range []byte{connectUsername, connectPassword} {
		switch {
		case flags&field == 0:
		case c.Version == V31 && !s.more() && s.err == nil:
			flagsField[0] &^= field // in 3.1 the length overrules the flag
		case field == connectUsername:
			s.text()
		default:
			s.binary()
		}
	}
	return seen
}

func (s *scanner) will(v Version) *message.Message {
	m := new(message.Message)
	if v == V5 {
		s.messageProperties(will, m)
	}
	if m.Topic = s.text(); m.Topic == "" {
		s.fail(TopicNameInvalid, "its will has no topic")
	}
	s.checkTopic(m.Topic, TopicNameInvalid)
	m.Body = s.binary()
	return m
}

func (c *Connect) adopt(pk *packets.Packet) {
	fields, properties := &pk.Connect, &pk.Properties
	c.ClientID = strings.Clone(fields.ClientIdentifier) // it outlives the packet
	c.Username, c.Password = string(fields.Username), string(fields.Password)
	c.CleanStart = fields.Clean
	c.KeepAlive = seconds(uint32(fields.Keepalive))
	c.WillDelay = seconds(fields.WillProperties.WillDelayInterval)
	c.SessionExpiry = seconds(properties.SessionExpiryInterval)
	if c.Version != V5 && !c.CleanStart {
		c.SessionExpiry = NeverExpires
	}

	c.MaxPacketBytes = int(min(cmp.Or(properties.MaximumPacketSize, MaxPacketBytes), MaxPacketBytes))
	c.ProblemInfo = !properties.RequestProblemInfoFlag || properties.RequestProblemInfo == 1
	c.ReceiveMaximum = cmp.Or(properties.ReceiveMaximum, math.MaxUint16)
	c.TopicAliasMaximum = properties.TopicAliasMaximum
	c.WantsResponseInfo = properties.RequestResponseInfo == 1
	for _, p := range properties.User {
		c.UserProperties = append(c.UserProperties, message.Header{Name: p.Key, Value: p.Val})
	}
}
