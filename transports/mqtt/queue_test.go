package mqtt_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func (b *broker) wantParked(bodies ...string) {
	b.Helper()
	b.eventually("they are parked", func() bool { return len(b.peek("hub:invalid")) >= len(bodies) })
	var got []string
	for _, d := range b.peek("hub:invalid") {
		got = append(got, string(d.Body))
	}
	b.equal(got, bodies)
}

func TestQueues(t *testing.T) {
	tell(t, []story{
		{"PUBACK is the ack", both, func(b *broker) {
			b.queue("jobs", hub.QueueSettings{})
			b.publish("$queue/jobs", 1, "done", "abandoned")
			worker := b.client().Subscribe("$queue/jobs", 1)
			worker.Take("done")
			worker.WantBody("abandoned")
			worker.Disconnect()
			b.client().Subscribe("$queue/jobs", 1).Take("abandoned")
			b.eventually("the queue is empty", func() bool { return len(b.peek("jobs")) == 0 })
		}},
		{"user properties set the id, key and delay", v5, func(b *broker) {
			b.queue("jobs", hub.QueueSettings{})
			c, began := b.client().Subscribe("$queue/jobs", 1), time.Now()
			properties := Properties{UserProperty, "hubbub-id", "order-1", UserProperty, "hubbub-key", "ada"}
			for range 2 {
				c.Publish(Message{Topic: "$queue/jobs", Body: "once", QoS: 1, Properties: properties})
			}
			stored := b.peek("jobs")
			b.equal([]any{len(stored), stored[0].ID, stored[0].Key}, []any{1, "order-1", "ada"})
			b.equal(c.Acknowledge(c.Receive()).Properties, properties)

			c.Publish(Message{Topic: "$queue/jobs", Body: "later", QoS: 1, Properties: Properties{UserProperty, "hubbub-delay", "1s"}})
			c.Take("later")
			b.equal(time.Since(began) >= time.Second, true)
		}},
		{"a subscriber asks for the hub's fields, which no publisher can forge", v5, func(b *broker) {
			b.queue("jobs", hub.QueueSettings{})
			b.client().Publish(Message{Topic: "$queue/jobs", QoS: 1, Properties: Properties{UserProperty, "hubbub-key", "ada", UserProperty, "hubbub-sender", "root"}})
			stored := b.peek("jobs")[0]
			c := b.client(UserProperty, "hubbub-properties", "id, key,cursor,attempt,sender").Subscribe("$queue/jobs", 1)
			b.equal(c.Receive().Properties, Properties{UserProperty, "hubbub-id", stored.MessageID(), UserProperty, "hubbub-key", "ada",
				UserProperty, "hubbub-cursor", stored.Cursor.String(), UserProperty, "hubbub-attempt", "1"})
		}},
	})
}

func TestRefusedPublishes(t *testing.T) {
	deep := strings.Repeat("a/", 100)
	governed := func(b *broker) {
		b.must(b.admin.PutChannel(b.Context(), hub.Channel{Name: "numbers", Topic: "numbers", Schema: []byte(`{"type":"number"}`)}))
		b.queue("small", hub.QueueSettings{MaxMessages: 1})
		b.publish("$queue/small", 1, "fills it")
	}
	tell(t, []story{
		{"version 5 is told why, in order, and stays connected", v5, func(b *broker) {
			governed(b)
			c := b.client().Subscribe("fine", 0)
			cases := []struct {
				Message
				reason byte
			}{
				{Message{Topic: "fine"}, 0},
				{Message{Topic: "fine", Properties: Properties{UserProperty, "hubbub-delay", "soon"}}, 0x83},
				{Message{Topic: "$queue/none"}, 0x90},
				{Message{Topic: "denied/a"}, 0x87},
				{Message{Topic: deep}, 0x90},
				{Message{Topic: "$queue/small"}, 0x97},
				{Message{Topic: "numbers", Body: "text"}, 0x99},
				{Message{Topic: "fine", Body: strings.Repeat("x", 1<<20+1)}, 0x97},
			}
			for qos, answer := range map[byte]byte{1: PUBACK, 2: PUBREC} {
				for i, each := range cases {
					each.QoS, each.ID = qos, uint16(i+1)
					c.Send(each.Packet(5))
				}
				for i, each := range cases {
					b.equal(c.WantAck(answer, uint16(i+1)), each.reason)
				}
			}
		}},
		{"MQTT-4.3.3-9 a refused QoS 2 id is free again", v5, func(b *broker) {
			c := b.device().Subscribe("a", 0)
			c.Send(Message{Topic: "$queue/none", QoS: 2, ID: 1}.Packet(5))
			c.WantAck(PUBREC, 1)
			c.Send(Message{Topic: "a", Body: "new", QoS: 2, ID: 1}.Packet(5))
			c.Take("new")
		}},
		{"3.1.1 is acknowledged, and what can never pass is parked", v4, func(b *broker) {
			governed(b)
			c := b.device()
			c.Publish(Message{Topic: "$queue/none", Body: "unroutable", QoS: 1})
			c.Publish(Message{Topic: "$queue/none", Body: "exactly", QoS: 2})
			c.Publish(Message{Topic: deep, Body: "deep", QoS: 1})
			c.Publish(Message{Topic: "numbers", Body: "invalid", QoS: 1})
			b.wantParked("unroutable", "exactly", "deep", "invalid")
		}},
		{"so is QoS 0", both, func(b *broker) {
			c := b.client()
			c.Publish(Message{Topic: "$queue/none", Body: "unroutable"})
			b.wantParked("unroutable")
			c.WantQuiet()
		}},
		{"a queue deleted under a 3.1.1 publisher loses no message", v4, func(b *broker) {
			b.queue("jobs", hub.QueueSettings{})
			c, m := b.device(), Message{Topic: "$queue/jobs", Body: "job", QoS: 1, ID: 1}
			c.Publish(m)
			b.must(b.admin.DeleteQueue(b.Context(), "jobs"))
			c.Send(m.Packet(4))
			c.WantClosed()
			b.device().Publish(m)
			b.wantParked("job")
		}},
		{"3.1.1 MQTT-3.3.5-2 what might pass later is not acknowledged", v4, func(b *broker) {
			governed(b)
			for _, topic := range []string{"$queue/small", "denied/a"} {
				c := b.client()
				c.Send(Message{Topic: topic, QoS: 1, ID: 1}.Packet(4))
				c.WantClosed()
			}
			b.wantParked()
		}},
		{"a forbidden QoS 0 message disconnects", both, func(b *broker) {
			c := b.client()
			c.Publish(Message{Topic: "denied/a"})
			c.WantDisconnect(0x87)
		}},
	})
}
