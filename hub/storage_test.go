package hub_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func (r *rig) usedMiB() float64 {
	space, err := r.store.Space()
	r.ok(err)
	return float64(space.UsedBytes) / (1 << 20)
}

func (r *rig) lastFrame() uint64 {
	_, last, err := r.store.Bounds(r.t.Context())
	r.ok(err)
	return last
}

var filler = strings.Repeat("x", 100_000)

func TestSpaceComesBackThoughASleepingQueueIsOwedAMessageInEveryFrame(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.send(retained("value", "kept"))
		r.send(message.Message{Topic: jobs, Body: []byte("delayed"), Delay: time.Hour})
		var want []string
		for i := range 600 {
			want = append(want, fmt.Sprint(i))
			_, err := r.commit(hub.Commit{Publish: []message.Message{msg("noise", filler), msg(jobs, want[i])}})
			r.ok(err)
			time.Sleep(10 * time.Millisecond)
		}
		r.pass(10 * time.Second)
		if used := r.usedMiB(); used > 3 {
			t.Fatalf("the store uses %.1f MiB for 1 MiB of history and a few KiB owed", used)
		}
		idle := r.lastFrame()
		r.pass(30 * time.Minute)
		same(r, "last frame of an idle hub", r.lastFrame(), idle)

		r.restart()
		r.pass(30 * time.Minute)
		same(r, "oldest age in minutes", r.info("jobs").OldestAge.Truncate(time.Minute), time.Hour)
		r.take("jobs", append(want, "delayed")...)
		r.listen("value").want("kept")
	}, func(c *hub.Config) { c.HistoryBytes = 1 << 20 })
}

func TestUnderTrafficCarryingReadsSlowlyAndFreesSpaceAsItGoes(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.create("backlog", hub.QueueSettings{})
		var want []string
		for i := range 6000 {
			want = append(want, fmt.Sprint(i))
			_, err := r.commit(hub.Commit{Publish: []message.Message{msg(hub.QueuePrefix+"backlog", filler), msg(jobs, want[i])}})
			r.ok(err)
		}
		full := r.usedMiB()
		traffic := func(d time.Duration, size int) {
			for range d / (50 * time.Millisecond) {
				r.say("traffic", filler[:size])
				time.Sleep(50 * time.Millisecond)
			}
		}
		traffic(2*time.Second, 10_000)
		r.ok(r.DeleteQueue(r.t.Context(), "backlog"))
		traffic(9*time.Second, 10_000)
		if used := r.usedMiB(); used < full-9*33 || used > full-100 {
			t.Errorf("after 9 s of traffic the store has gone from %.0f to %.0f MiB", full, used)
		}
		traffic(4*time.Second, 10)
		if used := r.usedMiB(); used > 3 {
			t.Errorf("once all but quiet, the store uses %.1f MiB", used)
		}
		same(r, "owed", r.info("jobs").Ready, len(want))
		r.take("jobs", want[:1000]...)
	}, func(c *hub.Config) { c.HistoryBytes = 1 << 20 })
}

func TestTheHistoryIsNeverLargerThanTheStore(t *testing.T) {
	story(t, func(r *rig) {
		r.say("noise", filler)
		if s := r.hub.Stats(); s.HistoryBytes > s.StoreBytes {
			t.Errorf("%d bytes of history in a store of %d", s.HistoryBytes, s.StoreBytes)
		}
	})
}

func TestFullStoreGivesUpHistoryThenRefusesAndStillDrains(t *testing.T) {
	story(t, func(r *rig) {
		for range 400 { // more than fits, but owed to nobody
			r.say("noise", filler)
		}
		r.create("sleeper", hub.QueueSettings{})
		r.create("jobs", hub.QueueSettings{})
		for range 50 {
			r.say("$queue/sleeper", filler)
		}
		var err error
		accepted := -1
		for ; err == nil; accepted++ {
			_, err = r.try(msg(jobs, filler))
		}
		r.fails(err, code.StoreFull)
		same(r, "names the queue: "+err.Error(), strings.Contains(err.Error(), "queue jobs"), true)
		if used := r.usedMiB(); used > 16 || accepted < 60 {
			t.Fatalf("the store uses %.1f of 16 MiB, and took %d messages", used, accepted)
		}

		r.restart()
		for accepted > 0 {
			got, err := r.Receive(r.t.Context(), "jobs", hub.ReceiveOptions{Max: 10})
			r.ok(err)
			r.ok(r.ack(got...))
			accepted -= len(got)
		}
		r.pass(10 * time.Second)
		r.say(jobs, "again")
		same(r, "the sleeper's messages", r.info("sleeper").Ready, 50)
	}, func(c *hub.Config) { c.MaxStoreBytes = 16 << 20 })
}

func TestStateOverItsBudgetRefusesPublishesUntilItShrinks(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.flood(20_000, func(i int) message.Message { return message.Message{Topic: jobs, Key: fmt.Sprint(i)} })
		r.pass(2 * time.Second)
		_, err := r.try(msg(jobs, ""))
		r.fails(err, code.StoreFull)
		_, err = r.PurgeQueue(r.t.Context(), "jobs")
		r.ok(err)
		r.pass(2 * time.Second)
		r.say(jobs, "")
	}, func(c *hub.Config) { c.MaxStateBytes = 1 << 20 })
}

func TestRememberedIDsDoNotKeepTheHubFull(t *testing.T) {
	story(t, func(r *rig) {
		r.flood(12_000, func(i int) message.Message { return message.Message{Topic: "t", ID: fmt.Sprint(i)} })
		r.pass(3 * time.Hour) // ids last ten minutes
		r.say("t", "again")
	}, func(c *hub.Config) { c.MaxStateBytes = 1 << 20 })
}

func TestHistoryGoesFirstWhenMemoryIsShort(t *testing.T) {
	story(t, func(r *rig) {
		for range 15_000 { // owed to nobody
			r.say("t", "21.5")
			time.Sleep(10 * time.Millisecond)
		}
	}, func(c *hub.Config) { c.MaxStateBytes = 1 << 20 })
}

func TestSmallDiskKeepsASmallHistory(t *testing.T) {
	story(t, func(r *rig) {
		r.store.SetDiskBytes(500 << 20)
		seen := r.say("t", "seen").Cursor
		r.say("t", "missed")
		r.pass(3 * time.Second)
		b := r.subscribe(hub.SubscribeOptions{Filters: []string{"t"}, After: seen})
		b.want("missed")
	})
}

func TestRepeatedCommitSucceedsOnAFullStore(t *testing.T) {
	story(t, func(r *rig) {
		cm := hub.Commit{ID: "c", Publish: []message.Message{msg("t", "x")}}
		_, err := r.commit(cm)
		r.ok(err)
		r.store.SetDiskBytes(1 << 20)
		r.pass(5 * time.Second)
		_, err = r.commit(cm)
		r.ok(err)
	})
}

func TestGarbageBehindALargeBacklogDoesNotStopPublishing(t *testing.T) {
	story(t, func(r *rig) {
		r.create("sleeper", hub.QueueSettings{})
		for r.usedMiB() < 9 {
			r.flood(2000, func(int) message.Message { return msg("$queue/sleeper", filler[:128]) })
		}
		for range 100 { // owed to nobody
			r.say("noise", filler)
		}
		r.pass(time.Minute)
		idle := r.lastFrame()
		r.pass(time.Minute)
		same(r, "last frame of an idle hub", r.lastFrame(), idle)
	}, func(c *hub.Config) { c.MaxStoreBytes = 16 << 20 })
}
