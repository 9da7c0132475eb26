package load

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// The first bytes of MQTT's packets.
const (
	mqttConnect, mqttConnack  = 0x10, 0x20
	mqttPublish, mqttPuback   = 0x30, 0x40
	mqttPubrec, mqttPubrel    = 0x50, 0x62
	mqttPubcomp               = 0x70
	mqttSubscribe, mqttSuback = 0x82, 0x90
)

// mqtt is a way of using MQTT. The target's address chooses among TCP, TLS and WebSocket.
type mqtt struct {
	qos     byte
	v5      bool
	session session // of subscribers
	retain  bool
	shared  bool // subscribers are one group
	suffix  suffix
}

type session int

const (
	clean      session = iota
	persistent         // and deleted when the trial ends
	left               // new, and left on the broker
	resumed            // must be there already, with its subscriptions
)

func (m mqtt) protocol() protocol { return protocol{publish: m.publisher, subscribe: m.subscriber} }

type mqttClient struct {
	*link
	mqtt
	topic []byte
	count int
}

func (m mqtt) publisher(t *trial, id, topic string) (publisher, error) {
	l, err := t.dial(t.MQTT)
	if err != nil {
		return nil, err
	}
	m.session = clean
	c, err := m.handshake(t, l, id)
	if err != nil {
		return nil, err
	}
	c.topic = []byte(topic)
	return c, c.established()
}

func (m mqtt) subscriber(t *trial, id string, filters ...string) (subscriber, error) {
	l, err := t.dial(t.MQTT)
	if err != nil {
		return nil, err
	}
	if m.session == persistent {
		t.afterwards(func() error { return deleteSession(t, id) })
	}
	if m.shared {
		filters = []string{"$share/" + t.name + "/" + filters[0]}
	}
	c, err := m.handshake(t, l, id)
	if err == nil && m.session != resumed {
		err = c.subscribe(filters)
	}
	if err != nil {
		return nil, err
	}
	return c, c.established()
}

func deleteSession(t *trial, id string) error {
	l, err := t.connect(t.MQTT)
	if err != nil {
		return err
	}
	_, err = mqtt{session: clean}.handshake(t, l, id)
	return errors.Join(err, l.Close())
}

func (m mqtt) handshake(t *trial, l *link, id string) (*mqttClient, error) {
	c := &mqttClient{link: l, mqtt: m}
	if strings.HasPrefix(t.MQTT, "ws") {
		ws, err := upgrade(t, l, t.MQTT, "Sec-WebSocket-Protocol: mqtt\r\n")
		if err != nil {
			return nil, err
		}
		c.link = l.over(ws, ws)
	}
	version, flags, properties, payload := byte(4), byte(0), []byte(nil), appendString(nil, id)
	if m.v5 {
		version, properties = 5, []byte{5, 0x11, 0, 0, 0x0e, 0x10} // the session expires after an hour
	}
	if m.session == clean {
		flags, properties = 0x02, m.noProperties(nil)
	}
	if t.Token != "" {
		flags, payload = flags|0xc0, appendString(appendString(payload, "bench"), t.Token)
	}
	header := append(appendString(nil, "MQTT"), version, flags, 0x0e, 0x10) // keep alive for an hour
	answer, err := c.exchange(mqttConnect, append(append(header, properties...), payload...), mqttConnack)
	switch {
	case err != nil:
		return nil, fmt.Errorf("MQTT connect: %w", err)
	case answer[1] != 0:
		return nil, fmt.Errorf("MQTT connect was refused with code %#x", answer[1])
	case m.session == resumed && answer[0] == 0:
		return nil, fmt.Errorf("the session of %s was lost", id)
	}
	return c, nil
}

