package mqtt_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// rawSubscriber returns a connection on which only deliveries are still to come.
func (b *broker) rawSubscriber(filter string) net.Conn {
	conn, err := net.Dial("tcp", b.address)
	b.must(err)
	New(b, conn, b.version).Handshake(Options{Version: b.version}).Subscribe(filter, 0)
	return conn
}

// fanOut returns a round of publishing at QoS 0, which ends when all subscribers have it all.
func (b *broker) fanOut(messages, subscribers int) (round func()) {
	burst := bytes.Repeat(Message{Topic: "site/7/temperature", Body: strings.Repeat("x", 128)}.Packet(b.version), messages)
	publisher, got := b.rawSubscriber("nothing"), make([]byte, len(burst))
	conns := make([]net.Conn, subscribers)
	for i := range conns {
		conns[i] = b.rawSubscriber("site/+/temperature")
	}
	return func() {
		_, err := publisher.Write(burst)
		b.must(err)
		for _, conn := range conns {
			if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, burst) {
				b.Fatalf("a subscriber got other bytes than were published (%v)", err)
			}
		}
	}
}

func TestQoS0AllocatesNothingPerDelivery(t *testing.T) {
	const messages, subscribers = 1000, 10
	// The race detector makes pools drop some of what they are given.
	if n := testing.AllocsPerRun(10, start(t, 5).fanOut(messages, subscribers)); n > messages/2 {
		t.Fatalf("%v allocations for %d messages to %d subscribers", n, messages, subscribers)
	}
}

// BenchmarkFanOut counts the subscribers' reading too, since they share the process.
func BenchmarkFanOut(t *testing.B) {
	const messages, subscribers = 2000, 100
	round := start(t, 4).fanOut(messages, subscribers)
	t.ReportAllocs()
	for t.Loop() {
		round()
	}
	t.ReportMetric(float64(t.N*messages*subscribers)/t.Elapsed().Seconds(), "deliveries/s")
}
