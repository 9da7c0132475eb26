package webhook

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/cloudevent"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

func signedBy(secret string, r *received) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.Verify([]byte(r.body), r.Header) == nil
}

func TestEveryFormatIsSignedAndCarriesTheExactBytes(t *testing.T) {
	event := func(r *received) ([]byte, error) {
		events, err := cloudevent.Decode(cloudevent.ModeOf(r.Header), r.Header, []byte(r.body))
		if err != nil {
			return nil, err
		}
		return events[0].Body, nil
	}
	for format, decode := range map[Format]func(*received) ([]byte, error){
		Raw: func(r *received) ([]byte, error) { return []byte(r.body), nil },
		Envelope: func(r *received) ([]byte, error) {
			var e envelope.Envelope
			err := json.Unmarshal([]byte(r.body), &e)
			return e.Bytes(), err
		},
		CloudEventsBinary:     event,
		CloudEventsStructured: event,
	} {
		t.Run(string(format), func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.put("q", `"concurrency":1,"format":"`+string(format)+`"`, hub.QueueSettings{})
				bodies := []string{"", "\x00\xff\r\n", `{ "spaced" : 1 }`}
				w.publish("q", bodies...)
				w.pass(time.Second)
				for i, r := range w.wantRequests(len(bodies)) {
					if got, err := decode(r); err != nil || string(got) != bodies[i] {
						t.Errorf("%q came as %q (%v)", bodies[i], got, err)
					}
					if !signedBy(testSecret, r) || strings.Contains(r.body, "receipt") {
						t.Errorf("%q is badly signed, or gives away its receipt", r.body)
					}
				}
			})
		})
	}
}

func TestMessagesThatShareAnIDDoNotShareAWebhookID(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("q", "", hub.QueueSettings{})
		w.commit(message.Message{Topic: "q/a", ID: "v1.2"}, message.Message{Topic: "q/b", ID: "v1.2"})
		w.pass(time.Second)
		got := w.wantRequests(2)
		if a, b := got[0].Header.Get("Webhook-Id"), got[1].Header.Get("Webhook-Id"); a == b || strings.Contains(a+b, ".") {
			t.Errorf("the ids are %q and %q", a, b)
		}
	})
}

func TestRotationSignsWithBothSecretsUntilItEnds(t *testing.T) {
	inFakeTime(t, func(w *world) {
		next := NewSecret()
		w.put("q", "", hub.QueueSettings{})
		for i, step := range []struct {
			fields    string
			oldStands bool
		}{
			{`"rotate":true,"secret":"` + next + `"`, true},
			{`"rate":100`, true},
			{`"previous_secret":""`, false},
		} {
			w.putJSON("q", `{"url":"https://receiver.test/",`+step.fields+`}`, hub.QueueSettings{})
			w.pass(time.Second)
			w.publish("q", "m")
			w.pass(time.Second)
			if r := w.wantRequests(i + 1)[i]; !signedBy(next, r) || signedBy(testSecret, r) != step.oldStands {
				t.Errorf("after %s: new secret %v, old secret %v", step.fields, signedBy(next, r), signedBy(testSecret, r))
			}
		}
	})
}

func TestOneBadMessageDoesNotSinkItsBatch(t *testing.T) {
	for status, want := range map[int]counts{http.StatusBadRequest: {invalid: 1}, http.StatusInternalServerError: {dead: 1}} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(failing(status))
				w.put("q", `"batch":10,"rate":1`, attempts(3, time.Second))
				w.publish("q", slices.Insert(numbered("m", 49), 25, "bad")...)
				w.pass(time.Minute)
				w.wantQueue("q", want)
				total, largest := 0, 0
				for _, body := range w.accepted() {
					var batch envelope.Page
					w.must(json.Unmarshal([]byte(body), &batch))
					total, largest = total+len(batch.Messages), max(largest, len(batch.Messages))
				}
				if total != 49 || largest != 10 {
					t.Errorf("%d were accepted in batches of up to %d; want 49 and 10", total, largest)
				}
			})
		})
	}
}

func TestAwkwardTextNeverBreaksOrAddsAHeader(t *testing.T) {
	const awkward = " 温度 100%+\"x\"\r\nX-Added: yes "
	w, receiver := onLoopback(t)
	w.putJSON("q", `{"url":"`+receiver+`"}`, hub.QueueSettings{})
	w.commit(message.Message{
		Topic: "q/" + strings.ReplaceAll(awkward, "+", ""), ID: awkward, Key: awkward, ContentType: awkward, CorrelationID: []byte{0, 255},
		Headers: []message.Header{{Name: awkward, Value: awkward}, {Name: "Authorization", Value: "a&b=c"}},
	})
	hubbubtest.Eventually(w, "the requests have come", func() bool { return len(w.accepted()) == 1 })

	header := w.requests()[0].Header
	for name, want := range map[string]string{
		"Hubbub-Topic": "q/" + strings.ReplaceAll(awkward, "+", ""), "Hubbub-Id": awkward, "Hubbub-Key": awkward, "Hubbub-Content-Type": awkward,
		"Hubbub-Correlation-Id": "\x00\xff", "Content-Type": "application/octet-stream", "X-Added": "", "Authorization": "",
	} {
		if got, err := url.PathUnescape(header.Get(name)); err != nil || got != want {
			t.Errorf("%s is %q, want %q (%v)", name, got, want, err)
		}
	}
	if got, err := url.ParseQuery(header.Get("Hubbub-Headers")); err != nil || got.Get(awkward) != awkward || got.Get("Authorization") != "a&b=c" {
		t.Errorf("the message's headers came as %q (%v)", got, err)
	}

}
