package hub_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

var reader = access.Grants{Subscribe: []string{"public/#"}}

func TestAnsweringIsNoWayToStoreThings(t *testing.T) {
	story(t, func(r *rig) {
		_, err := r.as(&access.Identity{Grants: reader}).try(retained("$reply/made-up", "x"))
		r.fails(err, code.BadRequest)
		_, err = r.as(&access.Identity{Grants: access.Grants{DenyPublish: []string{"$reply/#"}}}).try(msg("$reply/x", ""))
		r.fails(err, code.Forbidden)

		hoarder := r.as(&access.Identity{Grants: reader})
		d := hoarder.device(persistent("d"))
		address := d.rig.ReplyPrefix() + "x"
		d.subscribe(qos(1, address))
		d.hangUp(hub.Goodbye{})
		hoarder.say(address, "x")
		same(r, "owed", r.hub.Stats().OwedToSessions, 1)
		r.pass(hub.MaxWait)
		same(r, "owed later", r.hub.Stats().OwedToSessions, 0)
	})
}

func TestRefusalsNameOnlyWhatTheClientMaySee(t *testing.T) {
	story(t, func(r *rig) {
		user := r.as(&access.Identity{Name: "u", Grants: access.Grants{Publish: []string{"merge/#"}}})
		r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: "payroll", Topic: "merger/#"}))
		r.create("payroll", hub.QueueSettings{})
		r.say("$queue/payroll", "x")
		_, undeclared := user.try(msg("merge/1", ""))
		r.store.SetDiskBytes(1 << 20)
		r.pass(2 * time.Second)
		_, full := user.try(msg("$reply/x", ""))
		r.fails(full, code.StoreFull)
		same(r, fmt.Sprint(undeclared, full), strings.Contains(fmt.Sprint(undeclared, full), "payroll"), false)
	}, func(c *hub.Config) { c.StrictChannels = true })
}

func TestAnonymousClientCannotPassForSomeoneElseNorLoseItsSession(t *testing.T) {
	story(t, func(r *rig) {
		anonymous, ada := r.as(&access.Identity{Grants: reader}), &access.Identity{Name: "ada"}
		anonymous.subscribe(hub.SubscribeOptions{Filters: []string{"public/room"}, Presence: true, PresenceName: "ada"})
		anonymous.device(persistent("kiosk"))
		members, err := r.Presence("public/room")
		r.ok(err)
		same(r, "name", members[0].Name, "guest-ada")
		_, err = r.as(ada).OpenSession(r.t.Context(), persistent("kiosk"), r.inbox())
		r.fails(err, code.Forbidden)

		r.device(persistent("from local mode"))
		same(r, "present", r.as(ada).device(persistent("from local mode")).Present, true)
	})
}

func TestWillThatBreaksAChannelsRulesKeepsNoDeviceOut(t *testing.T) {
	story(t, func(r *rig) {
		r.device(hub.SessionOptions{ClientID: "d", Will: new(msg("undeclared", "gone"))}).hangUp(hub.Goodbye{SendWill: true})
		r.take("hub:invalid", "gone")
	}, func(c *hub.Config) { c.StrictChannels = true })
}

func TestLimitsCountEveryFilterAndEveryStoredSession(t *testing.T) {
	story(t, func(r *rig) {
		r.listen("a", "b")
		_, err := r.Subscribe(hub.SubscribeOptions{Filters: []string{"c", "d"}}, r.inbox())
		r.fails(err, code.LimitReached)

		for i := range 50 {
			r.device(persistent(fmt.Sprint(i)), qos(1, strings.Repeat("x", 4000))).hangUp(hub.Goodbye{})
		}
		r.pass(2 * time.Second)
		_, err = r.as(r.Identity()).OpenSession(r.t.Context(), persistent("one more"), r.inbox())
		r.fails(err, code.StoreFull)
		same(r, "resumed", r.device(persistent("7")).Present, true)
	}, func(c *hub.Config) { c.Limits.Subscriptions, c.MaxStateBytes = 3, 300<<10 })
}
