package hub_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const jobs = "$queue/jobs"

func TestQueueKeepsItsMessagesAndLeasesAcrossARestart(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{Topics: []string{"orders/#", "orders/+"}})
		r.say("orders/1", "a")
		leased := r.take("jobs", "a")
		r.say(jobs, "b")
		r.restart()
		r.take("jobs", "b")
		r.ok(r.ack(leased...))
		r.ok(r.ack(leased...))
		r.pass(hub.DefaultLease)
		same(r, "attempt", r.take("jobs", "b")[0].Attempt, 2)
	})
}

func TestUnackedMessageComesBackAtItsDeadline(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{Lease: time.Minute})
		worker, _ := r.stream("jobs", 1)
		r.say(jobs, "a")
		first := worker.want("a")
		r.pass(time.Minute - time.Nanosecond)
		worker.want()
		r.pass(time.Millisecond)
		second := worker.want("a")
		same(r, "attempt", second[0].Attempt, 2)
		same(r, "id", second[0].MessageID(), first[0].MessageID())

		r.fails(r.ack(first...), code.LeaseLost)
		r.ok(r.ack(second...))
		r.fails(r.ack(first...), code.LeaseLost)
		r.ok(r.ack(second...))
	})
}

func TestLateAckCountsUntilTheMessageGoesToSomeoneElse(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.say(jobs, "a", "b")
		got := r.take("jobs", "a", "b")
		r.pass(time.Hour)
		r.ok(r.ack(got[0]))
		r.ok(r.settle(hub.Settlement{Verb: hub.Extend, After: new(time.Hour)}, got[1]))
		r.pass(59 * time.Minute)
		r.take("jobs")
	})
}

func TestFailuresFollowTheRetryScheduleIntoTheDeadLetters(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{MaxAttempts: 3, Retry: []time.Duration{time.Second, time.Minute}})
		worker, _ := r.stream("jobs", 1)
		id := r.say(jobs, "bad").ID()
		release := hub.Settlement{Verb: hub.Release, Description: "no such customer"}
		r.ok(r.settle(release, worker.want("bad")...))

		r.say(jobs, "good") // a waiting retry holds no slot
		r.ok(r.ack(worker.want("good")...))
		same(r, "delayed", r.info("jobs").Delayed, 1)
		r.pass(time.Second)
		r.ok(r.settle(release, worker.want("bad")...))
		r.pass(59 * time.Second)
		worker.want()
		r.pass(time.Second)
		r.ok(r.settle(release, worker.want("bad")...))

		dead := r.take("jobs:dead", "bad")[0]
		same(r, "note", [4]any{dead.Reason, dead.Description, dead.Attempts, dead.MessageID()}, [4]any{"max_attempts", "no such customer", 3, id})
		r.fails(r.settle(hub.Settlement{Verb: hub.Reject}, dead), code.Conflict)
		n, err := r.Redrive(r.t.Context(), "jobs:dead", nil)
		r.ok(err)
		same(r, "redriven", n, 1)
		same(r, "attempt", worker.want("bad")[0].Attempt, 1)
	})
}

func TestRejectedAndExpiredMessagesAreParkedApartForGood(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{TTL: time.Hour})
		r.say(jobs, "garbled")
		r.ok(r.settle(hub.Settlement{Verb: hub.Reject, Description: "not JSON"}, r.take("jobs", "garbled")...))
		r.send(message.Message{Topic: jobs, Body: []byte("short"), TTL: time.Minute})
		r.say(jobs, "long")
		r.pass(time.Minute)
		same(r, "dead", r.info("jobs").Dead, 1)
		r.pass(2 * time.Hour)
		same(r, "reason", r.take("jobs:dead", "short", "long")[1].Reason, "expired")
		same(r, "description", r.take("jobs:invalid", "garbled")[0].Description, "not JSON")
	})
}

func TestRetryingKeyBlocksOnlyItself(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{MaxAttempts: 2})
		for _, body := range []string{"a1", "a2", "b1", "b2"} {
			r.send(message.Message{Topic: jobs, Key: body[:1], Body: []byte(body)})
		}
		got := r.take("jobs", "a1", "b1")
		r.ok(r.settle(hub.Settlement{Verb: hub.Release, After: new(time.Second)}, got[0]))
		r.ok(r.ack(got[1]))
		r.ok(r.ack(r.take("jobs", "b2")...))
		r.restart()
		r.pass(time.Second)
		r.ok(r.settle(hub.Settlement{Verb: hub.Release}, r.take("jobs", "a1")...))
		r.take("jobs", "a2") // its head was dead-lettered, so the key moves on
	})
}

