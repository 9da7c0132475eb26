package webhook

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func attempts(n int, every time.Duration) hub.QueueSettings {
	return hub.QueueSettings{MaxAttempts: n, Retry: []time.Duration{every}}
}

// failing answers status to requests whose body holds "bad".
func failing(status int) responder {
	return func(w http.ResponseWriter, r *received) int {
		if !strings.Contains(r.body, "bad") {
			return http.StatusOK
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("cannot cope"))
		return status
	}
}

func TestALonePoisonMessageRunsOutOverAboutThreeDays(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(failing(http.StatusInternalServerError))
		w.put("q", "", hub.QueueSettings{})
		w.publish("q", "bad")
		w.pass(time.Hour / 2)
		w.stop()
		w.start()
		w.pass(87 * time.Hour)

		got := w.wantRequests(len(defaultRetry) + 1)
		jittered := false
		for i, delay := range defaultRetry {
			gap := got[i+1].at.Sub(got[i].at)
			if gap < delay || gap > delay*6/5+time.Second {
				t.Errorf("attempt %d came after %s, want %s and up to a fifth more", i+2, gap, delay)
			}
			jittered = jittered || gap > delay+time.Minute
			if got[i+1].Header.Get("Webhook-Id") != got[0].Header.Get("Webhook-Id") || got[i+1].Header.Get("Hubbub-Attempt") != strconv.Itoa(i+2) {
				t.Errorf("attempt %d has the headers %v", i+2, got[i+1].Header)
			}
		}
		if !jittered {
			t.Error("no delay had any jitter")
		}
		w.wantQueue("q", counts{dead: 1})
		if dead := w.peek("q:dead")[0]; dead.Description != "HTTP 500: cannot cope" {
			t.Errorf("the dead letter says %q", dead.Description)
		}
		w.wantEvents("q")
	})
}

func TestEachStatusHasItsFate(t *testing.T) {
	for want, statuses := range map[counts][]int{
		{}:           {200, 201, 202, 204, 299},
		{invalid: 1}: {400, 413, 422},
		{dead: 1}:    {301, 302, 307, 401, 404, 408, 429, 500, 503, refuse, hang},
	} {
		for _, status := range statuses {
			t.Run(strconv.Itoa(status), func(t *testing.T) {
				inFakeTime(t, func(w *world) {
					w.answer(always(status))
					w.put("q", "", attempts(2, time.Second))
					w.publish("q", "m")
					w.pass(time.Minute)
					w.wantQueue("q", want)
					w.wantRequests(1 + want.dead)
				})
			})
		}
	}
}

func TestInvalidMessagesDoNotCountAgainstTheEndpoint(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(failing(http.StatusUnprocessableEntity))
		w.put("q", "", hub.QueueSettings{})
		w.publish("q", numbered("bad", 50)...)
		w.pass(time.Second / 2)
		w.wantQueue("q", counts{invalid: 50})
		w.wantEvents("q")
	})
}

func TestGonePausesTheQueueAndKeepsItsBacklog(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(always(http.StatusGone))
		w.put("q", `"concurrency":4`, attempts(1, time.Second))
		w.publish("q", numbered("m", 30)...)
		w.pass(time.Hour)
		if q := w.wantQueue("q", counts{backlog: 30}); !q.Paused || q.Ready != 30 || len(w.requests()) > 4 {
			t.Fatalf("after %d requests the queue is %+v", len(w.requests()), q)
		}
		w.wantEvents("q", "gone")

		w.answer(always(http.StatusOK))
		w.must(w.conn.PauseQueue(w.Context(), "q", false))
		w.pass(time.Second)
		w.wantAccepted(numbered("m", 30)...)
	})
}

func TestRetryAfterHoldsTheWholeEndpoint(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"90":                            90 * time.Second,
		"0":                             minHold,
		"99999999999999999999999":       maxHold,
		"Sat, 01 Jan 2000 00:10:00 GMT": 10 * time.Minute, // fake time starts at that midnight
	} {
		t.Run(header, func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(func(w http.ResponseWriter, _ *received) int {
					w.Header().Set("Retry-After", header)
					return http.StatusTooManyRequests
				})
				w.put("q", "", attempts(1, time.Millisecond))
				w.publish("q", "first")
				w.pass(want / 2)
				w.answer(always(http.StatusOK))
				w.publish("q", "second")
				w.pass(want/2 - time.Millisecond)
				w.wantRequests(1)
				w.pass(100 * time.Millisecond)
				w.wantAccepted("first", "second")
			})
		})
	}
}

func TestAKeyKeepsItsOrderThroughRetriesAndHoldsUpNoOther(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(func(_ http.ResponseWriter, r *received) int {
			if r.body == "a0" && r.Header.Get("Hubbub-Attempt") != "3" {
				return http.StatusBadGateway
			}
			return http.StatusOK
		})
		w.put("q", "", attempts(5, time.Minute))
		for _, body := range []string{"a0", "b0", "a1", "b1", "a2", "b2"} {
			w.commit(message.Message{Topic: "q", Key: body[:1], Body: []byte(body)})
		}
		w.pass(time.Hour)
		if got, want := w.accepted(), []string{"b0", "b1", "b2", "a0", "a1", "a2"}; !slices.Equal(got, want) {
			t.Errorf("accepted %v, want %v", got, want)
		}
	})
}
