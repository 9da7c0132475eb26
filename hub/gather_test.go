package hub_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestABusyNodeWaitsForInputAndALoneClientDoesNot(t *testing.T) {
	var waits, frames atomic.Int32
	var input chan struct{}
	story(t, func(r *rig) {
		input = make(chan struct{})
		r.say("lone", "1", "2", "3")
		same(r, "waits for a lone client", waits.Load(), 0)

		for waits.Load() == 0 {
			for range 100 {
				r.Publish(&message.Message{Topic: "burst"}, nil)
			}
			synctest.Wait()
		}
		before := frames.Load()
		for range 10 {
			r.Publish(&message.Message{Topic: "late"}, nil)
			synctest.Wait()
		}
		close(input)
		synctest.Wait()
		same(r, "frames for all that came meanwhile", frames.Load()-before, 1)
	}, func(c *hub.Config) {
		c.OnFrame = func(hub.FrameStats) { frames.Add(1) }
		c.AwaitInput = func() {
			waits.Add(1)
			<-input
		}
	})
}

func TestANodeStopsWaitingForInputThatIsSlowAndBringsNothing(t *testing.T) {
	const wait = 10 * time.Millisecond
	story(t, func(r *rig) {
		started := time.Now()
		for range 100 {
			r.flood(10, numbered("t"))
		}
		if took := time.Since(started); took != wait {
			t.Errorf("100 bursts took %s, want one wait of %s", took, wait)
		}
	}, func(c *hub.Config) { c.AwaitInput = func() { time.Sleep(wait) } })
}

func TestAcknowledgementsOfADrainingSessionShareFramesAndAreStoredSoon(t *testing.T) {
	var frames atomic.Int32
	story(t, func(r *rig) {
		r.device(persistent("d"), qos(1, "t")).hangUp(hub.Goodbye{})
		want := r.flood(20_000, numbered("t"))
		d := &device{rig: r.as(r.Identity())}
		d.inbox = d.rig.inbox()
		d.setRoom(10)
		var err error
		d.Session, err = d.rig.OpenSession(r.t.Context(), persistent("d"), d.inbox)
		r.ok(err)
		d.Start()
		got := d.drain()
		d.ackAll(got)
		r.pass(10 * time.Millisecond)
		same(r, "owed after a pause", r.hub.Stats().OwedToSessions, len(want)-10)

		before := frames.Load()
		for len(got) < len(want) {
			d.setRoom(10)
			batch := d.drain()
			if len(batch) == 0 {
				t.Fatalf("the session waits after %d messages", len(got))
			}
			d.ackAll(batch)
			got = append(got, batch...)
		}
		r.bodies(got, want...)
		if n := frames.Load() - before; n > 100 {
			t.Errorf("2,000 bursts of acknowledgements took %d frames", n)
		}
	}, func(c *hub.Config) { c.OnFrame = func(hub.FrameStats) { frames.Add(1) } })
}

func TestAVolatileFloodGivesWayByItsBytes(t *testing.T) {
	var waits atomic.Int32
	story(t, func(r *rig) {
		for _, c := range []struct{ messages, size, waits int }{{2000, 0, 0}, {20_000, 0, 9}, {10, 300_000, 10}} {
			waits.Store(0)
			publisher := r.as(r.Identity())
			for range c.messages {
				publisher.Publish(&message.Message{Topic: "t", Body: make([]byte, c.size), Volatile: true}, nil)
				time.Sleep(time.Microsecond)
			}
			same(r, "turns", int(waits.Load()), c.waits)
		}
	}, func(c *hub.Config) { c.AwaitInput = func() { waits.Add(1) } })
}
