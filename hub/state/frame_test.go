package state

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/message"
)

func nilIfEmpty[T any](s []T) []T {
	if len(s) == 0 {
		return nil
	}
	return s
}

var anyMessage = rapid.Custom(func(t *rapid.T) message.Message {
	text := func(label string) string { return rapid.OneOf(rapid.Just(""), rapid.String()).Draw(t, label) }
	flag := func(label string) bool { return rapid.Bool().Draw(t, label) }
	m := message.Message{
		Topic: text("topic"), Body: nilIfEmpty(rapid.SliceOf(rapid.Byte()).Draw(t, "body")), Sender: text("sender"),
		Retain: flag("retain"), Volatile: flag("volatile"), ExactlyOnce: flag("once"), UTF8: flag("utf8"),
	}
	if flag("dated") {
		m.Time = time.UnixMicro(rapid.Int64Range(0, 1<<55).Draw(t, "time")).UTC()
	}
	if flag("detailed") {
		m.ID, m.ContentType, m.ReplyTo, m.Key = text("id"), text("type"), text("reply"), text("key")
		m.CorrelationID = nilIfEmpty([]byte(text("correlation")))
		m.Headers = nilIfEmpty(rapid.SliceOf(rapid.Make[message.Header]()).Draw(t, "headers"))
		m.Via = nilIfEmpty(rapid.SliceOf(rapid.String()).Draw(t, "via"))
		m.TTL, m.Delay = time.Duration(rapid.Int64().Draw(t, "ttl")), time.Duration(rapid.Int64().Draw(t, "delay"))
	}
	return m
})

var anyOp = rapid.OneOf(
	rapid.Custom(func(t *rapid.T) Op {
		return &Publish{
			Message: anyMessage.Draw(t, "message"), Origin: rapid.Uint64().Draw(t, "origin"), PacketID: rapid.Uint16().Draw(t, "packet"),
			Verdicts: nilIfEmpty(rapid.SliceOf(rapid.Make[Verdict]()).Draw(t, "verdicts")), Forced: rapid.Bool().Draw(t, "forced"),
		}
	}),
	rapid.Custom(func(t *rapid.T) Op {
		return &Settle{Verb: Extend, Receipt: rapid.Make[Receipt]().Draw(t, "receipt"), Description: rapid.String().Draw(t, "why"), Strict: true}
	}),
	rapid.Custom(func(t *rapid.T) Op { return new(rapid.Make[Once]().Draw(t, "once")) }),
	rapid.Custom(func(t *rapid.T) Op {
		return &Subscribe{Limit: 1, Filters: rapid.SliceOfN(rapid.Make[Filter](), 1, 3).Draw(t, "filters")}
	}),
)

func TestFrameComesBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.Make[Header]().Draw(t, "header")
		commits := rapid.SliceOfN(rapid.SliceOfN(anyOp, 1, 4), 0, 5).Draw(t, "commits")
		var b Builder
		for _, ops := range commits {
			b.Add(ops...)
		}
		var d decoder
		if err := d.decode(b.Seal(header), new(Bodies)); err != nil || d.header != header || len(d.commits) != len(commits) {
			t.Fatalf("got %+v with %d commits and error %v", d.header, len(d.commits), err)
		}
		seq := uint64(100)
		for i, ops := range commits {
			if !reflect.DeepEqual(d.commits[i].Ops, ops) {
				t.Fatalf("commit %d changed", i)
			}
			for _, op := range ops {
				if p, ok := op.(*Publish); ok {
					var m Stored
					if !d.bodies.Read(Location{First: 100}, seq, &m) || !reflect.DeepEqual(m.Message, p.Message) {
						t.Fatalf("message %d reads as %+v", seq, m)
					}
					seq++
				}
			}
		}
	})
}

func TestEveryOpDecodesAsItsOwnKind(t *testing.T) {
	for kind := opStart; kind < opKinds; kind++ {
		if got := newOp[kind]().kind(); got != kind {
			t.Errorf("kind %d makes an op of kind %d", kind, got)
		}
	}
}

func TestNewerVersionIsRefusedByName(t *testing.T) {
	frame := new(Builder).Seal(Header{Node: "n", Number: 1})
	var checkpoint bytes.Buffer
	if err := New().Snapshot(Alone).Save(&checkpoint); err != nil {
		t.Fatal(err)
	}
	frame[0], checkpoint.Bytes()[0] = 99, 99
	_, frameErr := New().Apply(1, frame)
	_, loadErr := Load(checkpoint.Bytes())
	for _, err := range []error{frameErr, loadErr} {
		if err == nil || !strings.Contains(err.Error(), "version 99") {
			t.Errorf("got %v, want an error that names version 99", err)
		}
	}
}

func TestSizeClassNeverUnderstatesAndIsCloseEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, 8<<20).Draw(t, "size")
		if got := classBytes(sizeClass(size)); got < int64(size) || got > int64(size+size/8+1) {
			t.Fatalf("%d bytes count as %d", size, got)
		}
	})
}
