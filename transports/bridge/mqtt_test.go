package bridge_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func TestMQTTHoldsMessagesBothWaysAndEchoesNone(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			edge, broker := pair(t)
			line := broker.uplinkTo(broker.serveMQTT(nil))
			const settings = `"out":["#"], "in":["#"], "remote_prefix":"site/", "mqtt_version":%q`
			edge.put("mqtt://"+line.Addr, settings+`, "token":"wrong"`, version)
			edge.awaitError("refuses the connection")
			edge.connect("mqtt://"+line.Addr, settings, version)
			line.Cut()
			edge.awaitState(link.Down)
			edge.send("up", "1", "2")
			broker.send("site/down", "3", "4")
			line.Mend()
			broker.want("all", "site/down 3", "site/down 4", "site/up 1", "site/up 2")
			edge.want("all", "up 1", "up 2", "down 3", "down 4")
			broker.send("site/down", "5") // an echo would come first
			edge.want("all", "down 5")
			edge.send("up", "6")
			broker.want("all", "site/down 5", "site/up 6")
		})
	}
}

func TestAFilterThatIsTakenOutIsUnsubscribed(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			edge, broker := pair(t)
			line := broker.uplinkTo(broker.serveMQTT(nil))
			const settings = `"in":[%s], "mqtt_version":%q`
			edge.connect("mqtt://"+line.Addr, settings, `"kept", "dropped"`, version)
			line.Cut()
			edge.awaitState(link.Down)
			broker.send("kept", "1")
			before := time.Now()
			edge.put("mqtt://"+line.Addr, settings, `"kept"`, version)
			edge.await("the new settings are tried", func(b bridge.Description) bool { return b.Since.After(before) })
			line.Mend()
			edge.awaitState(link.Connected)
			broker.send("dropped", "2")
			broker.send("kept", "3")
			edge.want("all", "kept 1", "kept 3")
			if q := must(edge.admin.Queue(t.Context(), "hub:invalid")); q.Ready > 0 {
				t.Error("the broker still sends what was taken out")
			}
		})
	}
}

func TestMQTT5CarriesPropertiesAndParksWhatEitherSideRefuses(t *testing.T) {
	edge, broker := pair(t)
	key := broker.key("site", `{"publish":["up/allowed"], "subscribe":["down/#"]}`)
	check(edge.admin.PutChannel(t.Context(), hub.Channel{Name: "json", Topic: "down/json", Schema: []byte(`{"type":"object"}`)}))
	edge.connect("mqtt://"+broker.serveMQTT(nil), `"out":["up/#"], "in":["down/#"], "token":%q`, key)
	edge.send("up/forbidden", "no")
	edge.publish(message.Message{Topic: "up/allowed", Body: []byte("yes"), ID: "7", Key: "k", ContentType: "text/plain", TTL: time.Hour, Retain: true})
	if m := broker.want("all", "up/allowed yes")[0]; m.ID != "7" || m.Key != "k" || m.ContentType != "text/plain" || m.TTL == 0 || !m.Retain {
		t.Errorf("%+v", m.Message)
	}
	edge.wantWhy("bridge:up:invalid", "up/forbidden", "0x87")

	edge.queue("down", "down/#")
	headers := []message.Header{{Name: "a", Value: "1"}, {Name: "a", Value: "2"}}
	broker.send("down/json", "not json")
	broker.publish(message.Message{Topic: "down/a", Headers: headers, Retain: true, Body: []byte("x")})
	if m := edge.want("down", "down/a x")[0]; !reflect.DeepEqual(m.Headers, headers) || !m.Retain || m.Sender != "bridge:up" {
		t.Errorf("%+v", m.Message)
	}
	edge.wantWhy("hub:invalid", "down/json", "JSON")
}

func TestABrokersCertificateIsChecked(t *testing.T) {
	edge, broker := pair(t)
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	address := "mqtts://" + broker.serveMQTT(issuer.TLS)
	edge.put(address, `"out":["#"]`)
	edge.send("a", "private")
	edge.awaitError("certificate")
	edge.put(address, `"out":["#"], "ca":%q`, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	broker.want("all", "a private")
}

// A touchyBroker speaks MQTT 3.1.1, and hangs up on poison or while it is sick.
type touchyBroker struct {
	sick    atomic.Bool
	hangUps atomic.Int32
	taken   chan string
}

func (b *touchyBroker) serve(conn io.ReadWriteCloser) {
	defer conn.Close()
	for packet, err := packets.ReadPacket(conn); err == nil; packet, err = packets.ReadPacket(conn) {
		switch p := packet.(type) {
		case *packets.ConnectPacket:
			_ = packets.NewControlPacket(packets.Connack).Write(conn)
		case *packets.PublishPacket:
			if b.sick.Load() || bytes.Equal(p.Payload, []byte("poison")) {
				b.hangUps.Add(1)
				return
			}
			b.taken <- string(p.Payload)
			_ = (&packets.PubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Puback}, MessageID: p.MessageID}).Write(conn)
		}
	}
}

func TestOnlyAMessageThatMakesTheBrokerHangUpIsParked(t *testing.T) {
	t.Parallel()
	broker, listener := touchyBroker{taken: make(chan string, 100)}, must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { broker.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	edge := newSite(t)
	edge.connect("mqtt://"+listener.Addr().String(), `"out":["#"], "mqtt_version":"3.1.1"`)
	broker.sick.Store(true)
	edge.send("good", "1")
	edge.send("bad", "poison")
	edge.send("good", "2")
	edge.await("it has hung up often", func(bridge.Description) bool { return broker.hangUps.Load() >= 4 })
	broker.sick.Store(false)
	if b := edge.awaitDrained(); b.Invalid != 1 || b.Sent != 2 || len(broker.taken) < 2 {
		t.Errorf("the broker took %d: %+v", len(broker.taken), b)
	}
	edge.wantWhy("bridge:up:invalid", "bad", "hangs up")
}

func TestALinkThatIsCutInMidWriteEndsAtOnce(t *testing.T) {
	t.Parallel()
	edge, listener := newSite(t), must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	edge.put("mqtt://"+listener.Addr().String(), `"out":["#"], "mqtt_version":"3.1.1"`)
	conn := must(listener.Accept())
	must(packets.ReadPacket(conn))
	check(packets.NewControlPacket(packets.Connack).Write(conn))
	edge.awaitState(link.Connected)
	edge.send("a", slices.Repeat([]string{strings.Repeat("x", message.DefaultMaxBodyBytes)}, 12)...) // more than the socket holds
	must(packets.ReadPacket(conn))
	check(conn.Close())
	cut := time.Now()
	if b := edge.awaitState(link.Down); b.Since.Sub(cut) > link.AnswerTimeout/2 {
		t.Errorf("it took %s", b.Since.Sub(cut))
	}
}
