package bridge_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// A snapshot is a copy of a running hub's disk. Nothing in it says that it is a copy.
type snapshot struct {
	*memory.Store
	epoch uint64
}

func (s snapshot) Epoch() uint64 { return s.epoch }

func (s *site) snapshot() func(*hub.Config) {
	copied := snapshot{memory.New(), s.store.Epoch()}
	first, last, err := s.store.Bounds(s.Context())
	check(err)
	for i := first; i <= last; i++ {
		check(copied.Append(s.Context(), must(s.store.Read(s.Context(), i))))
	}
	return func(c *hub.Config) { c.Store = copied }
}

func wantNotice(part string, sites ...*site) {
	for _, s := range sites {
		s.Helper()
		s.await("its notice has "+part, func(b bridge.Description) bool { return strings.Contains(b.Notice, part) })
	}
}

func TestASiteThatIsPutBackIsReportedAndItsNewMessagesCross(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	edge.connect(address, `"out":["#"]`)
	for range 2 { // the second batch commits that the first was answered, so the copy knows the bridge
		edge.send("a", "before")
		cloud.take("all", 1)
		edge.awaitDrained()
	}
	snapshot := edge.snapshot()
	// Those of another bridge keep their time, so nothing but the body tells the new ones from the lost.
	forward := func(s *site, body string, n int) {
		s.publish(slices.Repeat([]message.Message{{Topic: "a", Body: []byte(body), Via: []string{"far"}, Time: time.Unix(1e9, 0)}}, n)...)
	}
	line.Deaf.Store(true) // so the cloud goes on remembering these numbers
	forward(edge, "lost", 5)
	cloud.take("all", 5)
	edge.stop()
	line.Cut()

	edge = newSite(t, snapshot)
	forward(edge, "new", 20)
	line.Mend()
	edge.awaitDrained()
	if q := must(cloud.admin.Queue(t.Context(), "all")); q.Ready != 20 {
		t.Errorf("%d of 20 new messages crossed", q.Ready)
	}
	wantNotice("dialling hub was restored", edge, cloud)
}

func TestAHubThatHasLostWhatItTookInIsReported(t *testing.T) {
	edge, cloud := pair(t)
	edge.connect(cloud.web.URL, `"out":["#"]`)
	edge.send("a", "kept")
	edge.awaitDrained()
	snapshot := cloud.snapshot()
	edge.send("a", "lost")
	edge.awaitDrained()

	cloud = newSite(t, snapshot)
	edge.put(cloud.web.URL, `"out":["#"]`)
	wantNotice("answering hub was restored", edge, cloud)
	edge.send("a", "new")
	cloud.want("all", "a kept", "a new")
}

func TestARotatedKeyGoesOnExactlyWhereItWas(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	const settings, grants = `"out":["up"], "in":["down"], "token":%q`, `{"publish":["up"], "subscribe":["down"], "rotate":true}`
	edge.connect(address, settings, cloud.key("site", grants))
	line.Deaf.Store(true)
	edge.send("up", "unanswered")
	cloud.want("all", "up unanswered")
	cloud.send("down", "waiting")
	rotated := cloud.key("site", grants)
	line.Cut()
	edge.put(address, settings, rotated)
	line.Mend()
	edge.send("up", "next")
	cloud.want("all", "down waiting", "up next")
	if b := edge.await("the other has come", func(b bridge.Description) bool { return b.Received == 1 }); b.Notice != "" {
		t.Error(b.Notice)
	}
}

func TestAKeyOfAnotherNameIsReportedAndTouchesNothingOfTheOld(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	const settings, grants = `"out":["up"], "in":["down"], "client_id":"c", "token":%q`, `{"publish":["up"], "subscribe":["down"]}`
	edge.connect(address, settings, cloud.key("old", grants))
	edge.send("up", "1")
	edge.awaitDrained()
	line.Cut()
	cloud.await("it is down", func(b bridge.Description) bool { return b.State == link.Down })
	cloud.send("down", "waiting")
	edge.put(cloud.web.URL, settings, cloud.key("new", grants))
	wantNotice("name of its credential has changed", edge, cloud)
	edge.send("up", "2")
	cloud.want("all", "up 1", "down waiting", "up 2")
	if b := cloud.bridges(); b[1].Name != "c@old" || b[1].Backlog != 1 || b[1].Notice != "" {
		t.Errorf("%+v", b)
	}
}

func TestAReplacedSiteIsReportedAndItsMessagesAreNew(t *testing.T) {
	for _, c := range []struct{ name, clientID, notice string }{
		{"under its client id", "site-7", "wiped or replaced"},
		{"as a stranger", "", "had the same credential"},
	} {
		t.Run(c.name, func(t *testing.T) {
			old, cloud := pair(t)
			const settings = `"out":["up"], "in":["down"], "client_id":%q`
			line, address := cloud.uplink()
			old.connect(address, settings, c.clientID)
			line.Deaf.Store(true) // so the cloud goes on remembering this message's number
			old.send("up", "old")
			cloud.want("all", "up old")
			old.stop()
			cloud.await("it is down", func(b bridge.Description) bool { return b.State == link.Down })
			cloud.send("down", "waiting")

			fresh := newSite(t)
			fresh.queue("down", "down")
			fresh.put("http://"+line.Addr, settings, c.clientID)
			fresh.send("up", "new")
			line.Cut()
			line.Mend()
			cloud.want("all", "down waiting", "up new")
			for _, s := range []*site{fresh, cloud} {
				s.await("it is reported", func(b bridge.Description) bool { return strings.Contains(b.Notice, c.notice) })
			}
			if c.clientID != "" {
				fresh.want("down", "down waiting")
			}
		})
	}
}

func TestSitesWithOneConfigurationDoNotMeet(t *testing.T) {
	first, cloud := pair(t)
	second := newSite(t)
	second.queue("all", "#")
	for _, s := range []*site{first, second} {
		s.connect(cloud.web.URL, `"in":["#"]`)
	}
	cloud.send("a", "for both")
	for _, s := range []*site{first, second} {
		s.want("all", "a for both")
	}

	first.connect(cloud.web.URL, `"in":["#"], "client_id":"same"`)
	cloud.await("it is there", func(b bridge.Description) bool {
		return strings.HasPrefix(b.Name, "same@") && b.State == link.Connected
	})
	second.put(cloud.web.URL, `"in":["#"], "client_id":"same"`)
	second.awaitError("its own client_id")
}
