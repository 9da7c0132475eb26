package hub_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func volatile(topic, body string) message.Message {
	return message.Message{Topic: topic, Body: []byte(body), Volatile: true}
}

func retained(topic, body string) message.Message {
	return message.Message{Topic: topic, Body: []byte(body), Retain: true}
}

// flood publishes n messages without waiting for each, and returns their bodies.
func (r *rig) flood(n int, build func(i int) message.Message) (bodies []string) {
	for i := range n {
		m := build(i)
		bodies = append(bodies, string(m.Body))
		r.Publish(&m, func(_ hub.Published, err error) {
			if err != nil {
				r.t.Errorf("message %d: %v", i, err)
			}
		})
	}
	_, err := r.commit(hub.Commit{})
	r.ok(err)
	return bodies
}

func numbered(topic string) func(int) message.Message {
	return func(i int) message.Message { return msg(topic, strconv.Itoa(i)) }
}

func TestResumeOverWildcardsHasNoGapAndNoRepeat(t *testing.T) {
	story(t, func(r *rig) {
		seen := r.say("site/1/alarm", "seen").Cursor
		var want []string
		for i, body := range r.flood(20_000, func(i int) message.Message {
			return msg(fmt.Sprintf("site/%d/%s", i%7, []string{"alarm", "noise"}[i%2]), strconv.Itoa(i))
		}) {
			if i%2 == 0 {
				want = append(want, body)
			}
		}
		r.restart()
		b := r.subscribe(hub.SubscribeOptions{Filters: []string{"site/+/alarm", "site/3/alarm"}, After: seen})
		r.say("site/9/alarm", "live")
		b.want(append(want, "live")...)
		same(r, "gaps", b.gaps, 0)
	})
}

func TestStalledSubscriberCatchesUpInOrderAndSlowsNobody(t *testing.T) {
	story(t, func(r *rig) {
		slow, quick := r.listen("t"), r.listen("t")
		slow.setRoom(3)
		want := r.flood(5000, func(i int) message.Message {
			return message.Message{Topic: "t", Body: []byte(strconv.Itoa(i)), Volatile: i%3 == 0}
		})
		quick.want(want...)
		slow.setRoom(1000)
		slow.setRoom(-1)
		slow.want(want...)
	})
}

func TestSubscriberIsToldWhenTheHistoryHasMovedOn(t *testing.T) {
	story(t, func(r *rig) {
		stalled, quiet := r.listen("t"), r.listen("other")
		stalled.setRoom(0)
		old := r.say("t", "0").Cursor
		r.say("t", "1", "2")
		r.pass(2 * time.Hour)
		r.say("t", "3")

		resumed := r.subscribe(hub.SubscribeOptions{Filters: []string{"t"}, After: old})
		resumed.want("3")
		same(r, "gaps after an old cursor", resumed.gaps, 1)
		stalled.setRoom(-1)
		stalled.want("3")
		same(r, "gaps after a stall", stalled.gaps, 1)

		again := r.subscribe(hub.SubscribeOptions{Filters: []string{"other"}, After: quiet.position})
		again.want()
		same(r, "gaps for the quiet one", quiet.gaps+again.gaps, 0)

		r.store = memory.New()
		r.restart()
		foreign := r.subscribe(hub.SubscribeOptions{Filters: []string{"t"}, After: old})
		foreign.want()
		same(r, "gaps after another store's cursor", foreign.gaps, 1)
	}, func(c *hub.Config) { c.History = time.Hour })
}

func TestRetainedValuesComeFirstAndNeverAfterNewerOnes(t *testing.T) {
	story(t, func(r *rig) {
		want := r.flood(5000, func(i int) message.Message { return retained(fmt.Sprint("v/", i), strconv.Itoa(i)) })
		r.send(retained("v/cleared", "x"))
		r.send(retained("v/cleared", ""))
		r.send(message.Message{Topic: "v/brief", Body: []byte("x"), Retain: true, TTL: time.Second})
		r.pass(time.Second)

		b := r.inbox()
		b.room = 10
		s, err := r.Subscribe(hub.SubscribeOptions{Filters: []string{"v/#"}}, b)
		r.ok(err)
		s.Start()
		b.want(want[:10]...)
		r.send(retained("v/4999", "newer"))
		r.send(volatile("v/0", "newest"))
		b.setRoom(-1)
		got := b.want(append(want[10:], "newer", "newest")...)
		same(r, "marked", [2]bool{got[0].Retained, got[len(got)-2].Retained}, [2]bool{true, false})
	})
}

