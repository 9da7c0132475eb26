package webhook

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestAnHourOfOutageWithARestartLosesNothing(t *testing.T) {
	for name, failure := range map[string]int{"refusing": refuse, "hanging": hang, "erring": http.StatusBadGateway} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(always(failure))
				w.put("q", "", attempts(1, time.Second)) // so that any attempt used is a dead letter
				w.publish("q", numbered("early", 100)...)
				w.pass(30 * time.Minute)
				w.stop()
				w.start()
				w.publish("q", numbered("late", 100)...)
				w.pass(30 * time.Minute)

				w.wantQueue("q", counts{backlog: 200})
				if status := w.service.Statuses()["q"]; status.Breaker != "open" || status.LastError == "" {
					t.Errorf("during the outage the status is %+v", status)
				}
				if n := len(w.requests()); n > 150 {
					t.Errorf("%d requests in the hour; want about one a minute", n)
				}

				w.answer(always(http.StatusOK))
				w.pass(time.Minute + defaultTimeout + time.Second)
				w.wantAccepted(append(numbered("early", 100), numbered("late", 100)...)...)
				w.wantQueue("q", counts{})
				w.wantEvents("q", "opened", "opened", "closed")
			})
		})
	}
}

func TestRecoveryRampsUp(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(always(refuse))
		w.put("q", `"concurrency":8`, hub.QueueSettings{})
		w.publish("q", numbered("m", 100)...)
		w.pass(time.Second / 2)
		before := len(w.requests())
		w.answer(slowly(time.Second))
		for _, want := range []int{1, 1, 2, 4, 8, 8} { // the probe, and then each round
			w.pass(time.Second)
			now := len(w.requests())
			if now-before != want {
				t.Fatalf("a round had %d requests, want %d", now-before, want)
			}
			before = now
		}
	})
}

func TestAPileOfPoisonDoesNotShutAHealthyEndpoint(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(failing(http.StatusInternalServerError))
		w.put("q", "", attempts(3, time.Minute))
		w.publish("q", numbered("bad", 12)...)
		w.pass(time.Hour)
		w.wantQueue("q", counts{backlog: 12}) // so far this looks like an outage

		w.publish("q", "good")
		w.pass(time.Hour)
		w.wantAccepted("good")
		w.wantQueue("q", counts{dead: 12})
		w.wantEvents("q", "opened", "closed")
	})
}

func TestANewURLIsTriedAtOnce(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(func(_ http.ResponseWriter, r *received) int {
			if r.Host == "fixed.test" {
				return http.StatusOK
			}
			return refuse
		})
		w.put("q", "", hub.QueueSettings{})
		w.publish("q", numbered("m", 20)...)
		w.pass(10 * time.Minute)
		w.putJSON("q", `{"url":"https://fixed.test/"}`, hub.QueueSettings{})
		w.pass(time.Second / 2)
		w.wantAccepted(numbered("m", 20)...)
	})
}

func TestStoppingUsesNoAttemptAndRepeatsNothingThatFinishes(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(func(rw http.ResponseWriter, r *received) int {
			if r.body == "m0" {
				return hang
			}
			return slowly(time.Second)(rw, r)
		})
		w.put("q", `"concurrency":3`, attempts(1, time.Second))
		w.publish("q", numbered("m", 20)...)
		w.pass(time.Second / 2)
		w.stop()
		w.answer(always(http.StatusOK))
		w.start()
		w.pass(time.Second)
		w.wantAccepted(numbered("m", 20)...)
		w.wantQueue("q", counts{})
	})
}

