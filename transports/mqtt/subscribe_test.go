package mqtt_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

const (
	noLocal           = 0x04
	retainAsPublished = 0x08
	retainedIfNew     = 0x10
	retainedNever     = 0x20
)

func (b *broker) retain(topic, body string) {
	b.Helper()
	b.client().Publish(Message{Topic: topic, Body: body, QoS: 1, Retain: true})
}

// wantNoMore shows by one more message on topic that c had nothing else coming.
func (b *broker) wantNoMore(c *Client, topic string) {
	b.Helper()
	b.publish(topic, 1, "last")
	c.Take("last")
}

func TestSubscribe(t *testing.T) {
	tell(t, slices.Concat(
		subscribers("MQTT-3.9.3-1 each filter has its own answer", both, func(b *broker, connect func(...any) *Client) {
			got := connect().Request(SUBSCRIBE, nil, "a", 2, "denied/a", 1, "b", 0, "$queue/none", 1)
			b.equal(got, pick(b, []byte{2, 0x80, 0, 0x80}, []byte{2, 0x87, 0, 0x8F}))
		}),
		subscribers("MQTT-4.7.1-2 a filter that is not one is refused", v5, func(b *broker, connect func(...any) *Client) {
			got := connect().Request(SUBSCRIBE, nil, "a+", 0, "", 0, "$share//a", 0, "$share/g", 0, "$share/+/a", 0) // MQTT-4.8.2-1, -2
			b.equal(got, []byte{0x8F, 0x8F, 0x8F, 0x8F, 0x8F})
		}),
		subscribers("MQTT-3.3.4-2 overlapping filters give one copy", v5, func(b *broker, connect func(...any) *Client) {
			c := connect()
			c.Request(SUBSCRIBE, Properties{SubscriptionID, 5}, "a/#", 0)
			c.Request(SUBSCRIBE, Properties{SubscriptionID, []byte{0xFF, 0xFF, 0xFF, 0x7F}}, "a/+", 2)
			b.publish("a/b", 2, "one")
			m := c.Acknowledge(c.WantBody("one"))
			b.equal([]any{m.QoS, len(m.Properties), m.Properties[1].(int) + m.Properties[3].(int)}, []any{2, 4, 5 + 1<<28 - 1}) // MQTT-3.3.4-4
			b.wantNoMore(c, "a")
		}),
		subscribers("MQTT-3.8.3-3 No Local", v5, func(b *broker, connect func(...any) *Client) {
			c := connect().Subscribe("a", 1|noLocal)
			c.Publish(Message{Topic: "a", Body: "own"})
			c.Publish(Message{Topic: "a", Body: "own", QoS: 1})
			b.wantNoMore(c, "a")
		}),
		subscribers("MQTT-4.7.2-1 wildcards match no $ topic", both, func(b *broker, connect func(...any) *Client) {
			c := connect().Subscribe("#", 1).Subscribe("+/a", 1)
			b.publish("$own/a", 1, "hidden")
			b.wantNoMore(c, "a")
		}),
		subscribers("MQTT-3.10.4-1 unsubscribing takes the exact filter", both, func(b *broker, connect func(...any) *Client) {
			c := connect().Subscribe("a", 1).Subscribe("b", 1)
			b.equal(c.Request(UNSUBSCRIBE, nil, "a", "+"), pick(b, nil, []byte{0, 0x11})) // MQTT-3.10.4-5
			b.publish("a", 1, "unwanted")
			b.wantNoMore(c, "b")
		}),
		[]story{
			{"MQTT-3.1.2-29 no reason string unless it is wanted", v5, func(b *broker) {
				c := b.client(RequestProblemInfo, 0)
				c.Send(Packet(SUBSCRIBE, uint16(1), 0, "denied/a", 0))
				c.Want(Packet(SUBACK, uint16(1), 0, 0x87))
			}},
			{"MQTT-3.9.2-1 nor if it would not fit", v5, func(b *broker) {
				c := b.connect(Options{ID: "id", Properties: Properties{MaximumPacketSize, uint32(20)}})
				c.Send(Packet(SUBSCRIBE, uint16(1), 0, "denied/a", 0))
				c.Want(Packet(SUBACK, uint16(1), 0, 0x87))
			}},
			{"$SYS reports at once, and stores nothing", v4, func(b *broker) {
				c := b.client().Subscribe("$SYS/broker/version", 1)
				b.equal(c.Receive(), Message{Topic: "$SYS/broker/version", Body: "hubbub test"})
			}},
		},
	))
}

