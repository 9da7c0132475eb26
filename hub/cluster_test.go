package hub_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// clusterStory runs three hubs on one log. The first is on duty.
func clusterStory(t *testing.T, tell func(a, b, c *rig, links *[3]link), tweaks ...func(*hub.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		log, peers := memory.New(), memory.NewPeers()
		var nodes [3]*rig
		var links [3]link
		for i := range nodes {
			nodes[i] = &rig{t: t, store: log, tweaks: append([]func(*hub.Config){links[i].insert, func(c *hub.Config) {
				c.Node, c.Peers = fmt.Sprint("n", i), peers.Join()
			}}, tweaks...)}
			nodes[i].open()
		}
		tell(nodes[0], nodes[1], nodes[2], &links)
	})
}

func TestAnyNodeServesAnyClient(t *testing.T) {
	clusterStory(t, func(a, b, c *rig, _ *[3]link) {
		a.create("jobs", hub.QueueSettings{Topics: []string{"bound"}})
		live := c.listen("t")
		want := b.flood(100, numbered("t"))
		b.send(volatile("t", "volatile"))
		got := live.want(append(want, "volatile")...)
		a.subscribe(hub.SubscribeOptions{Filters: []string{"t"}, After: got[98].Cursor}).want("99")

		b.send(volatile("bound", "kept"))
		a.ok(a.ack(c.take("jobs", "kept")...))

		first := a.device(persistent("d"), qos(1, "t"))
		c.say("t", "x")
		first.want("x")
		b.device(persistent("d")).want("x")
		_, err := first.rig.try(msg("t", "late"))
		a.fails(err, code.TakenOver)
	})
}

func TestDeadNodesLeasesDutiesAndWillsPassToTheOthers(t *testing.T) {
	clusterStory(t, func(a, b, c *rig, links *[3]link) {
		a.create("jobs", hub.QueueSettings{Lease: hub.MaxLease})
		wills := c.listen("gone")
		for _, id := range []string{"moves", "stays"} {
			a.device(hub.SessionOptions{ClientID: id, Will: new(msg("gone", id))})
		}
		worker, _ := a.stream("jobs", 1)
		b.say(jobs, "work")
		worker.want("work")
		b.send(message.Message{Topic: jobs, Body: []byte("due"), Delay: 5 * time.Second})

		links[0].down.Store(true)
		a.pass(5 * time.Second)
		b.device(hub.SessionOptions{ClientID: "moves"})
		a.pass(30 * time.Second)
		c.take("jobs", "work", "due")
		wills.want("stays")
		same(a, "ready and on duty", [3]bool{a.hub.Ready(), a.hub.OnDuty(), b.hub.OnDuty()}, [3]bool{false, false, true})

		links[0].down.Store(false)
		a.pass(5 * time.Second)
		a.as(access.Local()).say("gone", "back")
		wills.want("back")
	})
}

func TestNodeThatMissedThePurgeCatchesUpAndAllAgree(t *testing.T) {
	clusterStory(t, func(a, _, c *rig, links *[3]link) {
		a.create("jobs", hub.QueueSettings{})
		a.say(jobs, "kept")
		links[2].down.Store(true)
		for range 100 {
			a.say("noise", filler)
		}
		a.pass(10 * time.Second)
		if first, _, _ := a.store.Bounds(a.t.Context()); first < 100 {
			a.t.Fatalf("the log still starts at frame %d", first)
		}
		links[2].down.Store(false)
		a.pass(2 * time.Minute) // past a comparison of hashes, which stops a node that differs
		c.as(access.Local()).take("jobs", "kept")
	}, func(c *hub.Config) { c.HistoryBytes = 0 })
}

func TestNodeWhoseStateDiffersStopsAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, peers := memory.New(), memory.NewPeers()
		var hubs []*hub.Hub
		for i := range 3 {
			config := hub.DefaultConfig()
			config.Store, config.Node, config.Peers = log, fmt.Sprint("n", i), peers.Join()
			if i == 2 {
				config.Store = misreading{log}
			}
			h, err := hub.Open(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			hubs = append(hubs, h)
		}
		r := &rig{t: t, hub: hubs[0]}
		r.as(access.Local()).send(retained("topic-a", "x"))
		r.pass(time.Minute)
		for i, h := range hubs {
			if err := h.Close(); (err != nil) != (i == 2) || i == 2 && !strings.Contains(err.Error(), "differs") {
				t.Errorf("node %d ended with %v", i, err)
			}
		}
	})
}