func TestConsumersShareFairlyAndGiveBackAtOnce(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		one, leaving := r.stream("jobs", 10)
		two, _ := r.stream("jobs", 10)
		r.say(jobs, "1", "2")
		one.setRoom(0)
		r.say(jobs, "3", "4")
		one.want("1")
		two.want("2", "4")
		leaving.Close()
		got := two.want("1", "3")
		same(r, "attempts of the seen and the unseen", [2]int{got[0].Attempt, got[1].Attempt}, [2]int{2, 1})
	})
}

func TestLongPollReturnsWithTheFirstMessageAndAnAbandonedOneTakesNone(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		ctx, abandon := context.WithCancel(r.t.Context())
		results := make(chan []hub.Delivery)
		for _, ctx := range []context.Context{ctx, r.t.Context()} {
			go func() {
				got, _ := r.Receive(ctx, "jobs", hub.ReceiveOptions{Max: 10, Wait: time.Minute})
				results <- got
			}()
			synctest.Wait()
		}
		abandon()
		r.bodies(<-results)
		r.say(jobs, "a")
		got := <-results
		r.bodies(got, "a")
		same(r, "attempt", got[0].Attempt, 1)
		same(r, "consumers", r.info("jobs").Consumers, 0)
	})
}

func TestReceiveStopsAtItsSizeLimitAndCostsTheRestNoAttempt(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		big := strings.Repeat("x", 1<<20-100)
		r.say(jobs, big, big, big, big, big)
		r.take("jobs", big, big, big, big)
		same(r, "attempt", r.take("jobs", big)[0].Attempt, 1)
	})
}

func TestCommitIsAllOrNothingAndSafeToRepeat(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.create("done", hub.QueueSettings{})
		r.say(jobs, "a")
		cm := hub.Commit{
			ID: "c1", Ack: []hub.Receipt{r.take("jobs", "a")[0].Receipt},
			Publish: []message.Message{msg("$queue/done", "answer"), msg("$queue/nowhere", "x")},
		}
		_, err := r.commit(cm)
		r.fails(err, code.UnknownQueue)
		same(r, "names the item", strings.HasPrefix(err.Error(), "publish[1]: "), true)
		same(r, "still leased", r.info("jobs").Leased, 1)

		cm.Publish = cm.Publish[:1]
		_, err = r.commit(cm)
		r.ok(err)
		r.restart()
		again, err := r.commit(cm)
		r.ok(err)
		same(r, "duplicate", again.Duplicate, true)
		cm.ID = "c2"
		_, err = r.commit(cm)
		r.fails(err, code.LeaseLost)
		r.take("done", "answer")
	})
}

func TestForgedReceiptIsRefused(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.say(jobs, "a")
		d := r.take("jobs", "a")[0]
		text := []byte(d.Receipt.String())
		text[0] = "AB"[text[0]%2]
		var err error
		d.Receipt, err = hub.ParseReceipt(string(text))
		r.ok(err)
		r.fails(r.ack(d), code.BadReceipt)
	})
}

func TestSameIDIsStoredOnceForTenMinutes(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		m := message.Message{Topic: jobs, ID: "x", Body: []byte("a")}
		first := r.send(m)
		r.restart()
		r.pass(9 * time.Minute)
		again := r.send(m)
		same(r, "answer", [2]any{again.Duplicate, again.Cursor}, [2]any{true, first.Cursor})
		r.pass(2 * time.Minute)
		r.send(m)
		r.take("jobs", "a", "a")
	})
}

func TestDelayedMessageGetsItsCursorWhenDueEvenIfTheHubWasDown(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{Topics: []string{"t"}})
		id := r.send(message.Message{Topic: "t", Body: []byte("later"), Delay: 48 * time.Hour}).ID()
		r.say("t", "now")
		same(r, "delayed", r.info("jobs").Delayed, 1)
		r.ok(r.hub.Close())
		r.pass(47 * time.Hour)
		r.open()
		live := r.listen("t")
		r.pass(time.Hour - time.Second)
		live.want()
		r.pass(time.Second)
		same(r, "id", live.want("later")[0].MessageID(), id)
		r.take("jobs", "now", "later")
	})
}

func TestContentFilterParksWhatItCannotJudge(t *testing.T) {
	story(t, func(r *rig) {
		_, err := r.PutQueue(r.t.Context(), "big", hub.QueueSettings{Topics: []string{"t"}, Where: "body.n >"}, nil)
		r.fails(err, code.BadRequest)
		r.create("big", hub.QueueSettings{Topics: []string{"t"}, Where: "body.n > 5"})
		r.say("t", `{"n":1}`, `{"n":9}`, `oops`)
		r.take("big", `{"n":9}`)
		same(r, "reason", r.take("big:invalid", "oops")[0].Reason, "filter_failed")
		same(r, "counted", r.info("big").Totals.FilterErrors, 1)
	})
}

