package mqtt_test

import (
	"crypto/tls"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func TestConnect(t *testing.T) {
	tell(t, []story{
		{"MQTT-3.1.2-4 a clean start discards the session", both, func(b *broker) {
			b.device().Subscribe("a", 1).Disconnect()
			b.publish("a", 1, "owed")
			c := b.connect(Options{ID: "device"})
			b.equal(c.SessionPresent, false) // MQTT-3.2.2-2
			b.publish("a", 1, "unwanted")
			c.Subscribe("b", 1)
			b.publish("b", 1, "first")
			c.Take("first")
		}},
		{"MQTT-3.1.2-5 a session resumes", both, func(b *broker) {
			c := b.device().Subscribe("a", 1)
			b.equal(c.SessionPresent, false)
			c.Disconnect()
			b.publish("a", 1, "owed")
			c = b.device()
			b.equal(c.SessionPresent, true) // MQTT-3.2.2-3
			c.Take("owed")
		}},
		{"MQTT-3.1.2-23 a session lasts until its expiry", v5, func(b *broker) {
			b.connect(Options{ID: "device", Properties: Properties{SessionExpiry, uint32(1)}}).Disconnect()
			b.eventually("it expires", func() bool { return len(b.sessions()) == 0 })
			b.equal(b.device().SessionPresent, false)
		}},
		{"DISCONNECT can end the session", v5, func(b *broker) {
			b.device().Disconnect(0, Properties{SessionExpiry, uint32(0)})
			b.equal(b.device().SessionPresent, false)
		}},
		{"a resumed session can be given no expiry", v5, func(b *broker) {
			b.device().Subscribe("a", 1).Disconnect()
			b.publish("a", 1, "owed")
			c := b.connect(Options{ID: "device", Resume: true})
			c.Take("owed")
			c.Disconnect()
			b.equal(b.device().SessionPresent, false)
		}},
		{"MQTT-3.1.3-6 an empty client id is assigned one", v5, func(b *broker) {
			c := b.connect(Options{Persistent: true})
			id := c.Properties.Get(AssignedClientID).(string) // MQTT-3.2.2-16
			if id == b.client().Properties.Get(AssignedClientID) {
				b.Fatal("two clients were given one id")
			}
			c.Disconnect()
			b.equal(b.connect(Options{ID: id, Persistent: true}).SessionPresent, true)
		}},
		{"MQTT-3.1.4-3 a new connection takes the session over", both, func(b *broker) {
			old := b.device().Subscribe("a", 1)
			current := b.device()
			old.WantDisconnect(0x8E)
			b.publish("a", 1, "news")
			current.Take("news")
		}},
		{"packets may follow CONNECT at once", v4, func(b *broker) {
			c := b.dial()
			c.Send(Options{Version: 4}.Packet(), Packet(SUBSCRIBE, uint16(1), "a", 0), Message{Topic: "a", Body: "echo"}.Packet(4))
			c.Want(Packet(CONNACK, 0, 0))
			c.Want(Packet(SUBACK, uint16(1), 0))
			c.Take("echo")
		}},
		{"the largest will fits", both, func(b *broker) {
			watcher, will := b.client().Subscribe("will", 0), &Message{Topic: "will", Body: strings.Repeat("x", 65535)}
			b.connect(Options{Will: will}).Drop()
			watcher.Take(will.Body)
		}},
		{"TLS on the plain port is named in the log", v4, func(b *broker) {
			if _, err := tls.Dial("tcp", b.address, new(tls.Config)); err == nil {
				b.Fatal("the handshake succeeded")
			}
			b.wantLogged("speaking TLS")
		}},
		{"an empty password and an empty will are allowed", both, func(b *broker) {
			c := b.dial()
			c.Send(connectFlags(b.version, 0xC6, "id", pick(b, []byte{}, []byte{0}), "will", "", "user", ""))
			b.equal(c.Connack(), 0)
		}},
		{"MQTT-3.1.2-22 silence ends the connection", both, func(b *broker) {
			began := time.Now()
			b.connect(Options{KeepAlive: 1}).WantDisconnect(0x8D)
			b.equal(time.Since(began) >= 1500*time.Millisecond, true)
		}},
		{"MQTT-3.12.4-1 pings keep it open", v4, func(b *broker) {
			c := b.connect(Options{KeepAlive: 2})
			for range 18 {
				time.Sleep(200 * time.Millisecond)
				c.Ping()
			}
		}},
		{"MQTT-3.1.2-28 response information only on request", v5, func(b *broker) {
			b.equal(b.client().Properties.Get(ResponseInfo), nil)
			c := b.client(RequestResponseInfo, 1)
			prefix := c.Properties.Get(ResponseInfo).(string)
			c.Subscribe(prefix+"#", 1)
			b.publish(prefix+"answer", 1, "42")
			c.Take("42")
		}},
		{"stopping says why", both, func(b *broker) {
			c := b.client()
			b.server.Close()
			c.WantDisconnect(0x8B)
		}},
		{"an admin's disconnect says why", v5, func(b *broker) {
			c := b.device()
			b.must(b.admin.DisconnectSession(b.Context(), "device"))
			c.WantDisconnect(0x98)
		}},
		{"events tell of a takeover in order", v5, func(b *broker) {
			watcher := b.client().Subscribe("$events/clients/+", 1)
			b.device()
			b.device().Disconnect()
			var got []string
			for len(got) < 4 {
				var event struct{ Event, Client, Reason string }
				if b.must(json.Unmarshal([]byte(watcher.Receive().Body), &event)); event.Client == "device" {
					got = append(got, event.Event+":"+event.Reason)
				}
			}
			b.equal(got, "[connected: disconnected:taken_over connected: disconnected:normal]")
		}},
		{"3.1 has no session present flag, and repeats with DUP", v3, func(b *broker) {
			b.device().Disconnect()
			c := b.device()
			b.equal(c.SessionPresent, false)
			c.Send(Packet(SUBSCRIBE|8, uint16(1), "a", 2))
			c.Want(Packet(SUBACK, uint16(1), 2))
			c.Publish(Message{Topic: "a", Body: "old", QoS: 2})
			c.Take("old")
		}},
		{"3.1 may flag a user name that it leaves out", v3, func(b *broker) {
			c := b.dial()
			c.Send(Packet(CONNECT, "MQIsdp", 3, 0xC2, uint16(0), "id"))
			b.equal(c.Connack(), 0)
		}},
		{"a Mosquitto bridge gets retain flags and no echo", v4, func(b *broker) {
			bridge := b.dial().Handshake(Options{Version: 0x84, ID: "bridge"}).Subscribe("a", 1)
			bridge.Publish(Message{Topic: "a", Body: "own", QoS: 1})
			b.client().Publish(Message{Topic: "a", Body: "other", QoS: 1, Retain: true})
			b.equal(bridge.WantBody("other").Retain, true)
		}},
	})
}

func TestAdvertisedLimits(t *testing.T) {
	tell(t, []story{
		{"CONNACK gives them", v5, func(b *broker) {
			b.equal(b.connect(Options{ID: "id", KeepAlive: 60}).Properties, Properties{ReceiveMaximum, 3, TopicAliasMaximum, 2, MaximumPacketSize, 200})
		}},
		{"MQTT-3.2.2-21 a longer keep-alive, or none, is replaced", v5, func(b *broker) {
			b.equal(b.connect(Options{KeepAlive: 61}).Properties.Get(ServerKeepAlive), 60)
			b.equal(b.connect(Options{}).Properties.Get(ServerKeepAlive), 60)
		}},
		{"MQTT-3.2.2-15 a packet may be as large as the maximum", both, func(b *broker) {
			c, room := b.client(), pick(b, 192, 191)
			c.Publish(Message{Topic: "a", QoS: 1, Body: strings.Repeat("x", room)})
			c.Send(Message{Topic: "a", QoS: 1, ID: 1, Body: strings.Repeat("x", room+1)}.Packet(b.version))
			c.WantDisconnect(0x95)
		}},
		{"MQTT-3.3.4-7 more than Receive Maximum open exchanges", v5, func(b *broker) {
			c := b.client()
			for range 5 {
				c.Publish(Message{Topic: "a", QoS: 2})
			}
			for _, id := range []uint16{1, 2, 3, 3} {
				c.Send(Message{Topic: "a", QoS: 2, ID: id}.Packet(5))
				c.WantAck(PUBREC, id)
			}
			c.Send(Message{Topic: "a", QoS: 2, ID: 4}.Packet(5))
			c.WantDisconnect(0x93)
		}},
		{"a client is sent no more than the in-flight maximum", v4, func(b *broker) {
			c := b.device().Subscribe("a", 1)
			b.publish("a", 1, "0", "1", "2")
			first, _ := c.WantBody("0"), c.WantBody("1")
			c.WantQuiet()
			c.Acknowledge(first)
			c.Take("2")
		}},
	}, func(s *setup) {
		s.MaxKeepAlive, s.ReceiveMaximum, s.MaxInflight, s.TopicAliasMaximum, s.MaxPacketBytes = time.Minute, 3, 2, 2, 200
	})
}

func TestHalfAConnectIsCutOffAtTheDeadline(t *testing.T) {
	b := start(t, 4, func(s *setup) { s.HandshakeTimeout = 50 * time.Millisecond })
	c := b.dial()
	c.Send([]byte{CONNECT, 100, 0})
	c.WantClosed()
	b.wantLogged("no CONNECT came within 50ms")
}

func TestWills(t *testing.T) {
	// Each story ends with a "last" message, which shows that no will came before it.
	watch := func(b *broker) *Client { return b.client().Subscribe("will", 2) }
	dying := func(b *broker, p ...any) *Client {
		return b.connect(Options{ID: "device", Persistent: true, Will: &Message{Topic: "will", Body: "gone", QoS: 1, Properties: p}})
	}
	wantNoWill := func(b *broker, watcher *Client) {
		b.publish("will", 1, "last")
		watcher.Take("last")
	}
	tell(t, []story{
		{"MQTT-3.1.2-8 a lost connection sends it once", both, func(b *broker) {
			watcher := watch(b)
			dying(b).Drop()
			b.equal(watcher.WantBody("gone").QoS, 1)
			b.device().Drop() // MQTT-3.1.2-10
			wantNoWill(b, watcher)
		}},
		{"MQTT-3.14.4-3 DISCONNECT discards it", both, func(b *broker) {
			watcher := watch(b)
			dying(b).Disconnect()
			b.device()
			wantNoWill(b, watcher)
		}},
		{"DISCONNECT can ask for it", v5, func(b *broker) {
			watcher := watch(b)
			dying(b).Disconnect(0x04)
			watcher.Take("gone")
		}},
		{"MQTT-3.1.4-3 a takeover sends it", both, func(b *broker) {
			watcher := watch(b)
			dying(b)
			b.device()
			watcher.Take("gone")
		}},
		{"stopping leaves the client time to come back", v4, func(b *broker) {
			b.queue("wills", hub.QueueSettings{Topics: []string{"will"}})
			dying(b)
			b.server.Close()
			b.queue("stored-after-the-disconnect", hub.QueueSettings{})
			b.equal(len(b.peek("wills")), 0)
		}},
		{"MQTT-3.1.2-15 it can be retained", both, func(b *broker) {
			watcher := watch(b)
			b.connect(Options{Will: &Message{Topic: "will", Body: "gone", Retain: true}}).Drop()
			watcher.Take("gone")
			b.equal(watch(b).WantBody("gone").Retain, true)
		}},
		{"MQTT-3.1.3-10 it keeps its properties, after its delay", v5, func(b *broker) {
			watcher, properties := watch(b), Properties{ContentType, "text/plain", UserProperty, "b", "1", UserProperty, "a", "2"}
			c := dying(b, append(properties, WillDelay, uint32(1))...)
			began := time.Now()
			c.Drop()
			b.equal(watcher.WantBody("gone").Properties, properties)
			b.equal(time.Since(began) > 900*time.Millisecond, true)
		}},
		{"MQTT-3.1.3-9 coming back within the delay cancels it", v5, func(b *broker) {
			watcher := watch(b)
			dying(b, WillDelay, uint32(3600)).Drop()
			b.device().Disconnect(0, Properties{SessionExpiry, uint32(0)})
			b.device()
			wantNoWill(b, watcher)
		}},
		{"MQTT-3.1.2-8 the end of the session cuts the delay short", v5, func(b *broker) {
			watcher := watch(b)
			dying(b, WillDelay, uint32(3600)).Disconnect(0x04, Properties{SessionExpiry, uint32(1)})
			watcher.Take("gone")
		}},
	})
}
