package wire

import (
	"github.com/mochi-mqtt/server/v2/packets"
)

// will stands for a will's properties, among the types of packet.
const will Type = 0

// A propertyRule says how a property is written, and where a client may send it.
type propertyRule struct {
	layout  layout
	in      uint16 // a bit for each Type
	nonzero bool
}

type layout uint8

const (
	flagLayout layout = iota + 1 // one byte, 0 or 1
	twoByteLayout
	fourByteLayout
	varintLayout
	textLayout
	binaryLayout
	pairLayout
)

const (
	inMessage = 1<<PUBLISH | 1<<will
	inAck     = 1<<PUBACK | 1<<PUBREC | 1<<PUBREL | 1<<PUBCOMP
)

var propertyRules = [...]propertyRule{
	packets.PropPayloadFormat:          {layout: flagLayout, in: inMessage},
	packets.PropMessageExpiryInterval:  {layout: fourByteLayout, in: inMessage},
	packets.PropContentType:            {layout: textLayout, in: inMessage},
	packets.PropResponseTopic:          {layout: textLayout, in: inMessage},
	packets.PropCorrelationData:        {layout: binaryLayout, in: inMessage},
	packets.PropSubscriptionIdentifier: {layout: varintLayout, in: 1<<SUBSCRIBE | 1<<PUBLISH, nonzero: true},
	packets.PropSessionExpiryInterval:  {layout: fourByteLayout, in: 1<<CONNECT | 1<<DISCONNECT},
	packets.PropAuthenticationMethod:   {layout: textLayout, in: 1 << CONNECT},
	packets.PropAuthenticationData:     {layout: binaryLayout, in: 1 << CONNECT},
	packets.PropRequestProblemInfo:     {layout: flagLayout, in: 1 << CONNECT},
	packets.PropWillDelayInterval:      {layout: fourByteLayout, in: 1 << will},
	packets.PropRequestResponseInfo:    {layout: flagLayout, in: 1 << CONNECT},
	packets.PropServerReference:        {layout: textLayout, in: 1 << DISCONNECT},
	packets.PropReasonString:           {layout: textLayout, in: inAck | 1<<DISCONNECT},
	packets.PropReceiveMaximum:         {layout: twoByteLayout, in: 1 << CONNECT, nonzero: true},
	packets.PropTopicAliasMaximum:      {layout: twoByteLayout, in: 1 << CONNECT},
	packets.PropTopicAlias:             {layout: twoByteLayout, in: 1 << PUBLISH},
	packets.PropUser:                   {layout: pairLayout, in: 0xFFFF},
	packets.PropMaximumPacketSize:      {layout: fourByteLayout, in: 1 << CONNECT, nonzero: true},
}

// maxUserProperties keeps a packet of empty pairs from taking many times its size in memory.
const maxUserProperties = 1 << 15

// A property is an identifier and whichever value its layout has.
type property struct {
	id     byte
	number uint32
	name   string // of a user property
	text   string
	binary []byte
}

// A propertyList checks the properties of one packet as it steps through them.
type propertyList struct {
	property // the current one

	in    Type
	after []byte // the rest of the packet
	seen  uint64
	pairs int
}

// properties narrows s to the property list that comes next, until
// [propertyList.next] has returned false. Before version 5 the list is empty.
func (s *scanner) properties(v Version, in Type) propertyList {
	var list []byte
	if v == V5 {
		list = s.take(s.varint())
	}
	after := s.rest
	s.rest = list
	return propertyList{in: in, after: after}
}

// checkProperties steps over a property list, and returns a bit for each identifier in it.
func (s *scanner) checkProperties(v Version, in Type) (seen uint64) {
	list := s.properties(v, in)
	for list.next(s) {
	}
	return list.seen
}

func (l *propertyList) next(s *scanner) bool {
	if !s.more() {
		if s.err == nil {
			s.rest = l.after
		}
		return false
	}
	l.id = s.byte()
	if int(l.id) >= len(propertyRules) || propertyRules[l.id].in&(1<<l.in) == 0 {
		s.fail(MalformedPacket, "property 0x%02X does not belong in it", l.id)
		return false
	}
	rule := propertyRules[l.id]
	l.read(s, rule.layout)
	switch {
	case l.seen&(1<<l.id) != 0 && rule.layout != pairLayout:
		s.fail(ProtocolError, "property 0x%02X comes twice", l.id)
	case rule.nonzero && l.number == 0, rule.layout == flagLayout && l.number > 1:
		s.fail(ProtocolError, "property 0x%02X may not be %d", l.id, l.number)
	case l.pairs > maxUserProperties:
		s.fail(PacketTooLarge, "it has more than %d user properties", maxUserProperties)
	}
	l.seen |= 1 << l.id
	return s.err == nil
}

func (l *propertyList) read(s *scanner, layout layout) {
	switch layout {
	case flagLayout:
		l.number = s.number(1)
	case twoByteLayout:
		l.number = s.number(2)
	case fourByteLayout:
		l.number = s.number(4)
	case varintLayout:
		l.number = uint32(s.varint())
	case textLayout:
		l.text = s.text()
	case binaryLayout:
		l.binary = s.binary()
	case pairLayout:
		l.name, l.text = s.text(), s.text()
		l.pairs++
	}
}
