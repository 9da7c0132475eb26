package envelope_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

func encode(m *message.Message) []byte { return append(envelope.AppendMessage([]byte{'{'}, m), '}') }

func anyMessage(t *rapid.T) message.Message {
	anyBytes := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
	m := message.Message{
		Topic: rapid.String().Draw(t, "topic"), Body: anyBytes.Draw(t, "body"), CorrelationID: anyBytes.Draw(t, "correlation"),
		ContentType: rapid.String().Draw(t, "type"), ReplyTo: rapid.String().Draw(t, "reply"), Key: rapid.String().Draw(t, "key"),
		TTL: time.Duration(rapid.Int64Range(0, 1<<40).Draw(t, "ttl")) * time.Millisecond,
	}
	for _, name := range rapid.SliceOfDistinct(rapid.String(), rapid.ID).Draw(t, "names") {
		for _, value := range rapid.SliceOfN(rapid.String(), 1, 3).Draw(t, "values") {
			m.Headers = append(m.Headers, message.Header{Name: name, Value: value})
		}
	}
	return m
}

func TestAMessageCrossesJSONUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := anyMessage(t)
		published, err := envelope.Append(nil, envelope.From(&sent))
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{published, encode(&sent)} {
			for _, decode := range []func([]byte, any) error{envelope.Parse, envelope.Unmarshal, json.Unmarshal} {
				var e envelope.Envelope
				if err := decode(text, &e); err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				if got, err := e.Message(); err != nil || fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", sent) {
					t.Fatalf("%s became %+v, %v", text, got, err)
				}
			}
		}
	})
}

