package main

import (
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func resumeMQTT(t *testing.T, h *hubbubtest.Hub, clientID string) *mqtttest.Client {
	t.Helper()
	return mqtttest.Connect(t, h.MQTTAddr, mqtttest.Options{Version: 5, ID: clientID, Persistent: true})
}

// The client does as the specification says: after each crash it repeats the
// last packet that was not answered.
func TestMQTTTakesQoS2OnceAcrossAKillAtEachStep(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	resumeMQTT(t, h, "ledger").Subscribe("payments", 1).Disconnect()

	steps := []string{"PUBLISH sent", "PUBREC seen", "PUBREC lost", "PUBREL sent", "PUBCOMP lost", "PUBCOMP seen"}
	c := resumeMQTT(t, h, "till")
	for _, step := range steps {
		crashAt := func(now string) bool {
			if now == step {
				h.Kill()
				h.Restart()
				c = resumeMQTT(t, h, "till")
			}
			return now == step
		}
		m := mqtttest.Message{Topic: "payments", Body: step, QoS: 2, ID: 7} // the same id each time
		c.Send(m.Packet(5))
		if m.Duplicate = true; crashAt("PUBLISH sent") {
			c.Send(m.Packet(5))
		}
		if c.WantAck(mqtttest.PUBREC, m.ID); crashAt("PUBREC lost") {
			c.Send(m.Packet(5))
			c.WantAck(mqtttest.PUBREC, m.ID)
		}
		crashAt("PUBREC seen")

		release := mqtttest.Packet(mqtttest.PUBREL, m.ID)
		if c.Send(release); crashAt("PUBREL sent") {
			c.Send(release)
		}
		if c.WantAck(mqtttest.PUBCOMP, m.ID); crashAt("PUBCOMP lost") {
			c.Send(release)
			c.WantAck(mqtttest.PUBCOMP, m.ID)
		}
		crashAt("PUBCOMP seen")
	}
	c.Publish(mqtttest.Message{Topic: "payments", Body: "last", QoS: 1})
	resumeMQTT(t, h, "ledger").Take(append(steps, "last")...)
}

func TestMQTTDeliversQoS2OnceAcrossAKillAtEachStep(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	c := resumeMQTT(t, h, "valve").Subscribe("orders", 2)
	crash := func() {
		h.Kill()
		h.Restart()
		c = resumeMQTT(t, h, "valve")
	}
	order := func(body string) mqtttest.Message {
		resumeMQTT(t, h, "control").Publish(mqtttest.Message{Topic: "orders", Body: body, QoS: 2})
		return c.WantBody(body)
	}
	send := func(first byte, m mqtttest.Message) { c.Send(mqtttest.Packet(first, m.ID)) }

	// Before PUBREC the message comes again, under the id by which the client knows it.
	m := order("PUBLISH seen")
	crash()
	m.Duplicate = true
	c.Want(m.Packet(5))
	c.Acknowledge(m)

	// With PUBREC under way, either it was stored or it was not.
	m = order("PUBREC sent")
	send(mqtttest.PUBREC, m)
	crash()
	if m.Duplicate = true; string(c.Peek()) == string(m.Packet(5)) {
		send(mqtttest.PUBREC, c.Receive())
	}
	c.WantAck(mqtttest.PUBREL, m.ID)
	send(mqtttest.PUBCOMP, m)

	// After PUBREL the client has forgotten the id, so the message must never come again.
	m = order("PUBREL seen")
	send(mqtttest.PUBREC, m)
	c.WantAck(mqtttest.PUBREL, m.ID)
	crash()
	c.WantAck(mqtttest.PUBREL, m.ID)
	send(mqtttest.PUBCOMP, m)

	c.Acknowledge(order("PUBCOMP sent"))
	crash()
	order("last") // a PUBREL may come first, but no PUBLISH
}

func TestMQTTWillIsSentAfterTheHubCrashedUnlessTheDeviceReturns(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	resumeMQTT(t, h, "monitor").Subscribe("wills", 1).Disconnect()
	connect := func(id string, persistent bool) {
		will := &mqtttest.Message{Topic: "wills", Body: id, QoS: 1}
		mqtttest.Connect(t, h.MQTTAddr, mqtttest.Options{Version: 4, ID: id, Persistent: persistent, Will: will})
	}
	connect("returns", true)
	connect("gone", false)
	connect("gone", false) // a takeover, whose will must not be sent a second time
	connect("gone with a session", true)

	h.Kill()
	h.Restart()
	connect("returns", true)
	monitor, wills := resumeMQTT(t, h, "monitor"), map[string]int{}
	for range 3 {
		wills[monitor.Acknowledge(monitor.Receive()).Body]++
	}
	if wills["gone"] != 2 || wills["gone with a session"] != 1 {
		t.Fatalf("got the wills %v", wills)
	}
	monitor.Publish(mqtttest.Message{Topic: "wills", Body: "last", QoS: 1})
	monitor.Take("last")
}