// A misreading store changes a topic on its way to Apply.
type misreading struct{ store.Store }

func (m misreading) Follow(ctx context.Context, after uint64) iter.Seq2[store.Frame, error] {
	return func(yield func(store.Frame, error) bool) {
		for frame, err := range m.Store.Follow(ctx, after) {
			frame.Data = bytes.ReplaceAll(frame.Data, []byte("topic-a"), []byte("topic-b"))
			if !yield(frame, err) {
				return
			}
		}
	}
}

func TestOutageOfTheClusterUsesUpNoLease(t *testing.T) {
	clusterStory(t, func(a, b, _ *rig, links *[3]link) {
		a.create("jobs", hub.QueueSettings{Lease: 10 * time.Second, Retry: []time.Duration{0}})
		a.say(jobs, "work")
		a.take("jobs", "work")
		setDown(links, true)
		a.pass(15 * time.Second)
		setDown(links, false)
		a.pass(8 * time.Second)
		b.take("jobs")
		a.pass(4 * time.Second)
		b.take("jobs", "work")
	})
}

// A node that starts knows only the time of the last frame, which the others' clocks have left behind.
func TestLeaseFromANodeThatStartedInAnOutageLastsItsTime(t *testing.T) {
	const lease = 4 * time.Second
	clusterStory(t, func(a, _, c *rig, links *[3]link) {
		a.create("jobs", hub.QueueSettings{Lease: lease, Retry: []time.Duration{0}})
		a.say(jobs, "work")
		c.ok(c.hub.Close())
		setDown(links, true)
		a.pass(12 * time.Second)
		links[2].down.Store(false)
		c.open()
		c.take("jobs", "work")
		setDown(links, false)
		a.pass(lease - time.Millisecond)
		c.take("jobs")
		a.pass(2 * time.Second)
		c.take("jobs", "work")
	})
}

func setDown(links *[3]link, down bool) {
	for i := range links {
		links[i].down.Store(down)
	}
}

func TestDeadNodeIsGivenUpWhileSettingsKeepChanging(t *testing.T) {
	clusterStory(t, func(a, _, _ *rig, links *[3]link) {
		links[2].down.Store(true)
		for i := range 20 {
			go func() { _, _ = a.PutQueue(a.t.Context(), fmt.Sprint("q", i), hub.QueueSettings{}, nil) }()
			a.pass(time.Second / 2)
		}
		same(a, "live", a.hub.Nodes()[2].Live, false)
	})
}

// Time stands still in an outage, so the node that holds the will never turns suspect.
func TestDeviceThatMovesInAnOutageIsRefusedAndNotLeftWaiting(t *testing.T) {
	clusterStory(t, func(a, b, _ *rig, links *[3]link) {
		a.device(hub.SessionOptions{ClientID: "d", Will: new(msg("gone", "d"))})
		synctest.Wait()
		setDown(links, true)
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
		defer cancel()
		_, err := b.OpenSession(ctx, hub.SessionOptions{ClientID: "d"}, b.inbox())
		b.fails(err, code.Unavailable)
		b.ok(ctx.Err())
	})
}

func TestNodesFromBeforeAConversionAreNotListedAsDown(t *testing.T) {
	story(t, func(r *rig) {
		alone := r.hub.Nodes()
		r.tweaks = append(r.tweaks, func(c *hub.Config) { c.Node, c.Peers = "a", memory.NewPeers().Join() })
		r.restart()
		same(r, "converted", fmt.Sprint(r.hub.Nodes()), fmt.Sprint([]hub.NodeInfo{{Name: "a", Live: true, OnDuty: true}}))
		r.tweaks = nil
		r.restart()
		same(r, "restored", fmt.Sprint(r.hub.Nodes()), fmt.Sprint(alone))
	})
}
