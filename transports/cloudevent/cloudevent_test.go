package cloudevent_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/cloudevent"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

const required = `"specversion":"1.0","id":"7","source":"/till","type":"sale"`

func decodeOne(t *testing.T, mode cloudevent.Mode, h http.Header, body []byte) message.Message {
	t.Helper()
	messages, err := cloudevent.Decode(mode, h, body)
	if err != nil || len(messages) != 1 {
		t.Fatalf("%s: got %d messages, %v", body, len(messages), err)
	}
	return messages[0]
}

func TestStructuredDataBecomesTheBody(t *testing.T) {
	for rest, want := range map[string][2]string{
		`,"data":{"a": 1}`: {`{"a": 1}`, "application/json"},
		`,"data":"hi"`:     {`"hi"`, "application/json"},
		`,"data":"hi","datacontenttype":"text/plain"`:              {`hi`, "text/plain"},
		`,"data":"hi","datacontenttype":"a/b+JSON; charset=utf-8"`: {`"hi"`, "a/b+JSON; charset=utf-8"},
		`,"data_base64":"/wA="`:                                    {"\xff\x00", ""},
		`,"data_base64":"/wA=","data":null`:                        {"\xff\x00", ""},
		`,"subject":null`:                                          {"", ""},
	} {
		m := decodeOne(t, cloudevent.Structured, nil, []byte("{"+required+rest+"}"))
		if got := [2]string{string(m.Body), m.ContentType}; got != want {
			t.Errorf("%s: got %q, want %q", rest, got, want)
		}
	}
}

func TestAttributesBecomeHeaders(t *testing.T) {
	m := decodeOne(t, cloudevent.Structured, nil, []byte("{"+required+`,"partitionkey":"k","n":42,"ok":true}`))
	got, _ := json.Marshal(envelope.Headers(m.Headers))
	want := `{"ce-id":"7","ce-n":"42","ce-ok":"true","ce-partitionkey":"k","ce-source":"/till","ce-specversion":"1.0","ce-type":"sale"}`
	if string(got) != want || m.ID != "/till 7" || m.Key != "k" {
		t.Errorf("got %s, id %q, key %q", got, m.ID, m.Key)
	}
}

func TestHeadersAreEncodedAsTheBindingSays(t *testing.T) {
	m := message.Message{Topic: "Euro € 😀\r\n\"%", Key: "k", Time: time.Unix(0, 0), ContentType: "a\r\nb: c"}
	got := http.Header{}
	cloudevent.From(&m, "7", "/hub").SetHeaders(got)
	want := http.Header{
		"Ce-Specversion": {"1.0"}, "Ce-Id": {"7"}, "Ce-Source": {"/hub"}, "Ce-Type": {"hubbub.message"}, "Ce-Partitionkey": {"k"},
		"Ce-Time": {"1970-01-01T00:00:00Z"}, "Ce-Subject": {"Euro%20%E2%82%AC%20%F0%9F%98%80%0D%0A%22%25"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	for sent, want := range map[string]string{"a%20b": "a b", `"a \"b\""`: `a "b"`, `"\n\ "`: "n ", "100%": "100%", "a+b": "a+b"} {
		got.Set("Ce-Subject", sent)
		if subject := envelope.Headers(decodeOne(t, cloudevent.Binary, got, nil).Headers).Get("ce-subject"); subject != want {
			t.Errorf("%s was read as %q", sent, subject)
		}
	}
}

func TestStrayHeadersCannotSpoilAnEvent(t *testing.T) {
	m := message.Message{Topic: "a", Headers: []message.Header{{Name: "ce-specversion", Value: "0.3"}, {Name: "ce-time", Value: "today"}, {Name: "ce-type", Value: "kept"}}}
	got := decodeOne(t, cloudevent.Structured, nil, cloudevent.From(&m, "7", "/hub").AppendJSON(nil))
	if envelope.Headers(got.Headers).Get("ce-type") != "kept" {
		t.Errorf("got %v", got.Headers)
	}
}

func TestDifferentEventsHaveDifferentIDs(t *testing.T) {
	idOf := func(source, id string) string {
		return decodeOne(t, cloudevent.Structured, nil, []byte(`{"specversion":"1.0","type":"t","source":"`+source+`","id":"`+id+`"}`)).ID
	}
	if id := idOf("till 1", "2"); id == idOf("till", "1 2") {
		t.Errorf("both are %q, so one would be dropped as a repeat", id)
	}
}

func TestWhatIsNotAnEventIsRefused(t *testing.T) {
	for body, says := range map[string]string{
		`[{"specversion":"1.0","id":"7","type":"t"}]`:              `event 0: a CloudEvent needs the attribute "source"`,
		`[{"specversion":"0.3","id":"7","source":"s","type":"t"}]`: `send specversion "1.0"`,
		`[{` + required + `},{` + required + `,"Big":"x"}]`:        `event 1: "Big" cannot name`,
		`[{` + required + `,"x":{}}]`:                              `must be a string, a number or a boolean`,
		`[{` + required + `,"time":"today"}]`:                      `must be a time`,
		`[{` + required + `,"data":1,"data_base64":""}]`:           `not both`,
		`[{` + required + `,"data_base64":"!"}]`:                   `base64`,
		`{` + required + `}`:                                       `one JSON list`,
		`[] []`:                                                    `one JSON list`,
		`[` + strings.Repeat(`{`+required+`},`, 1000) + `{}]`:      `at most 1000`,
	} {
		if _, err := cloudevent.Decode(cloudevent.Batch, nil, []byte(body)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.100s: got %v, want %s", body, err, says)
		}
	}
}

// An event that is accepted goes out in either mode as the same event.
func FuzzAttributesSurviveTheTrip(f *testing.F) {
	f.Add([]byte("{" + required + `,"subject":"é \"%41\"","empty":"","time":"2030-01-31T12:00:00.10+02:00","data":{"n":1}}`))
	f.Add([]byte("{" + required + `,"datacontenttype":"text/xml","data":"<a/>"}`))
	f.Add([]byte("{" + required + `,"data_base64":"/wA="}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		messages, err := cloudevent.Decode(cloudevent.Structured, nil, body)
		if err != nil {
			if code.Of(err) != code.BadRequest {
				t.Fatal(err)
			}
			return
		}
		sent := messages[0]
		event := cloudevent.From(&sent, "another id", "another source")
		headers := http.Header{}
		event.SetHeaders(headers)
		for _, got := range []message.Message{
			decodeOne(t, cloudevent.ModeOf(http.Header{"Ce-Specversion": headers["Ce-Specversion"]}), headers, event.Data),
			decodeOne(t, cloudevent.Structured, nil, event.AppendJSON(nil)),
		} {
			if !slices.Equal(got.Headers, sent.Headers) || !bytes.Equal(bytes.TrimSpace(got.Body), bytes.TrimSpace(sent.Body)) {
				t.Fatalf("sent %+v, got %+v", sent, got)
			}
		}
	})
}
