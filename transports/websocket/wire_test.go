package websocket

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
)

func TestFrameLengthsTakeTheirShortestForm(t *testing.T) {
	for size, header := range map[int]string{
		0:     "\x81\x00",
		125:   "\x81\x7d",
		126:   "\x81\x7e\x00\x7e",
		65535: "\x81\x7e\xff\xff",
		65536: "\x81\x7f\x00\x00\x00\x00\x00\x01\x00\x00",
	} {
		payload := strings.Repeat("0123456789", size/10+1)[:size]
		got := appendFrame([]byte("before"), textFrame, func(dst []byte) []byte { return append(dst, payload...) })
		if string(got) != "before"+header+payload {
			t.Errorf("%d bytes: the frame starts %.20q", size, got)
		}
	}
}

func TestErrorForAnUnknownOpListsAllOps(t *testing.T) {
	if listed := slices.Sorted(strings.SplitSeq(opNames, ", ")); !slices.Equal(listed, slices.Sorted(maps.Keys(opKinds))) {
		t.Errorf("listed: %v", listed)
	}
}

// FuzzDecode holds that a frame is either JSON with an op, or refused as the client's mistake.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"op":"subscribe","ref":1,"topic":"a/#","after":"x","latest_only":true,"presence":{"name":"n","info":[1]}}`,
		`{"ref":2,"headers":{"op":["a","b"]},"op":"publish","topic":"a","body_base64":"AA==","ttl":"1d"}`,
		`{"op":"commit","id":"c","publish":[{"topic":"a","body":"\ud83d\ude00"}],"ack":["r"]}`,
		`{"op":"release","receipts":["r"],"delay":"1s"}`,
		`{"op":"request","ref":3,"topic":"a","timeout":"5s"}`,
		`{"op":"unsubscribe","ref":null,"sub":1}`,
		`{"o\u0070":"auth","token":"t"}`,
		`]}{"op":`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		original := bytes.Clone(frame)
		d, err := decode(frame)
		switch why := code.Of(err); {
		case !bytes.Equal(frame, original):
			t.Fatal("decoding changed the frame")
		case d.ref < noRef || d.ref >= 1<<refBits:
			t.Fatalf("ref %d", d.ref)
		case err == nil && (d.op == nil || !json.Valid(frame)):
			t.Fatalf("accepted as %+v", d)
		case err != nil && why != code.BadRequest && why != code.TooLarge:
			t.Fatalf("refused as %s: %v", why, err)
		}
	})
}
