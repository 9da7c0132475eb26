package wire_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/message"
	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

var v5 = wire.Dialect{Version: wire.V5, MaxPacketBytes: wire.MaxPacketBytes, ProblemInfo: true}

func frame(t testing.TB, packet []byte) wire.Frame {
	t.Helper()
	f, err := wire.NewReader(bytes.NewReader(packet)).Next(wire.MaxPacketBytes)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// pieces returns a stream in reads of the given sizes, over and over.
type pieces struct {
	stream []byte
	sizes  []int
	reads  int
}

func (p *pieces) Read(into []byte) (int, error) {
	if len(p.stream) == 0 {
		return 0, io.EOF
	}
	n := copy(into[:min(len(into), p.sizes[p.reads%len(p.sizes)])], p.stream)
	p.stream, p.reads = p.stream[n:], p.reads+1
	return n, nil
}

func TestFramesSurviveAnyCuttingOfTheStream(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(0, 600), rapid.IntRange(8100, 8300), rapid.IntRange(65_500, 65_600), rapid.IntRange(0, 300_000))
	rapid.Check(t, func(t *rapid.T) {
		source := &pieces{sizes: rapid.SliceOfN(rapid.IntRange(1, 100_000), 1, 5).Draw(t, "reads")}
		var bodies [][]byte
		for i, n := range rapid.SliceOfN(size, 1, 10).Draw(t, "bodies") {
			bodies = append(bodies, bytes.Repeat([]byte{byte(i), 1, 2}, n)[:n])
			source.stream = append(source.stream, Packet(PUBLISH, bodies[i])...)
		}
		r := wire.NewReader(source)
		for i, want := range bodies {
			if f, err := r.Next(wire.MaxPacketBytes); err != nil || !bytes.Equal(f.Body, want) {
				t.Fatalf("frame %d has %d bytes (%v), want %d", i, len(f.Body), err, len(want))
			}
		}
		if _, err := r.Next(wire.MaxPacketBytes); !errors.Is(err, io.EOF) {
			t.Fatalf("the stream ended with %v", err)
		}
	})
}

func TestOneReadTakesManyPackets(t *testing.T) {
	const count = 10_000
	source := &pieces{stream: bytes.Repeat(Packet(PUBLISH, make([]byte, 126)), count), sizes: []int{1 << 20}}
	r := wire.NewReader(source)
	for range count {
		if _, err := r.Next(128); err != nil {
			t.Fatal(err)
		}
	}
	if source.reads > count/400 {
		t.Fatalf("%d packets took %d reads", count, source.reads)
	}
}

func TestAnAnnouncedLengthTakesNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := wire.NewReader(bytes.NewReader([]byte{PUBLISH, 0xFF, 0xFF, 0xFF, 0x7F, 0, 1, 'a'})).Next(wire.MaxPacketBytes)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.EOF) || taken > 1<<20 {
		t.Fatalf("took %d bytes, and ended with %v", taken, err)
	}
}

func TestPublishAndItsAcknowledgementAllocateNothing(t *testing.T) {
	publish := frame(t, Message{Topic: "a/b", Body: "body", QoS: 1, ID: 7, Properties: Properties{ContentType, "text/plain", UserProperty, "k", "v"}}.Packet(5))
	puback := frame(t, Packet(PUBACK, uint16(7)))
	m, buffer := new(message.Message), make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(100, func() {
		var p wire.Publish
		*m = message.Message{Headers: m.Headers[:0]}
		err := wire.DecodePublish(wire.V5, publish, &p, m)
		ack, ackErr := wire.DecodeAck(wire.V5, puback)
		if err != nil || ackErr != nil || len(v5.AppendAck(v5.AppendPublish(buffer, &p, m), ack, "")) == 0 {
			t.Fatal(err, ackErr)
		}
	})
	if allocations > 0 {
		t.Fatalf("%v allocations per message", allocations)
	}
}

func TestHeadersThatMQTTCannotCarryAreLeftOut(t *testing.T) {
	m := &message.Message{Topic: "a", ContentType: "\xff", Headers: []message.Header{{Name: "nul", Value: "\x00"}, {Name: "k", Value: "v"}}}
	want := Message{Topic: "a", Properties: Properties{UserProperty, "k", "v"}}.Packet(5)
	if got := v5.AppendPublish(nil, &wire.Publish{}, m); !bytes.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// FuzzPackets holds the framer and every decoder to three promises: no panic,
// a reason code for each refusal, and a PUBLISH that reads the same when sent on.
func FuzzPackets(f *testing.F) {
	properties := Properties{PayloadFormat, 1, MessageExpiry, uint32(9), ContentType, "t", ResponseTopic, "r", CorrelationData, "c", UserProperty, "k", "v"}
	for _, v := range []Version{3, 4, 5} {
		m := Message{Topic: "a/b", Body: "body", QoS: 1, ID: 1, Properties: properties}
		f.Add(byte(v), m.Packet(v))
		f.Add(byte(v), Options{Version: v, ID: "id", Persistent: true, Username: "u", Password: "p", Will: &m}.Packet())
	}
	f.Add(byte(5), Fields(Packet(SUBSCRIBE, uint16(1), Properties{SubscriptionID, 5}, "a/#", 1), Packet(UNSUBSCRIBE, uint16(1), 0, "a")))
	f.Add(byte(5), Fields(Packet(PUBREC, uint16(1), 0x80, Properties{ReasonString, "no"}), Packet(DISCONNECT, 4, Properties{SessionExpiry, uint32(1)})))
	f.Add(byte(5), Packet(SUBSCRIBE, uint16(1), 0, "no options"))

	f.Fuzz(func(t *testing.T, level byte, stream []byte) {
		v := wire.V31 + wire.Version(level%3)
		for r := wire.NewReader(bytes.NewReader(stream)); ; {
			next, err := r.Next(1 << 16)
			if err == nil {
				err = decode(t, v, next)
			}
			if fault, ok := errors.AsType[*wire.Error](err); ok && fault.Reason.Failed() || errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				t.Fatalf("%v has no reason code", err)
			}
		}
	})
}

func decode(t *testing.T, v wire.Version, f wire.Frame) (err error) {
	switch f.Type {
	case wire.PUBLISH:
		return republish(t, v, f)
	case wire.PUBACK, wire.PUBREC, wire.PUBREL, wire.PUBCOMP:
		_, err = wire.DecodeAck(v, f)
	case wire.SUBSCRIBE, wire.UNSUBSCRIBE:
		_, _, err = wire.DecodeFilters(v, f)
	case wire.PINGREQ:
		err = wire.CheckPing(v, f)
	case wire.DISCONNECT:
		_, err = wire.DecodeDisconnect(v, f)
	default:
		_, err = wire.DecodeConnect(f)
	}
	return err
}

func republish(t *testing.T, v wire.Version, f wire.Frame) error {
	var p, again wire.Publish
	var m, copied message.Message
	if err := wire.DecodePublish(v, f, &p, &m); err != nil {
		return err
	}
	packet := wire.Dialect{Version: v, MaxPacketBytes: wire.MaxPacketBytes}.AppendPublish(nil, &p, &m)
	if len(m.CorrelationID) == 0 {
		m.CorrelationID = nil
	}
	if err := wire.DecodePublish(v, frame(t, packet), &again, &copied); err != nil || !reflect.DeepEqual(m, copied) {
		t.Fatalf("%+v became %+v (%v)", m, copied, err)
	}
	return nil
}
