package webhook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub"
)

// onLoopback returns a world that makes real connections, and the URL of its receiver.
func onLoopback(t *testing.T) (*world, string) {
	w := &world{T: t}
	receiver := httptest.NewServer(w)
	t.Cleanup(receiver.Close)
	w.config.Destinations.LocalMode = func() bool { return true }
	w.start()
	return w, receiver.URL
}

func (w *world) firstAttempt(queue string) Attempt {
	w.Helper()
	journal := &w.service.endpoint(queue).journal
	hubbubtest.Eventually(w, "there is an attempt", func() bool { return len(journal.attempts()) > 0 })
	attempts := journal.attempts()
	return attempts[len(attempts)-1]
}

func TestConnectionsAreReused(t *testing.T) {
	w, receiver := onLoopback(t)
	w.answer(func(w http.ResponseWriter, _ *received) int {
		_, _ = w.Write(make([]byte, 4*excerptBytes))
		return written
	})
	w.putJSON("q", `{"url":"`+receiver+`","concurrency":4}`, hub.QueueSettings{})
	w.publish("q", numbered("m", 300)...)
	hubbubtest.Eventually(t, "all have come", func() bool { return len(w.requests()) == 300 })
	connections := map[string]bool{}
	for _, r := range w.requests() {
		connections[r.RemoteAddr] = true
	}
	if len(connections) > 4 {
		t.Errorf("300 requests took %d connections", len(connections))
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	w, receiver := onLoopback(t)
	w.answer(func(w http.ResponseWriter, _ *received) int {
		w.Header().Set("Location", "/elsewhere")
		return http.StatusTemporaryRedirect
	})
	w.putJSON("q", `{"url":"`+receiver+`"}`, attempts(1, time.Second))
	w.publish("q", "m")
	if got := w.firstAttempt("q"); got.Outcome != Failed || got.Status != http.StatusTemporaryRedirect {
		t.Errorf("the attempt was %+v", got)
	}
	w.wantRequests(1)
}

func TestAHugeResponseIsCutOff(t *testing.T) {
	w, receiver := onLoopback(t)
	cutOff := make(chan bool, 1)
	w.answer(func(w http.ResponseWriter, _ *received) int {
		var err error
		for chunk, i := bytes.Repeat([]byte("x"), 1<<20), 0; err == nil && i < 256; i++ {
			_, err = w.Write(chunk)
		}
		cutOff <- err != nil
		return written
	})
	w.putJSON("q", `{"url":"`+receiver+`"}`, hub.QueueSettings{})
	w.publish("q", "m")
	if got := w.firstAttempt("q"); got.Outcome != Delivered || len(got.Response) != excerptBytes || !<-cutOff {
		t.Errorf("the outcome was %s, with %d bytes kept, or the response was read to its end", got.Outcome, len(got.Response))
	}
}

func TestTheDestinationIsCheckedAgainOnConnecting(t *testing.T) {
	w, receiver := onLoopback(t)
	w.putJSON("q", `{"url":"`+strings.Replace(receiver, "127.0.0.1", "localhost", 1)+`"}`, hub.QueueSettings{})
	w.stop()
	w.config.Destinations.LocalMode = nil
	w.start()
	w.publish("q", "m")
	if got := w.firstAttempt("q"); !strings.Contains(got.Error, "--allow-destinations") {
		t.Errorf("the attempt was %+v", got)
	}
	w.wantRequests(0)
}

func TestSecretsAreSentButNeverShown(t *testing.T) {
	inFakeTime(t, func(w *world) {
		var log bytes.Buffer
		w.stop()
		w.config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		w.start()
		w.answer(func(w http.ResponseWriter, r *received) int {
			_, password, _ := r.BasicAuth()
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintln(w, "echo", r.Header.Get("X-Key"), r.URL.RawQuery, password, testSecret)
			return http.StatusUnauthorized
		})
		w.putJSON("q", `{"url":"https://me:private-1@receiver.test/?key=private-2","headers":{"x-key":"private-3"},"secret":"`+testSecret+`"}`, attempts(1, time.Second))
		w.publish("q", "dies")
		w.pass(2 * time.Second)
		w.publish("q", numbered("m", 10)...)
		w.pass(time.Second / 2)

		r := w.requests()[0]
		if _, password, _ := r.BasicAuth(); password != "private-1" || r.URL.RawQuery != "key=private-2" || r.Header.Get("X-Key") != "private-3" {
			t.Errorf("the request went to %s with %v", r.URL, r.Header)
		}
		q := w.wantQueue("q", counts{backlog: 10, dead: 1})
		listed, err := json.Marshal([]any{w.service.Describe("q", q.Settings.Webhook), w.service.endpoint("q").journal.attempts()})
		w.must(err)
		for _, shown := range []string{string(listed), log.String(), w.peek("q:dead")[0].Description} {
			if !strings.Contains(shown, "401") || strings.Contains(shown, "private") || strings.Contains(shown, testSecret[len(secretPrefix):]) {
				t.Errorf("should tell of the failure and of no secret: %s", shown)
			}
		}
	})
}

func TestASilentEndpointTimesOut(t *testing.T) {
	w, receiver := onLoopback(t)
	w.answer(always(hang))
	w.putJSON("q", `{"url":"`+receiver+`","timeout":"50ms"}`, hub.QueueSettings{})
	w.publish("q", "m")
	if got := w.firstAttempt("q"); got.Outcome != Failed || got.Error != "no answer within 50ms" {
		t.Errorf("the attempt was %+v", got)
	}
}
