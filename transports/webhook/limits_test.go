package webhook

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func slowly(d time.Duration) responder {
	return func(http.ResponseWriter, *received) int {
		time.Sleep(d)
		return http.StatusOK
	}
}

func TestConcurrencyIsUsedAndNotExceeded(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(slowly(10 * time.Second)) // the last wait far longer than the queue's lease
		w.put("q", `"concurrency":3`, hub.QueueSettings{Lease: time.Second, MaxAttempts: 1})
		w.publish("q", numbered("m", 30)...)
		w.pass(45 * time.Second)
		if q := w.wantQueue("q", counts{backlog: 18}); q.Leased > 3+spareRequests {
			t.Errorf("a slow endpoint holds %d leases", q.Leased)
		}
		w.pass(56 * time.Second)
		w.wantAccepted(numbered("m", 30)...)
		if w.maxBusy != 3 {
			t.Errorf("%d requests were in flight at once, want 3", w.maxBusy)
		}
	})
}

func TestRateSpacesRequests(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("q", `"rate":5`, hub.QueueSettings{})
		w.publish("q", numbered("m", 100)...)
		w.pass(9900 * time.Millisecond)
		w.wantRequests(50)
		w.pass(10 * time.Second)
		w.wantAccepted(numbered("m", 100)...)
	})
}

func TestAMessageThatExpiresWhileItWaitsIsNotSent(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("q", `"rate":0.1`, hub.QueueSettings{})
		w.commit(
			message.Message{Topic: "q", Body: []byte("first")},
			message.Message{Topic: "q", Body: []byte("fleeting"), TTL: 5 * time.Second},
			message.Message{Topic: "q", Body: []byte("last")},
		)
		w.pass(time.Minute)
		w.wantAccepted("first", "last")
	})
}

func TestLargeMessagesPassThroughABoundedInbox(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("q", `"rate":2`, attempts(1, time.Second))
		for range 12 {
			w.publish("q", strings.Repeat("x", 1<<20))
		}
		w.pass(7 * time.Second)
		w.wantRequests(12)
		w.wantQueue("q", counts{})
	})
}

func TestHangingEndpointsHoldUpNoOther(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(func(_ http.ResponseWriter, r *received) int {
			if strings.HasSuffix(r.URL.Path, "0") {
				return hang
			}
			return http.StatusOK
		})
		names := numbered("q", 100)
		for _, name := range names {
			w.put(name, "", hub.QueueSettings{})
		}
		for _, name := range names {
			w.publish(name, numbered("m", 30)...)
		}
		w.pass(time.Second)
		if got := len(w.accepted()); got != 90*30 {
			t.Errorf("%d were delivered before any request timed out, want %d", got, 90*30)
		}
	})
}

func TestDeletingTheQueueOrItsWebhookEndsDeliveries(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("deleted", "", hub.QueueSettings{})
		w.put("pulled", "", hub.QueueSettings{})
		w.pass(time.Second)
		w.must(w.conn.DeleteQueue(w.Context(), "deleted"))
		_, err := w.conn.PutQueue(w.Context(), "pulled", hub.QueueSettings{Topics: []string{"pulled"}}, nil)
		w.must(err)
		w.pass(time.Second)
		w.publish("pulled", "m")
		w.pass(time.Minute)
		w.wantRequests(0)
		if q := w.wantQueue("pulled", counts{backlog: 1}); q.Consumers != 0 || len(w.service.Statuses()) != 0 {
			t.Errorf("%d consumers and %v remain", q.Consumers, w.service.Statuses())
		}
	})
}

func TestSuccessesDoNotWashFailuresOutOfTheLog(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(failing(http.StatusInternalServerError))
		w.put("q", "", attempts(1, time.Second))
		w.publish("q", "bad")
		w.pass(time.Second)
		w.publish("q", numbered("m", 500)...)
		w.pass(time.Second)
		log := w.service.endpoint("q").journal.attempts()
		if oldest := log[len(log)-1]; len(log) != keptAttempts+1 || oldest.Status != 500 || oldest.Response != "cannot cope" {
			t.Errorf("the log has %d attempts, of which the oldest is %+v", len(log), oldest)
		}
		if got := w.service.Statuses()["q"].Requests; got[Delivered] != 500 || got[Failed] != 1 {
			t.Errorf("the counts are %v", got)
		}
	})
}
