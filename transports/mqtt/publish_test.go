package mqtt_test

import (
	"strings"
	"testing"

	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// subscribers runs a story for both kinds of session, which the hub serves in different ways.
func subscribers(name string, versions []Version, tell func(b *broker, connect func(...any) *Client)) []story {
	return []story{
		{name + "/clean", versions, func(b *broker) { tell(b, b.client) }},
		{name + "/persistent", versions, func(b *broker) { tell(b, b.device) }},
	}
}

func TestPublish(t *testing.T) {
	var stories []story
	add := func(name string, versions []Version, tell func(*broker, func(...any) *Client)) {
		stories = append(stories, subscribers(name, versions, tell)...)
	}
	add("MQTT-3.8.4-8 the lower QoS applies", both, func(b *broker, connect func(...any) *Client) {
		c := connect()
		for granted := range byte(3) {
			c.Subscribe("a", granted) // MQTT-3.8.4-3
			for published := range byte(3) {
				b.publish("a", published, "x")
				b.equal(c.Acknowledge(c.Receive()).QoS, min(granted, published))
			}
		}
	})
	add("MQTT-4.7.3-4 topics and bodies are not touched", both, func(b *broker, connect func(...any) *Client) {
		c := connect().Subscribe("#", 1)
		for topic, body := range map[string]string{"/": "", "a b.c//>": "\x00\xFF", "\uFEFF温度/*": strings.Repeat("x", 1<<20)} {
			b.publish(topic, 1, body)
			b.equal(c.Acknowledge(c.WantBody(body)).Topic, topic)
		}
	})
	add("MQTT-4.6.0-5 pipelined publishes keep their order", both, func(b *broker, connect func(...any) *Client) {
		c, publisher, bodies := connect().Subscribe("a", 1), b.client(), numbers(3000)
		var packets [][]byte
		for i, body := range bodies {
			packets = append(packets, Message{Topic: "a", Body: body, QoS: 1, ID: uint16(i + 1)}.Packet(b.version))
		}
		publisher.Send(packets...)
		for i := range bodies {
			b.equal(publisher.WantAck(PUBACK, uint16(i+1)), 0)
		}
		c.Take(bodies...)
	})
	add("MQTT-3.3.2-17 properties pass through in order", v5, func(b *broker, connect func(...any) *Client) {
		c := connect().Subscribe("a", 2)
		properties := Properties{PayloadFormat, 1, ContentType, "text/plain", ResponseTopic, "r", CorrelationData, "\x00\xFF",
			UserProperty, "b", "1", UserProperty, "a", "", UserProperty, "b", strings.Repeat("long", 100)}
		for qos := range byte(3) {
			b.client().Publish(Message{Topic: "a", QoS: qos, Properties: properties})
			b.equal(c.Acknowledge(c.Receive()).Properties, properties)
		}
	})
	add("MQTT-3.3.4-9 Receive Maximum holds messages back", v5, func(b *broker, connect func(...any) *Client) {
		c := connect(ReceiveMaximum, uint16(2)).Subscribe("a", 2)
		b.publish("a", 2, numbers(30)...)
		first, second := c.WantBody("0"), c.WantBody("1")
		c.Send(Packet(PUBREC, first.ID))
		c.WantAck(PUBREL, first.ID)
		c.WantQuiet()
		c.Send(Packet(PUBCOMP, first.ID), Packet(PUBREC, second.ID, 0x80)) // MQTT-4.4.0-2
		c.Take(numbers(30)[2:]...)
	})
	add("MQTT-3.1.2-25 what is too large for the client is passed over", v5, func(b *broker, connect func(...any) *Client) {
		c := connect(MaximumPacketSize, uint32(64), ReceiveMaximum, uint16(1)).Subscribe("a", 1)
		for qos, room := range []int{58, 56} {
			fits := strings.Repeat("x", room)
			b.publish("a", byte(qos), fits+"x", fits)
			c.Take(fits)
		}
	})
	add("MQTT-3.3.2-11 aliases are sent up to the client's maximum", v5, func(b *broker, connect func(...any) *Client) {
		c := connect(TopicAliasMaximum, uint16(1)).Subscribe("+", 1)
		for _, want := range []struct {
			published, topic string
			alias            any
		}{{"a", "a", 1}, {"b", "b", nil}, {"a", "", 1}} {
			b.publish(want.published, 1, "x")
			got := c.Receive()
			b.equal([]any{got.Topic, got.Properties.Get(TopicAlias)}, []any{want.topic, want.alias})
		}
	})
	add("a subscriber that does not read loses nothing and holds up nobody", v4, func(b *broker, connect func(...any) *Client) {
		c, bodies := connect().Subscribe("a", 1), numbers(200)
		for i := range bodies {
			bodies[i] += strings.Repeat(".", 64<<10)
		}
		b.publish("a", 1, bodies...)
		c.Take(bodies...)
	})

	tell(t, append(stories, []story{
		{"MQTT-3.3.2-12 a client sets, uses and resets aliases", v5, func(b *broker) {
			c, alias := b.device().Subscribe("+", 0), Properties{TopicAlias, uint16(64)}
			for _, step := range [][2]string{{"a", "a"}, {"", "a"}, {"b", "b"}, {"", "b"}} {
				c.Publish(Message{Topic: step[0], Properties: alias})
				b.equal(c.Receive(), Message{Topic: step[1]})
			}
			c = b.device() // MQTT-3.3.2-7
			c.Publish(Message{Properties: alias})
			c.WantDisconnect(protocolError)
		}},
		{"MQTT-3.3.2-5 a message expires while it waits", v5, func(b *broker) {
			b.device().Subscribe("a", 1).Disconnect()
			publisher := b.client()
			publisher.Publish(Message{Topic: "a", Body: "stale", QoS: 1, Properties: Properties{MessageExpiry, uint32(1)}})
			publisher.Publish(Message{Topic: "a", Body: "fresh", QoS: 1, Properties: Properties{MessageExpiry, uint32(1000)}})
			b.connect(Options{KeepAlive: 1}).WantDisconnect(0x8D) // which takes 1.5 s
			left := b.device().WantBody("fresh").Properties.Get(MessageExpiry).(uint32)
			b.equal(left < 1000 && left > 900, true) // MQTT-3.3.2-6
		}},
		{"PUBACK says when nobody listens", v5, func(b *broker) {
			b.equal(b.client().Try(Message{Topic: "a", QoS: 1}), 0x10)
		}},
		{"MQTT-3.3.1-3 DUP is not passed on", both, func(b *broker) {
			c := b.client().Subscribe("a", 1)
			c.Publish(Message{Topic: "a", QoS: 1, Duplicate: true})
			b.equal(c.Receive().Duplicate, false)
		}},
		{"MQTT-4.4.0-1 what was not acknowledged comes again under its id", both, func(b *broker) {
			c := b.device().Subscribe("a", 1)
			b.publish("a", 1, "0", "1", "2")
			c.Take("0")
			unacknowledged := []Message{c.Receive(), c.Receive()}
			c.Disconnect()
			c = b.device()
			for _, want := range unacknowledged {
				want.Duplicate = true // MQTT-3.3.1-1
				b.equal(c.Receive(), want)
			}
		}},
		{"MQTT-4.3.3-10 a repeated QoS 2 publish is delivered once", both, func(b *broker) {
			watcher, m := b.client().Subscribe("a", 1), Message{Topic: "a", Body: "once", QoS: 2, ID: 7}
			var c *Client
			for range 2 {
				c = b.device()
				c.Send(m.Packet(b.version), m.Packet(b.version))
				c.WantAck(PUBREC, 7)
				c.WantAck(PUBREC, 7)
			}
			c.Send(Packet(PUBREL, m.ID), Packet(PUBREL, m.ID))
			b.equal([]byte{c.WantAck(PUBCOMP, 7), c.WantAck(PUBCOMP, 7)}, []byte{0, pick[byte](b, 0, 0x92)})
			m.Body = "new" // MQTT-4.3.3-12
			c.Send(m.Packet(b.version))
			watcher.Take("once", "new")
		}},
		{"MQTT-4.3.3-6 after PUBREL only PUBREL comes again", both, func(b *broker) {
			c := b.device().Subscribe("a", 2)
			b.publish("a", 2, "once")
			id := c.Receive().ID
			c.Send(Packet(PUBREC, id))
			c.Want(Packet(PUBREL, id))
			c = b.device()
			c.Want(Packet(PUBREL, id))
			c.Send(Packet(PUBCOMP, id))
			c.Disconnect()
			b.publish("a", 2, "next")
			c = b.device()
			c.Take("next")
			c.WantQuiet()
		}},
		{"MQTT-3.10.4-3 a delivery that has begun outlasts its subscription", both, func(b *broker) {
			c := b.device().Subscribe("a", 2)
			b.publish("a", 2, "begun")
			id := c.Receive().ID
			c.Request(UNSUBSCRIBE, nil, "a")
			b.equal(b.device().WantBody("begun").ID, id)
		}},
		{"MQTT-4.3.3-4 a PUBREC from a lost session is released", v5, func(b *broker) {
			c := b.client()
			c.Send(Packet(PUBREC, uint16(9)))
			b.equal(c.WantAck(PUBREL, 9), 0x92)
		}},
		{"the wrong kind of acknowledgement settles nothing", v5, func(b *broker) {
			c := b.device().Subscribe("a", 2)
			b.publish("a", 2, "owed")
			c.Send(Packet(PUBACK, c.Receive().ID))
			c.WantDisconnect(protocolError)
			b.device().Take("owed")
		}},
	}...))
}