func TestNothingIsSentUntilTheHandshakeSucceeds(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.put("q", `"origin":"hub.test"`, attempts(1, time.Second))
		w.publish("q", "a", "b", "c")
		w.pass(10 * time.Minute)
		for _, r := range w.requests() {
			if r.Method != http.MethodOptions {
				t.Fatalf("a %s came without consent", r.Method)
			}
		}

		var posts []time.Time
		w.answer(func(w http.ResponseWriter, r *received) int {
			w.Header().Set("WebHook-Allowed-Origin", strings.ToUpper(r.Header.Get("WebHook-Request-Origin")))
			w.Header().Set("WebHook-Allowed-Rate", "6")
			return http.StatusOK
		})
		w.pass(2 * time.Minute)
		for _, r := range w.requests() {
			if r.Method == http.MethodPost && r.Header.Get("WebHook-Request-Origin") == "hub.test" {
				posts = append(posts, r.at)
			}
		}
		if len(posts) != 3 || posts[2].Sub(posts[0]).Round(time.Second) != 20*time.Second {
			t.Errorf("deliveries came at %v, want three at six a minute", posts)
		}
		w.wantQueue("q", counts{})
	})
}

func TestAnOutageThatMeetsOneMessageAtATimeLosesNothing(t *testing.T) {
	for name, failure := range map[string]int{"refusing": refuse, "hanging": hang, "erring": http.StatusBadGateway} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(always(failure))
				w.put("q", "", attempts(5, time.Minute))
				for _, body := range numbered("m", 10) {
					w.commit(message.Message{Topic: "q", Key: "one", Body: []byte(body)})
				}
				w.pass(time.Hour)
				w.answer(func(_ http.ResponseWriter, r *received) int {
					if r.Method == http.MethodOptions {
						return http.StatusMethodNotAllowed
					}
					return http.StatusOK
				})
				w.pass(2 * time.Minute)
				w.wantAccepted(numbered("m", 10)...)
				w.wantEvents("q", "opened", "closed")
			})
		})
	}
}

func TestAnEndpointThatComesBackDuringAProbeCostsNoAttempt(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(always(http.StatusBadGateway))
		w.put("q", "", attempts(knockFromAttempt, time.Second))
		w.publish("q", "m")
		w.pass(time.Hour)
		w.answer(func(http.ResponseWriter, *received) int {
			w.answer(always(http.StatusOK))
			return hang
		})
		w.pass(time.Hour)
		w.wantQueue("q", counts{})
	})
}

func TestAMessageThatAloneGoesUnansweredRunsOut(t *testing.T) {
	choking := func(_ http.ResponseWriter, r *received) int {
		if r.body == "bad" {
			return hang
		}
		return http.StatusMethodNotAllowed
	}
	for name, outage := range map[string]time.Duration{"on a healthy endpoint": 0, "after an outage": time.Hour} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(always(http.StatusBadGateway))
				w.put("q", "", attempts(8, time.Minute))
				w.publish("q", "bad")
				w.pass(outage)
				w.wantQueue("q", counts{backlog: 1})
				w.answer(choking)
				w.pass(time.Hour)
				w.wantQueue("q", counts{dead: 1})
				if breaker := w.service.Statuses()["q"].Breaker; breaker != BreakerClosed {
					t.Errorf("the breaker is %s", breaker)
				}
			})
		})
	}
}

func TestAnEndpointThatComesBackForAMomentLosesNothing(t *testing.T) {
	inFakeTime(t, func(w *world) {
		w.answer(always(refuse))
		w.put("q", "", attempts(3, time.Minute))
		w.publish("q", numbered("m", 10)...)
		w.pass(10 * time.Minute)
		w.answer(func(http.ResponseWriter, *received) int {
			w.answer(always(refuse))
			return http.StatusOK
		})
		w.pass(time.Hour)
		w.wantQueue("q", counts{backlog: 9})
		w.wantEvents("q", "opened", "closed", "opened")
	})
}

func TestAnOutageThatIsSlowToShowLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		fields  string
		failure int
	}{
		"one at a time": {`"concurrency":1`, hang},
		"at a low rate": {`"rate":0.1`, http.StatusBadGateway},
		"in one batch":  {`"batch":100`, refuse},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(w *world) {
				w.answer(always(c.failure))
				w.put("q", c.fields, attempts(1, time.Second))
				w.publish("q", numbered("m", 20)...)
				w.pass(25 * time.Second)
				w.stop()
				w.start()
				w.pass(time.Hour)
				w.wantQueue("q", counts{backlog: 20})
			})
		})
	}
}