func TestLatestOnlySkipsToEachTopicsNewest(t *testing.T) {
	story(t, func(r *rig) {
		b := r.subscribe(hub.SubscribeOptions{Filters: []string{"#"}, LatestOnly: true})
		for _, isVolatile := range []bool{false, true} {
			b.setRoom(0)
			r.flood(100, func(i int) message.Message {
				return message.Message{Topic: fmt.Sprint("gauge/", i%2), Body: []byte(strconv.Itoa(i)), Volatile: isVolatile}
			})
			b.setRoom(-1)
			b.want("98", "99")
		}
	})
}

func TestVolatileMessageIsStoredOnlyIfSomethingDurableWantsIt(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{Topics: []string{"bound"}})
		r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: "c", Topic: "declared", StoreVolatile: true}))
		b := r.listen("#")
		for topic, stored := range map[string]bool{"free": false, "bound": true, "declared": true} {
			same(r, topic+" has a cursor", !r.send(volatile(topic, "x")).Cursor.IsZero(), stored)
			b.want("x")
		}
	})
}

func TestVolatileFloodForAStalledSubscriberIsBoundedAndCounted(t *testing.T) {
	story(t, func(r *rig) {
		b := r.listen("t")
		b.setRoom(0)
		r.flood(20, func(int) message.Message { return volatile("t", strings.Repeat("x", 1<<20)) })
		b.setRoom(-1)
		got, dropped := len(b.drain()), int(r.hub.Stats().Dropped["slow_subscriber"])
		same(r, "delivered and dropped", [2]int{got, dropped}, [2]int{7, 13})
	})
}

func TestHistoryPagesBothWays(t *testing.T) {
	story(t, func(r *rig) {
		r.say("t", "1", "2")
		r.pass(time.Minute)
		since := time.Now()
		r.say("other", "x")
		r.say("t", "3", "4", "5")
		page := func(q hub.HistoryQuery, more bool, want ...string) hub.Cursor {
			q.Filters, q.Limit = []string{"t"}, 2
			p, err := r.History(r.t.Context(), q)
			r.ok(err)
			r.bodies(p.Messages, want...)
			same(r, "more", p.More, more)
			return p.Next
		}
		next := page(hub.HistoryQuery{Since: since}, true, "3", "4")
		same(r, "end", page(hub.HistoryQuery{After: next}, false, "5"), r.hub.Cursor())
		next = page(hub.HistoryQuery{Backward: true}, true, "4", "5")
		next = page(hub.HistoryQuery{Backward: true, Before: next}, true, "2", "3")
		page(hub.HistoryQuery{Backward: true, Before: next}, false, "1")
	})
}

func TestPresenceIsPerNameAndLeavesNoGhosts(t *testing.T) {
	story(t, func(r *rig) {
		r.create("log", hub.QueueSettings{Topics: []string{"$presence/#"}})
		tab := func() *rig {
			tab := r.as(&access.Identity{Name: "ada", Grants: access.Grants{Subscribe: []string{"room"}}})
			tab.subscribe(hub.SubscribeOptions{Filters: []string{"room"}, Presence: true})
			return tab
		}
		one, two := tab(), tab()
		one.Close()
		two.Close()
		r.pass(time.Second)
		tab() // a reload
		r.pass(time.Minute)
		r.ok(r.ack(r.take("log", `{"event":"join","topic":"room","name":"ada"}`)...))
		r.restart()
		r.pass(time.Minute)
		r.take("log", `{"event":"leave","topic":"room","name":"ada"}`)
		members, err := r.Presence("room")
		r.ok(err)
		same(r, "members", len(members), 0)
	})
}