func TestRetained(t *testing.T) {
	tell(t, slices.Concat(
		subscribers("MQTT-3.3.1-5 the newest value is kept", both, func(b *broker, connect func(...any) *Client) {
			b.retain("a", "old")
			b.retain("a", "new")
			b.publish("a", 1, "not retained") // MQTT-3.3.1-8
			c := connect()
			for granted := range byte(3) { // MQTT-3.8.4-4
				m := c.Acknowledge(c.Subscribe("a", granted).WantBody("new"))
				b.equal([]any{m.Retain, m.QoS}, []any{true, min(granted, 1)})
			}
		}),
		subscribers("MQTT-3.3.1-6 an empty body clears it", both, func(b *broker, connect func(...any) *Client) {
			c := connect().Subscribe("a", 1)
			b.retain("a", "value")
			b.retain("a", "")
			c.Take("value", "")
			b.wantNoMore(c.Subscribe("a", 1), "a") // MQTT-3.3.1-7
		}),
		subscribers("MQTT-3.3.1-10 retain handling", v5, func(b *broker, connect func(...any) *Client) {
			b.retain("a", "value")
			c := connect().Subscribe("a", 1|retainedIfNew)
			c.Take("value")
			b.wantNoMore(c.Subscribe("a", 1|retainedIfNew).Subscribe("+", 1|retainedNever), "a") // MQTT-3.3.1-11
		}),
		subscribers("MQTT-3.3.1-13 retain as published", v5, func(b *broker, connect func(...any) *Client) {
			c := connect().Subscribe("kept", retainAsPublished).Subscribe("cleared", 0)
			for _, topic := range []string{"kept", "cleared"} { // MQTT-3.3.1-12
				b.retain(topic, "value")
				b.equal(c.Receive().Retain, topic == "kept")
			}
		}),
		subscribers("a slow subscriber gets every value, and no old one after a newer", v5, func(b *broker, connect func(...any) *Client) {
			const count = 1500
			publisher := b.client()
			for _, name := range numbers(count) {
				publisher.Send(Message{Topic: "a/" + name, Body: "old", QoS: 1, ID: 1, Retain: true}.Packet(5))
			}
			publisher.Send(Message{Topic: "a", QoS: 1, ID: 2}.Packet(5))
			for range count {
				publisher.WantAck(PUBACK, 1)
			}
			c := connect(ReceiveMaximum, uint16(5)).Subscribe("a/+", 1)
			b.retain("a/999", "new")
			values := map[string]string{}
			for len(values) < count || values["a/999"] != "new" {
				m := c.Acknowledge(c.Receive())
				if values[m.Topic] == "new" && m.Body != "new" {
					b.Fatal("an old value came after a newer one")
				}
				values[m.Topic] = m.Body
			}
		}),
	))
}

func TestSharedSubscriptions(t *testing.T) {
	tell(t, []story{
		{"each message goes to one member of each group", v5, func(b *broker) {
			one := b.client(ReceiveMaximum, uint16(1)).Subscribe("$share/g/a", 1)
			two := b.client(ReceiveMaximum, uint16(1)).Subscribe("$share/g/a", 1)
			other := b.client().Subscribe("$share/h/a", 1)
			b.publish("a", 1, "0", "1")
			got := []string{one.Receive().Body, two.Receive().Body}
			slices.Sort(got)
			b.equal(strings.Join(got, ""), "01")
			other.Take("0", "1")
		}},
		{"what a member leaves unacknowledged goes to another", both, func(b *broker) {
			leaver := b.client().Subscribe("$share/g/a", 1)
			b.publish("a", 1, "job")
			leaver.WantBody("job")
			stayer := b.client().Subscribe("$share/g/a", 1)
			leaver.Drop()
			stayer.Take("job")
		}},
		{"a late PUBACK from an earlier connection does not name another message", both, func(b *broker) {
			b.device().Subscribe("$share/g/a", 1).Disconnect()
			b.publish("a", 1, "job")
			ids := map[uint16]bool{}
			for range 4 { // since two may agree by chance
				ids[b.device().WantBody("job").ID] = true
			}
			b.equal(len(ids) > 1, true)
		}},
		{"MQTT-4.8.2-6 what a member refuses goes to no other", v5, func(b *broker) {
			b.device().Subscribe("$share/g/a", 1).Disconnect()
			refuser := b.client().Subscribe("$share/g/a", 1)
			b.publish("a", 1, "refused")
			refuser.Send(Packet(PUBACK, refuser.WantBody("refused").ID, 0x80))
			refuser.Disconnect()
			b.publish("a", 1, "next")
			b.device().Take("next")
		}},
		{"the backlog belongs to the group", both, func(b *broker) {
			b.device().Subscribe("$share/g/a", 1).Disconnect()
			b.publish("a", 1, "0", "1")
			b.client().Subscribe("$share/g/a", 1).Take("0", "1")
		}},
		{"MQTT-4.8.2-3 no more than the granted QoS, and no retained values", both, func(b *broker) {
			b.retain("a", "value")
			c := b.client().Subscribe("$share/g/a", 0)
			b.publish("a", 2, "job")
			b.equal(c.WantBody("job").QoS, 0)
			b.publish("a", 0, "volatile")
			c.Take("volatile")
		}},
	})
}