func (c *mqttClient) subscribe(filters []string) error {
	request := c.noProperties([]byte{0, 1})
	for _, filter := range filters {
		request = append(appendString(request, filter), c.qos)
	}
	answer, err := c.exchange(mqttSubscribe, request, mqttSuback)
	if err != nil {
		return fmt.Errorf("MQTT subscribe: %w", err)
	}
	for _, granted := range answer[max(0, len(answer)-len(filters)):] {
		if granted != c.qos {
			return fmt.Errorf("a subscription at QoS %d was answered with %#x", c.qos, granted)
		}
	}
	return nil
}

func (c *mqttClient) exchange(kind byte, request []byte, want byte) ([]byte, error) {
	c.out = append(binary.AppendUvarint(append(c.out, kind), uint64(len(request))), request...)
	if err := c.flush(); err != nil {
		return nil, err
	}
	kind, answer, err := c.packet()
	if err == nil && kind != want {
		err = unexpectedPacket(kind, answer)
	}
	return answer, err
}

// packet reads a packet. All that a client here expects have at least two bytes after their length.
func (c *mqttClient) packet() (kind byte, rest []byte, err error) {
	for header := 2; header <= 5; header++ {
		if err := c.need(header); err != nil {
			return 0, nil, err
		}
		if c.in[header-1] < 0x80 {
			length, _ := binary.Uvarint(c.in[1:header])
			whole, err := c.take(header + int(length))
			if err != nil {
				return 0, nil, err
			}
			if length < 2 {
				return 0, nil, unexpectedPacket(whole[0], whole[header:])
			}
			return whole[0], whole[header:], nil
		}
	}
	return 0, nil, errors.New("an MQTT packet has a malformed length")
}

func (c *mqttClient) add(body []byte) {
	topic, kind := c.topic, mqttPublish|c.qos<<1
	if c.suffix != nil {
		topic = c.suffix(topic, c.count)
		c.topic = topic[:len(c.topic)] // keeps the room for next time
	}
	if c.retain {
		kind |= 1
	}
	between := make([]byte, 0, 3)
	if c.qos > 0 {
		between = binary.BigEndian.AppendUint16(between, uint16(1+c.count%0xffff))
	}
	between = c.noProperties(between)
	c.count++
	c.out = binary.AppendUvarint(append(c.out, kind), uint64(2+len(topic)+len(between)+len(body)))
	c.out = append(append(appendString(c.out, topic), between...), body...)
}

func (c *mqttClient) confirmed() (int, error) {
	return c.gather(func() (int, error) {
		kind, rest, err := c.packet()
		switch {
		case err != nil:
			return 0, err
		case len(rest) > 2 && rest[2] >= 0x80:
			return 0, fmt.Errorf("a publish was refused with code %#x", rest[2])
		case kind == mqttPuback, kind == mqttPubcomp:
			return 1, nil
		case kind == mqttPubrec:
			c.reply(mqttPubrel, rest)
			return 0, nil
		}
		return 0, unexpectedPacket(kind, rest)
	})
}

func (c *mqttClient) next(see func([]byte) error) error {
	kind, rest, err := c.packet()
	switch {
	case err != nil:
		return err
	case kind == mqttPubrel:
		c.reply(mqttPubcomp, rest)
		return nil
	case kind&0xf0 != mqttPublish:
		return unexpectedPacket(kind, rest)
	}
	rest = rest[2+int(binary.BigEndian.Uint16(rest)):]
	if qos := kind >> 1 & 3; qos > 0 {
		c.reply(mqttPuback+(qos-1)<<4, rest) // or PUBREC
		rest = rest[2:]
	}
	if c.v5 {
		length, n := binary.Uvarint(rest)
		rest = rest[n+int(length):]
	}
	return see(rest)
}

func (c *mqttClient) reply(kind byte, id []byte) {
	c.replies = append(c.replies, kind, 2, id[0], id[1])
}

func (m mqtt) noProperties(dst []byte) []byte {
	if m.v5 {
		return append(dst, 0)
	}
	return dst
}

func appendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(s))), s...)
}

func unexpectedPacket(kind byte, rest []byte) error {
	return fmt.Errorf("unexpected MQTT packet %#x %.60q", kind, rest)
}