func TestDeliveryEndsWithTheRightsToIt(t *testing.T) {
	story(t, func(r *rig) {
		grants := access.Grants{Subscribe: []string{"a/#", "b"}, DenySubscribe: []string{"a/secret"}}
		var closed error
		user := *r
		user.Conn = r.connect(&access.Identity{Name: "u", Grants: grants, Expires: time.Now().Add(time.Minute)}, func(err error) { closed = err })
		a, b := user.listen("a/#"), user.listen("b")
		r.say("a/secret", "no")
		r.say("a/open", "yes")
		a.want("yes")

		grants.Subscribe = []string{"a/#"}
		r.ok(user.Reauthenticate(&access.Identity{Name: "u", Grants: grants, Expires: time.Now().Add(time.Hour)}))
		r.fails(b.ended, code.Forbidden)
		r.pass(59 * time.Minute)
		r.say("a/open", "still")
		a.want("still")
		r.pass(time.Minute)
		r.say("a/open", "too late")
		a.want()
		r.fails(closed, code.Unauthorized)
	})
}

func TestChannelsRefuseAndParkWhatBreaksTheirRules(t *testing.T) {
	story(t, func(r *rig) {
		r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: "readings", Topic: "site/+/temperature", Schema: []byte(`{"type":"number"}`)}))
		r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: "orders", Topic: "orders/#"}))
		r.restart()
		r.say("site/1/temperature", "21.5")
		_, err := r.try(msg("site/1/temperature", `"warm"`))
		r.fails(err, code.InvalidMessage)
		_, err = r.try(msg("site/1/temprature", "1"))
		same(r, "suggests: "+err.Error(), strings.Contains(err.Error(), "site/+/temperature"), true)
		same(r, "reason", r.take("hub:invalid", `"warm"`, "1")[0].Reason, "invalid_message")
	}, func(c *hub.Config) { c.StrictChannels = true })
}

func TestBadMessagesAreRefusedInOrderAndStoreNothing(t *testing.T) {
	story(t, func(r *rig) {
		b := r.listen("#")
		var got, want []code.Code
		for _, c := range []struct {
			m    message.Message
			want code.Code
		}{
			{msg("t", "fine"), ""},
			{msg("t/+", ""), code.BadTopic},
			{msg("$events/clients/connected", ""), code.Forbidden},
			{msg("$queue/nowhere", ""), code.UnknownQueue},
			{msg("t", strings.Repeat("x", 1<<20+1)), code.TooLarge},
			{message.Message{Topic: "t", Key: "a\x00"}, code.BadRequest},
			{message.Message{Topic: "t", Delay: 400 * 24 * time.Hour}, code.BadRequest},
			{message.Message{Topic: "t", ReplyTo: "#"}, code.BadTopic},
		} {
			want = append(want, c.want)
			r.Publish(&c.m, func(_ hub.Published, err error) {
				if got = append(got, ""); err != nil {
					got[len(got)-1] = code.Of(err)
				}
			})
		}
		b.want("fine")
		same(r, "answers", fmt.Sprint(got), fmt.Sprint(want))
	})
}

// A hiccup has no room once, as an outbox whose writer drains it a moment later.
type hiccup struct {
	*inbox
	over bool
}

func (h *hiccup) Deliver(d *hub.Delivery) bool {
	was := h.over
	h.over = true
	return was && h.inbox.Deliver(d)
}

func TestVolatileDoesNotOvertakeInOneFrame(t *testing.T) {
	story(t, func(r *rig) {
		b := r.inbox()
		s, err := r.Subscribe(hub.SubscribeOptions{Filters: []string{"t"}}, &hiccup{inbox: b})
		r.ok(err)
		s.Start()
		_, err = r.commit(hub.Commit{Publish: []message.Message{msg("t", "first"), {Topic: "t", Body: []byte("second"), Volatile: true}}})
		r.ok(err)
		b.want("first", "second")
	})
}

func TestOverlappingFiltersBringARetainedValueOnce(t *testing.T) {
	story(t, func(r *rig) {
		r.send(retained("r/1", "both"))
		r.send(retained("r/1/x", "one"))
		same(r, "values", len(r.listen("r/+", "r/#", "r/#").drain()), 2)
	})
}
