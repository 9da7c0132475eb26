package hub_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func persistent(id string) hub.SessionOptions {
	return hub.SessionOptions{ClientID: id, Expiry: hub.Forever}
}

func qos(n uint8, filter string) hub.Filter { return hub.Filter{Filter: filter, QoS: n} }

func TestOfflineSessionLosesNothingAndKeepsItsOrder(t *testing.T) {
	story(t, func(r *rig) {
		r.device(persistent("d"), qos(1, "t")).hangUp(hub.Goodbye{})
		want := r.flood(5000, numbered("t"))
		r.restart()
		d := r.device(persistent("d"))
		same(r, "present", d.Present, true)
		var got []hub.Delivery
		for batch := d.drain(); len(batch) > 0; batch = d.drain() {
			d.ackAll(batch)
			got = append(got, batch...)
		}
		r.bodies(got, want...)
		r.pass(10 * time.Millisecond)
		same(r, "owed", r.hub.Stats().OwedToSessions, 0)
	})
}

func TestOnlyWhatWasSentComesAgainAsADuplicateUnderTheSameID(t *testing.T) {
	story(t, func(r *rig) {
		d := r.device(persistent("d"), qos(1, "t"))
		d.setRoom(1)
		r.say("t", "sent", "unsent")
		before := d.want("sent")[0].MQTT
		d.hangUp(hub.Goodbye{})
		got := r.device(persistent("d")).want("sent", "unsent")
		same(r, "packet id", got[0].MQTT.PacketID, before.PacketID)
		same(r, "duplicates", [3]bool{before.Duplicate, got[0].MQTT.Duplicate, got[1].MQTT.Duplicate}, [3]bool{false, true, false})
	})
}

func TestExactlyOnceHoldsAcrossRestartsInBothDirections(t *testing.T) {
	story(t, func(r *rig) {
		publish := func(d *device) {
			m := message.Message{Topic: "t", Body: []byte("once"), ExactlyOnce: true}
			_, err := hub.Await(r.t.Context(), func(done func(hub.Published, error)) { d.PublishOnce(7, &m, done) })
			r.ok(err)
		}
		d := r.device(persistent("d"), qos(2, "t"))
		publish(d)
		sent := d.want("once")[0]
		d.Received(sent.Receipt, func(error) {})
		r.restart()

		d = r.device(persistent("d"))
		same(r, "to release", fmt.Sprint(d.Releasing), fmt.Sprint([]uint16{sent.MQTT.PacketID}))
		publish(d)
		r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: "c", Topic: "t", Schema: []byte(`false`)}))
		publish(d) // a new message would be refused now
		r.ok(r.DeleteChannel(r.t.Context(), "c"))
		d.want()
		d.Completed(sent.MQTT.PacketID)
		d.ReleaseInbound(7, func(bool, error) {})
		publish(d)
		d.want("once")
		same(r, "to release", len(r.device(persistent("d")).Releasing), 0)
	})
}

func TestOnePublishersMessagesKeepTheirOrderWhateverTheirQoS(t *testing.T) {
	for _, o := range []hub.SessionOptions{persistent("stored"), {ClientID: "transient"}} {
		story(t, func(r *rig) {
			d := r.device(o, qos(1, "t"), qos(0, "#"))
			d.setRoom(5)
			want := r.flood(4000, func(i int) message.Message {
				return message.Message{Topic: "t", Body: []byte(strconv.Itoa(i)), Volatile: i%2 == 1}
			})
			d.setRoom(-1)
			var got []hub.Delivery
			for batch := d.drain(); len(batch) > 0; batch = d.drain() {
				for _, m := range batch {
					if m.MQTT.QoS > 0 {
						d.Ack(m.Receipt)
					}
				}
				got = append(got, batch...)
			}
			r.bodies(got, want...)
		})
	}
}

func TestOverlappingSubscriptionsGiveOneCopyWithAllTheirOptions(t *testing.T) {
	for _, o := range []hub.SessionOptions{persistent("stored"), {ClientID: "transient"}} {
		story(t, func(r *rig) {
			r.send(retained("a/b", "old"))
			d := r.device(o, hub.Filter{Filter: "a/+", QoS: 1, ID: 1, NoLocal: true},
				hub.Filter{Filter: "a/#", ID: 2, NoLocal: true, RetainAsPublished: true, RetainHandling: 2})
			same(r, "retain flag", d.want("old")[0].MQTT.Retain, true)
			d.rig.say("a/b", "own")
			r.send(retained("a/b", "new"))
			m := d.want("new")[0].MQTT
			same(r, "options", fmt.Sprint(m.QoS, m.Retain, m.SubscriptionIDs), "1 true [1 2]")
		})
	}
}

