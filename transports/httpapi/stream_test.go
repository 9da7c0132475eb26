package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// overBothProtocols runs test on each of the two ways in which a stream is served.
func overBothProtocols(t *testing.T, test func(*testing.T, site), tweaks ...func(*setup)) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			test(t, start(t, append(tweaks, func(s *setup) { s.http2 = http2 })...))
		})
	}
}

func TestAStreamResumesWithNoGapAndNoRepeat(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s site) {
		feed := s.follow("?topic=site/+/alarm&topic=other")
		first := s.publish("site/1/alarm", "two\nlines\r\n\ndata: forged")
		got, id := feed.message("two\nlines\r\n\ndata: forged")
		equal(t, "the id and the cursor", [2]string{id, got.Cursor}, [2]string{first.Cursor, first.Cursor})
		s.publish("other?volatile", "passing")
		_, id = feed.message("passing")
		equal(t, "the id of a volatile message", id, "")
		feed.close()

		s.publish("site/2/alarm", "missed")
		resumed := s.follow("/site/+/alarm?after="+feed.start.id, "Last-Event-ID: "+first.Cursor)
		equal(t, "where it starts", resumed.start.id, first.Cursor)
		s.publish("site/3/alarm", "live")
		resumed.message("missed")
		resumed.message("live")
		s.follow("/site/+/alarm?after=" + feed.start.id).message("two\nlines\r\n\ndata: forged")
	})
}

func TestARetainedValueComesFirstAndMovesNoPosition(t *testing.T) {
	s := start(t)
	s.publish("lamp?retain", "on")
	feed := s.follow("/lamp")
	if got, id := feed.message("on"); !got.Retain || id != "" {
		t.Errorf("the retained value: %+v with the id %q", got, id)
	}
	s.publish("lamp?retain", "off") // any sooner, and it may replace the value before that is sent
	if got, id := feed.message("off"); got.Retain || id == "" {
		t.Errorf("the live value: %+v with the id %q", got, id)
	}
}

func TestAStreamCutOffAmongItsRetainedValuesSaysSoAndStartsAfresh(t *testing.T) {
	s := start(t)
	s.publish("lamp/1?retain", "one")
	s.publish("lamp/2?retain", "two")
	lastID := s.follow("/lamp/+").start.id // as an EventSource has it after any of the values

	var through event
	for _, feed := range []*events{s.follow("/lamp/+", "Last-Event-ID: "+lastID), s.follow("/lamp/+?after=" + lastID)} {
		equal(t, "the id before the gap", feed.start.id, lastID)
		equal(t, "the event", feed.next(), event{name: "gap", data: "{}"})
		feed.message("one")
		feed.message("two")
		through = feed.block()
		equal(t, "the event after the values", through.name, "position")
	}

	s.publish("lamp/1?retain", "missed")
	s.follow("/lamp/+", "Last-Event-ID: "+through.id).message("missed")
}

func TestACursorOfAnotherStoreIsAGap(t *testing.T) {
	foreign := start(t).publish("a", "x").Cursor
	s := start(t)
	feed := s.follow("/a", "Last-Event-ID: "+foreign)
	equal(t, "the id before the gap", feed.start.id, foreign)
	equal(t, "the event", feed.next(), event{name: "gap", data: "{}"})
	s.publish("a", "goes on")
	feed.message("goes on")
	equal(t, "the history has a gap", s.page("/v1/history/a?after="+foreign).Gap, true)
	s.do("GET /v1/topics/a", "", "Last-Event-ID: 7").fails(400, code.BadCursor, "Last-Event-ID")
}

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s site) {
		feed := s.follow("/a")
		for comments := 0; comments < 3; {
			comments += strings.Count(feed.block().comment, ":\n")
		}
		s.publish("a", "x")
		feed.message("x")
	}, func(s *setup) { s.api.KeepAlive = 5 * time.Millisecond })
}

func TestAStalledReaderHoldsUpNobodyAndCatchesUp(t *testing.T) {
	body := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 256<<10)) }
	const count = 96 // more than the outbox may ever hold
	s := start(t)
	feed := s.follow("/a")
	for i := range count {
		s.publish("a", body(i))
	}
	for i := range count {
		if ev := feed.next(); !strings.Contains(ev.data[:100], fmt.Sprintf(`"body":"%dx`, i)) {
			t.Fatalf("event %d is %.100v", i, ev)
		}
	}
}

func TestAStreamEndsWithItsKeyItsClientOrTheAPI(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s site) {
		revoked := s.as("").follow("/a?token=" + s.withKey("k", `{"subscribe":["a"]}`).token)
		s.ok("DELETE /v1/keys/k", "")
		revoked.ends(code.Unauthorized)

		s.follow("/a").close()
		hubbubtest.Eventually(t, "the hub has forgotten both", func() bool { return len(s.streams()) == 0 })

		thrownOut := s.follow("/a")
		s.ok(fmt.Sprint("DELETE /v1/clients/", s.streams()[0]), "")
		thrownOut.ends(code.Disconnected)

		stopped := s.follow("/a")
		s.api.Close()
		stopped.ends(code.Unavailable)
	}, guarded)
}

// streams returns the client ids of the open event streams.
func (s site) streams() (ids []uint64) {
	type client struct {
		ID       uint64
		Protocol string
	}
	for _, c := range decode[struct{ Clients []client }](s.get("/v1/clients")).Clients {
		if c.Protocol == "sse" {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func TestHeadDoesNotStream(t *testing.T) {
	s := start(t)
	equal(t, "the type", s.ok("HEAD /v1/topics/a", "").header.Get("Content-Type"), "text/event-stream")
	equal(t, "open streams", len(s.streams()), 0)
}

func TestAStreamCanBePresent(t *testing.T) {
	s := start(t)
	s.get("/v1/presence/room").is(200, `{"members":[]}`)
	for range 2 {
		s.follow(`/room?presence&name=ann&info={"mood":"fine"}`)
	}
	var members []envelope.Member
	hubbubtest.Eventually(t, "both tabs are present", func() bool {
		members = decode[envelope.Members](s.get("/v1/presence/room")).Members
		return len(members) == 1 && members[0].Connections == 2
	})
	equal(t, "the member", members[0].Name+string(members[0].Info), `ann{"mood":"fine"}`)
}

func TestAnEventSourceIsNotTurnedAwayForGoodByAHubThatIsStopping(t *testing.T) {
	s := start(t)
	s.api.Close()
	got := s.ok("GET /v1/topics/a", "", "Accept: text/event-stream")
	equal(t, "the type", got.header.Get("Content-Type"), "text/event-stream")
	equal(t, "an empty line, which would clear its last event id", strings.Contains(got.body, "\n\n"), false)
	s.do("GET /v1/topics/a", "").fails(503, code.Unavailable, "stopping")
}
