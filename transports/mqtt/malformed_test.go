package mqtt_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

const (
	malformed     = 0x81
	protocolError = 0x82
)

type violation struct {
	name    string
	version Version
	packet  []byte
	reason  byte // on version 5; before it, the CONNACK code if there is one
}

func publish5(p ...any) []byte { return Message{Topic: "a", Properties: p}.Packet(5) }
func connect5(p ...any) []byte { return Options{Version: 5, Properties: p}.Packet() }

func connectFlags(v Version, flags byte, payload ...any) []byte {
	if v == 5 {
		payload = append([]any{Properties{}}, payload...)
	}
	return Packet(CONNECT, "MQTT", byte(v), flags, uint16(0), Fields(payload...))
}

func TestBadConnectIsRefused(t *testing.T) {
	var stories []story
	for _, v := range []violation{
		{"MQTT-3.1.0-1 the first packet is CONNECT", 4, Packet(PINGREQ), 0},
		{"MQTT-3.1.0-1 and is known by its first byte", 4, []byte("GET / HTTP/1.1\r\n\r\n"), 0},
		{"MQTT-3.1.2-1 the protocol's name", 4, Packet(CONNECT, "hj", 4, 2, uint16(0), "id"), 0},
		{"MQTT-3.1.2-2 the protocol's level", 4, Packet(CONNECT, "MQTT", 6, 2, uint16(0), "id"), 1},
		{"MQTT-2.1.3-1 fixed flags", 4, Packet(CONNECT|1, "MQTT", 4, 2, uint16(0), "id"), 0},
		{"MQTT-3.1.2-3 the reserved flag", 4, connectFlags(4, 0x03, "id"), 0},
		{"MQTT-3.1.2-3 the reserved flag", 5, connectFlags(5, 0x03, "id"), malformed},
		{"MQTT-3.1.2-9 a will flag without a will", 5, connectFlags(5, 0x06, "id"), malformed},
		{"MQTT-3.1.2-11 will QoS without a will", 5, connectFlags(5, 0x0A, "id"), malformed},
		{"MQTT-3.1.2-12 will QoS 3", 5, connectFlags(5, 0x1E, "id", 0, "t", "b"), malformed},
		{"MQTT-3.1.2-13 will retain without a will", 5, connectFlags(5, 0x22, "id"), malformed},
		{"MQTT-3.1.2-16 a user name without its flag", 5, connectFlags(5, 0x02, "id", "user"), malformed},
		{"MQTT-3.1.2-17 a user name flag without one", 5, connectFlags(5, 0x82, "id"), malformed},
		{"MQTT-3.1.2-19 a password flag without one", 5, connectFlags(5, 0x42, "id"), malformed},
		{"3.1.1 MQTT-3.1.2-22 a password without a user name", 4, connectFlags(4, 0x42, "id", "secret"), 0},
		{"MQTT-3.1.3-4 the client id is UTF-8", 5, connectFlags(5, 0x02, "\xC0\x80"), malformed},
		{"MQTT-3.1.3-12 the user name is UTF-8", 5, connectFlags(5, 0x82, "id", "\xFF"), malformed},
		{"3.1.1 MQTT-3.1.3-8 a persistent session needs an id", 4, connectFlags(4, 0x00, ""), 2},
		{"MQTT-3.1.3-8 a client id over 1 KiB", 5, Options{Version: 5, ID: strings.Repeat("x", 1025)}.Packet(), 0x85},
		{"MQTT-3.1.3-8 a client id over 1 KiB", 4, Options{Version: 4, ID: strings.Repeat("x", 1025)}.Packet(), 2},
		{"3.1 needs an id", 3, Options{Version: 3}.Packet(), 2},
		{"MQTT-4.7.0-1 a wildcard in the will's topic", 5, Options{Version: 5, Will: &Message{Topic: "a/#"}}.Packet(), 0x90},
		{"MQTT-4.7.3-1 an empty will topic", 5, Options{Version: 5, Will: &Message{}}.Packet(), 0x90},
		{"a forbidden will", 5, Options{Version: 5, Will: &Message{Topic: "denied/a"}}.Packet(), 0x87},
		{"MQTT-4.12.0-1 an unknown authentication method", 5, connect5(AuthMethod, "SCRAM-SHA-1"), 0x8C},
		{"authentication data without a method", 5, connect5(AuthData, "x"), protocolError},
		{"Receive Maximum 0", 5, connect5(ReceiveMaximum, uint16(0)), protocolError},
		{"Maximum Packet Size 0", 5, connect5(MaximumPacketSize, uint32(0)), protocolError},
		{"Request Problem Information 2", 5, connect5(RequestProblemInfo, 2), protocolError},
		{"a repeated property", 5, connect5(SessionExpiry, uint32(1), SessionExpiry, uint32(1)), protocolError},
		{"a property of another packet", 5, connect5(TopicAlias, uint16(1)), malformed},
		{"an unknown field to deliver", 5, connect5(UserProperty, "hubbub-properties", "id,colour"), 0x83},
		{"too long for a stranger", 4, []byte{CONNECT, 0x80, 0x80, 0x10}, 0},
	} {
		stories = append(stories, story{v.name, []Version{v.version}, func(b *broker) {
			c := b.dial()
			if c.Send(v.packet, Message{Topic: "a", Retain: true, Body: "unread"}.Packet(v.version)); v.reason != 0 {
				b.equal(c.Connack(), v.reason)
			}
			c.WantClosed()
			b.wantLogged("closed an MQTT connection")
			b.version = 5                                   // 3.1 has no clients without an id
			b.wantNoMore(b.client().Subscribe("a", 1), "a") // MQTT-3.1.4-6
		}})
	}
	// The deadline must not be what closes them.
	tell(t, stories, func(s *setup) { s.HandshakeTimeout = time.Hour })
}