func TestTheFormOfADeliveredMessage(t *testing.T) {
	m := message.Message{
		Topic: "a/<b>", CorrelationID: []byte{0xff}, Sender: "ann", Time: time.Unix(86400, 5000), Retain: true,
		Headers: []message.Header{{Name: "z", Value: "1"}, {Name: "a", Value: "2"}, {Name: "z", Value: "3"}},
	}
	want := `{"topic":"a/<b>","body":"","headers":{"z":["1","3"],"a":"2"},"correlation_id_base64":"/w==",` +
		`"time":"1970-01-02T00:00:00.000005Z","sender":"ann"}`
	if got := string(encode(&m)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEncodingAMessageAllocatesNothing(t *testing.T) {
	m := message.Message{Topic: "a/b", Body: []byte(`{"n":1}`), Time: time.Now(), Headers: []message.Header{{Name: "a", Value: "b"}}}
	dst := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(10, func() { envelope.AppendMessage(dst, &m) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0s": 0, "250ms": 250 * time.Millisecond, "30s": 30 * time.Second, "1m": time.Minute, "10m": 10 * time.Minute,
		"1m30s": 90 * time.Second, "1h": time.Hour, "1h10m": 70 * time.Minute, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := envelope.ParseDuration(text); got != want || err != nil {
			t.Errorf("%s parsed as %v, %v", text, got, err)
		}
		if got := envelope.FormatDuration(want); got != text {
			t.Errorf("%s was written as %s", text, got)
		}
	}
	for _, text := range []string{"", "30", "-1s", "d", "1d-1h", "1h1d", "1m2d", "1d1d", "1w", "106752d", "106751d24h", "1 s"} {
		if got, err := envelope.ParseDuration(text); code.Of(err) != code.BadRequest {
			t.Errorf("%q parsed as %v, %v", text, got, err)
		}
	}
}

var mistakes = []struct {
	json string
	code code.Code
	says string
}{
	{`{"publish":[{},{"ttl":30}]}`, code.BadRequest, `publish[1].ttl must be a duration with a unit`},
	{`{"publish":[{"delay":"30"}]}`, code.BadRequest, `publish[0].delay must be a duration with a unit`},
	{`{"publish":[{"body":{"a":1}}]}`, code.BadRequest, `publish[0].body must be a string`},
	{`{"publish":[{"body_base64":"!!!!"}]}`, code.BadRequest, `standard base64`},
	{`{"publish":[{"body_base64":[1,2]}]}`, "", ""},
	{`{"publish":[{"retain":"yes"}]}`, code.BadRequest, `true or false`},
	{`{"publish":[{"headers":{"a":1}}]}`, code.BadRequest, `publish[0].headers must be an object whose values are strings`},
	{`{"publish":[{"headers":{"a":{"b":"c"}}}]}`, code.BadRequest, `headers must be`},
	{`{"publish":[{"headers":{"a":[["b"]]}}]}`, code.BadRequest, `headers must be`},
	{`{"publish":[{"headers":{"a":null}}]}`, code.BadRequest, `headers must be`},
	{`{"publish":[{"headers":["a"]}]}`, code.BadRequest, `headers must be`},
	{`{"publish":[{"headers":"a"}]}`, code.BadRequest, `headers must be`},
	{`{"publish":[{"headers":{"a":[` + strings.Repeat(`"",`, 30_000) + `""]}}]}`, code.TooLarge, `headers are limited`},
	{`{"publish":[{"payload":"x"}]}`, code.BadRequest, `unknown field "payload"; the fields are: id, publish {topic, body,`},
	{`{"ID":"x"}`, code.BadRequest, `unknown field "ID"`},
	{`{"ack":"r"}`, code.BadRequest, `ack must be a list`},
	{`[]`, code.BadRequest, `must be an object`},
	{`{"id":"x"`, code.BadRequest, `malformed JSON`},
	{`{"id":"x"} {}`, code.BadRequest, `nothing after it`},
	{"{\"id\":\"\xff\"}", code.BadRequest, `UTF-8`},
	{`{"publish":[{"body":"\ud83d"}]}`, code.BadRequest, `surrogate`},
	{`{"publish":[{"body":"\ud83d\ude00 \\ud83d"}]}`, "", ""},
	{`{"publish":[` + strings.Repeat(`{"via":["a","b"]},`, 999) + `{}],"ack":["a,b"]}`, "", ""},
	{`{"publish":[` + strings.Repeat(`null,`, 1000) + `{}]}`, code.TooLarge, `at most 1000 items`},
	{`{"id":"\\","ack":` + strings.Repeat(`[`, 1<<20), code.TooLarge, `nested`},
	{`{"id":"\"` + strings.Repeat(`[`, 1000) + `"}`, "", ""},
}

func TestParseSaysWhatToSend(t *testing.T) {
	for _, tc := range mistakes {
		switch err := envelope.Parse([]byte(tc.json), new(envelope.Commit)); {
		case tc.code == "" && err == nil:
		case err == nil || code.Of(err) != tc.code || !strings.Contains(err.Error(), tc.says):
			t.Errorf("%.80s\n got %v\nwant %s: %s", tc.json, err, tc.code, tc.says)
		}
	}
}

func TestParseKeepsNoPartOfItsInput(t *testing.T) {
	data := []byte(`{"topic":"t","body":"b","body_base64":"AA==","headers":{"n":["v"]},"webhook":{"u":1}}`)
	type both struct {
		envelope.Envelope
		Webhook json.RawMessage `json:"webhook"`
	}
	var got, want both
	if envelope.Parse(slices.Clone(data), &want) != nil || envelope.Parse(data, &got) != nil {
		t.Fatal("not parsed")
	}
	if clear(data); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// Whatever Parse accepts must be JSON, and mean what encoding/json takes it to mean.
func FuzzParse(f *testing.F) {
	for _, tc := range mistakes {
		f.Add([]byte(tc.json[:min(len(tc.json), 200)]))
	}
	f.Add([]byte(`{"id":"c","publish":[{"topic":"a","body":"\u00e9\n","headers":{"a":["b","c"]},"ttl":"1d2h"}],"ack":["r"]}`))
	f.Add([]byte(`{"topics":["a/#"],"retry":["1s"],"webhook":{"url":"u"},"start":{"since":"2030-01-31T12:00:00Z"}}`))
	f.Add([]byte(`{"receipts":["r"],"delay":"0s","lease":null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, shape := range []any{envelope.Commit{}, envelope.Envelope{}, envelope.QueueSettings{}, envelope.Settlement{}} {
			got, want := reflect.New(reflect.TypeOf(shape)).Interface(), reflect.New(reflect.TypeOf(shape)).Interface()
			if err := envelope.Parse(data, got); err != nil {
				if c := code.Of(err); c != code.BadRequest && c != code.TooLarge {
					t.Fatalf("%s: %v", c, err)
				}
				continue
			}
			if err := json.Unmarshal(data, want); err != nil {
				t.Fatalf("accepted what encoding/json refuses: %v", err)
			}
			gotText, _ := json.Marshal(got)
			if wantText, _ := json.Marshal(want); string(gotText) != string(wantText) {
				t.Fatalf("got %s, want %s", gotText, wantText)
			}
		}
	})
}