func TestFullQueueRefusesUnlessToldToDrop(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{MaxMessages: 2})
		r.say(jobs, "a")
		_, err := r.commit(hub.Commit{Publish: []message.Message{msg(jobs, "b"), msg(jobs, "c")}})
		r.fails(err, code.QueueFull)
		r.create("jobs", hub.QueueSettings{MaxMessages: 2, DropOldest: true})
		r.say(jobs, "b", "c")
		r.take("jobs", "b", "c")
		same(r, "counted", r.hub.Stats().Dropped["overflowed"], 1)
	})
}

func TestOperatingAQueue(t *testing.T) {
	story(t, func(r *rig) {
		ctx := r.t.Context()
		first := r.say("t", "a").Cursor
		r.pass(time.Minute)
		r.say("t", "b", "c")
		_, err := r.PutQueue(ctx, "jobs", hub.QueueSettings{Topics: []string{"t"}}, &hub.Point{After: first})
		r.ok(err)
		r.pass(time.Minute)
		same(r, "oldest age", r.info("jobs").OldestAge, time.Minute)

		r.ok(r.PauseQueue(ctx, "jobs", true))
		r.take("jobs")
		page, err := r.Peek(ctx, "jobs", hub.Cursor{}, 1)
		r.ok(err)
		r.bodies(page.Messages, "b")
		same(r, "more", page.More, true)
		r.ok(r.PauseQueue(ctx, "jobs", false))
		r.ok(r.ack(r.take("jobs", "b", "c")...))

		n, err := r.Rewind(ctx, "jobs", hub.Point{})
		r.ok(err)
		same(r, "rewound", n, 3)
		leased := r.take("jobs", "a", "b", "c")
		r.send(message.Message{Topic: jobs, Delay: time.Hour})
		n, err = r.PurgeQueue(ctx, "jobs")
		r.ok(err)
		same(r, "purged", n, 4)
		r.fails(r.ack(leased[0]), code.LeaseLost)

		worker, _ := r.stream("jobs", 1)
		r.ok(r.DeleteQueue(ctx, "jobs"))
		worker.want()
		r.fails(worker.ended, code.UnknownQueue)
	})
}

func TestRequestGetsItsReplyAndNobodyElseCanListen(t *testing.T) {
	story(t, func(r *rig) {
		responder := r.as(r.Identity())
		requests := responder.listen("ask")
		go func() {
			time.Sleep(time.Second)
			var replyTo string
			requests.locked(func() { replyTo = requests.got[0].ReplyTo })
			if _, err := responder.Subscribe(hub.SubscribeOptions{Filters: []string{replyTo}}, r.inbox()); code.Of(err) != code.Forbidden {
				t.Errorf("listening on another's reply address: %v", err)
			}
			responder.Publish(new(msg(replyTo, "pong")), nil)
		}()
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
		defer cancel()
		reply, err := r.Request(ctx, new(msg("ask", "ping")))
		r.ok(err)
		same(r, "reply", string(reply.Body), "pong")
		_, err = r.Request(ctx, new(msg("nobody", "ping")))
		r.fails(err, code.Timeout)
	})
}

func TestStartSurvivesItsCallerLeaving(t *testing.T) {
	story(t, func(r *rig) {
		r.say("t", "1", "2")
		gone, cancel := context.WithCancel(r.t.Context())
		cancel()
		settings := hub.QueueSettings{Topics: []string{"t"}}
		_, _ = r.PutQueue(gone, "q", settings, &hub.Point{})
		_, err := r.PutQueue(r.t.Context(), "q", settings, &hub.Point{}) // the retry
		r.ok(err)
		r.take("q", "1", "2")
	})
}

func TestHubsOwnConsumerLosesNoAttemptWhenTheHubStops(t *testing.T) {
	var l link
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{MaxAttempts: 1})
		own, err := r.hub.Connect(hub.ConnOptions{Identity: r.Identity(), Protocol: "webhook", Internal: true})
		r.ok(err)
		b := r.inbox()
		k, err := own.Consume(r.t.Context(), "jobs", hub.ConsumeOptions{}, b)
		r.ok(err)
		k.Start()
		r.say(jobs, "a")
		b.want("a")
		l.down.Store(true) // so that it stops as in a crash, with no goodbye in the log
		r.ok(r.hub.Close())
		l.down.Store(false)
		r.open()
		same(r, "attempt", r.take("jobs", "a")[0].Attempt, 1)
	}, l.insert)
}