func TestBadPacketClosesOnlyItsConnection(t *testing.T) {
	id := uint16(1)
	var stories []story
	for _, v := range []violation{
		{"MQTT-1.5.4-1 a surrogate in a string", 5, Message{Topic: "\xED\xA0\x80"}.Packet(5), malformed},
		{"MQTT-1.5.4-2 U+0000 in a string", 4, Message{Topic: "a\x00"}.Packet(4), 0},
		{"MQTT-1.5.5-1 a padded integer", 5, Packet(PUBLISH, "a", 0x80, 0x00), malformed},
		{"MQTT-1.5.7-1 a user property is UTF-8", 5, publish5(UserProperty, "k", "\xFF"), malformed},
		{"a remaining length of five bytes", 5, []byte{PUBLISH, 0x80, 0x80, 0x80, 0x80, 1}, malformed},
		{"MQTT-3.2.2-15 over our Maximum Packet Size", 5, []byte{PUBLISH, 0xFF, 0xFF, 0xFF, 0x7F}, 0x95},
		{"packet type 0", 5, Packet(0), malformed},
		{"MQTT-2.1.3-1 flags on PINGREQ", 5, Packet(PINGREQ | 2), malformed},
		{"a body in PINGREQ", 4, Packet(PINGREQ, 0), 0},
		{"MQTT-2.2.1-3 packet id 0 in PUBLISH", 5, Message{Topic: "a", QoS: 1}.Packet(5), protocolError},
		{"MQTT-2.2.1-3 packet id 0 in SUBSCRIBE", 4, Packet(SUBSCRIBE, uint16(0), "a", 0), 0},
		{"MQTT-2.2.2-1 no property length", 5, Packet(PUBLISH, "a"), malformed},
		{"a property that overruns its list", 5, Packet(PUBLISH, "a", 2, ContentType, "text"), malformed},
		{"an unknown property", 5, publish5(0x7F, 0), malformed},
		{"MQTT-3.1.0-2 a second CONNECT", 5, connect5(), protocolError},
		{"MQTT-3.3.1-2 DUP at QoS 0", 5, Message{Topic: "a", Duplicate: true}.Packet(5), malformed},
		{"MQTT-3.3.1-4 QoS 3", 5, Message{Topic: "a", QoS: 3, ID: 1}.Packet(5), malformed},
		{"MQTT-3.3.2-2 a wildcard in a topic", 5, Message{Topic: "a/+"}.Packet(5), 0x90},
		{"MQTT-3.3.2-2 a wildcard in a topic", 4, Message{Topic: "a/#", QoS: 1, ID: 1}.Packet(4), 0},
		{"MQTT-4.7.3-1 an empty topic", 5, Message{}.Packet(5), protocolError},
		{"MQTT-3.3.2-8 topic alias 0", 5, publish5(TopicAlias, uint16(0)), 0x94},
		{"MQTT-3.3.2-9 a topic alias over the maximum", 5, publish5(TopicAlias, uint16(65)), 0x94},
		{"a topic alias that was never set", 5, Message{Properties: Properties{TopicAlias, id}}.Packet(5), protocolError},
		{"MQTT-3.3.2-14 a wildcard in a response topic", 5, publish5(ResponseTopic, "#"), protocolError},
		{"MQTT-3.3.4-6 a subscription id from a client", 5, publish5(SubscriptionID, 1), protocolError},
		{"payload format 2", 5, publish5(PayloadFormat, 2), protocolError},
		{"MQTT-3.4.2-1 a reason that PUBACK lacks", 5, Packet(PUBACK, id, 0x92), protocolError},
		{"a reason in a 3.1.1 PUBACK", 4, Packet(PUBACK, id, 0), 0},
		{"MQTT-3.6.1-1 flags on PUBREL", 5, Packet(0x60, id), malformed},
		{"MQTT-3.8.1-1 flags on SUBSCRIBE", 5, Packet(0x80, id, 0, "a", 0), malformed},
		{"MQTT-3.8.3-2 SUBSCRIBE without a filter", 5, Packet(SUBSCRIBE, id, 0), protocolError},
		{"SUBSCRIBE cut off before its options", 5, Packet(SUBSCRIBE, id, 0, "a"), malformed},
		{"MQTT-3.8.3-4 No Local on a shared subscription", 5, Packet(SUBSCRIBE, id, 0, "$share/g/a", 4), protocolError},
		{"MQTT-3.8.3-5 reserved options", 5, Packet(SUBSCRIBE, id, 0, "a", 0x40), malformed},
		{"3.1.1 MQTT-3-8.3-4 reserved options", 4, Packet(SUBSCRIBE, id, "a", 4), 0},
		{"retain handling 3", 5, Packet(SUBSCRIBE, id, 0, "a", 0x30), protocolError},
		{"subscription id 0", 5, Packet(SUBSCRIBE, id, Properties{SubscriptionID, 0}, "a", 0), protocolError},
		{"MQTT-4.7.1-1 # is last", 4, Packet(SUBSCRIBE, id, "a/#/b", 0), 0},
		{"MQTT-3.10.1-1 flags on UNSUBSCRIBE", 5, Packet(0xA0, id, 0, "a"), malformed},
		{"MQTT-3.10.3-2 UNSUBSCRIBE without a filter", 5, Packet(UNSUBSCRIBE, id, 0), protocolError},
		{"MQTT-3.14.1-1 flags on DISCONNECT", 5, Packet(DISCONNECT | 1), malformed},
		{"a session expiry first set in DISCONNECT", 5, Packet(DISCONNECT, 0, Properties{SessionExpiry, uint32(9)}), protocolError},
		{"MQTT-4.12.0-7 AUTH without a method", 5, Packet(AUTH), protocolError},
		{"a server's packet", 5, Packet(SUBACK, id, 0, 0), protocolError},
	} {
		stories = append(stories, story{v.name, []Version{v.version}, func(b *broker) {
			watcher := b.client().Subscribe("#", 0)
			c := b.connect(Options{ID: "culprit", Will: &Message{Topic: "will", Body: "gone"}})
			c.Send(v.packet, Message{Topic: "a", Body: "too late"}.Packet(v.version))
			c.WantDisconnect(v.reason)
			watcher.Take("gone")
			b.wantLogged("client=culprit")
		}})
	}
	tell(t, stories)
}

func TestLogLinesAreLimitedAndStayOnTheirLine(t *testing.T) {
	b := start(t, 5)
	const culprits = 200
	for range culprits {
		c := b.connect(Options{ID: "two\nlines"})
		c.Send(Packet(0))
		c.WantDisconnect(malformed)
	}
	b.server.Close()
	log := b.log.String()
	if lines := strings.Count(log, "\n"); lines == 0 || lines >= culprits || lines != strings.Count(log, `client="two\nlines"`) {
		t.Fatalf("%d culprits left %d lines", culprits, lines)
	}
}