func TestWillWaitsForItsDelayAndAfterAHubCrashForTheGrace(t *testing.T) {
	story(t, func(r *rig) {
		r.create("wills", hub.QueueSettings{Topics: []string{"gone"}, Lease: hub.MaxLease})
		options := func(id string, delay time.Duration) hub.SessionOptions {
			return hub.SessionOptions{ClientID: id, Expiry: time.Hour, Will: new(msg("gone", id)), WillDelay: delay}
		}
		r.device(options("polite", 0)).hangUp(hub.Goodbye{})
		r.device(options("back", time.Minute)).hangUp(hub.Goodbye{SendWill: true})
		r.device(options("late", time.Minute)).hangUp(hub.Goodbye{SendWill: true})
		r.device(options("back", 0))
		r.device(options("lost", 0))
		r.pass(59 * time.Second)
		r.take("wills")
		r.pass(time.Second)
		r.take("wills", "late")

		r.restart()
		r.pass(9 * time.Second)
		r.device(options("back", 0))
		r.take("wills")
		r.pass(time.Minute)
		r.take("wills", "lost")
		r.pass(time.Hour)
		same(r, "sessions left", r.hub.Stats().Sessions, 1)
	})
}

func TestTakeoverEndsTheOlderConnectionAndEventsTellItInOrder(t *testing.T) {
	story(t, func(r *rig) {
		events := r.listen("$events/clients/+")
		old := r.device(persistent("d"))
		r.device(persistent("d")).hangUp(hub.Goodbye{})
		_, err := old.rig.try(msg("t", "late"))
		r.fails(err, code.TakenOver)
		var order []string
		for _, e := range events.drain() {
			order = append(order, strings.TrimPrefix(e.Topic, "$events/clients/"))
		}
		same(r, "events", strings.Join(order, " "), "connected disconnected connected disconnected")
	})
}

func TestSharedSubscriptionsBacklogBelongsToTheGroup(t *testing.T) {
	story(t, func(r *rig) {
		one, two := r.device(persistent("1"), qos(1, "$share/g/t")), r.device(persistent("2"), qos(1, "$share/g/t"))
		r.say("t", "a", "b")
		one.want("a")
		two.ackAll(two.want("b"))
		one.hangUp(hub.Goodbye{})
		two.ackAll(two.want("a"))
		two.hangUp(hub.Goodbye{})
		r.say("t", "c")
		r.restart()
		r.device(persistent("1")).want("c")

		r.ok(r.DeleteSession(r.t.Context(), "1"))
		r.ok(r.DeleteSession(r.t.Context(), "2"))
		_, err := r.Queue(r.t.Context(), "$share/g/t")
		r.fails(err, code.UnknownQueue)
	})
}

func TestSessionBelongsToItsOwnerAndIsCheckedAgainOnResuming(t *testing.T) {
	story(t, func(r *rig) {
		holder := func(name string, filters ...string) *rig {
			return r.as(&access.Identity{Name: name, Grants: access.Grants{Subscribe: filters}})
		}
		holder("ada", "a", "b").device(persistent("d"), qos(1, "a"), qos(1, "b")).hangUp(hub.Goodbye{})
		r.say("a", "allowed")
		r.say("b", "no longer")
		_, err := holder("eve", "#").OpenSession(r.t.Context(), persistent("d"), r.inbox())
		r.fails(err, code.Forbidden)
		d := holder("ada", "a").device(persistent("d"))
		r.say("b", "nor this")
		d.want("allowed")
	})
}

func TestOldRetainedValueDoesNotFollowANewer(t *testing.T) {
	story(t, func(r *rig) {
		d := r.device(persistent("d"), qos(1, "config"))
		r.send(retained("config", "v1"))
		first := d.want("v1")
		d.subscribe(qos(1, "config")) // as client libraries do at each reconnect
		r.send(retained("config", "v2"))
		d.ackAll(append(first, d.want("v2")...))
		r.pass(time.Second)
		d.want()
	})
}

func TestClientThatCannotBeRefusedKeepsItsOrderPastAFullQueue(t *testing.T) {
	story(t, func(r *rig) {
		r.create("full", hub.QueueSettings{Topics: []string{"a"}, MaxMessages: 1})
		r.say("a", "filler")
		d := r.device(hub.SessionOptions{ClientID: "d", ClosesOnRefusal: true})
		d.rig.Publish(new(msg("a", "first")), nil)
		_, err := d.rig.try(msg("b", "second"))
		r.fails(err, code.QueueFull)
		r.device(hub.SessionOptions{ClientID: "d", ClosesOnRefusal: true}).rig.say("b", "on a new connection")
	})
}

func TestVolatileMessageHasItsTimeThoughAnotherSubscriberWantsNone(t *testing.T) {
	story(t, func(r *rig) {
		r.device(hub.SessionOptions{ClientID: "plain", Undated: true}, qos(0, "t"))
		dated := r.device(hub.SessionOptions{ClientID: "dated"}, qos(0, "t"))
		r.send(message.Message{Topic: "t", Body: []byte("now"), Volatile: true})
		same(r, "time", dated.want("now")[0].Time, time.Now().UTC())
	})
}
