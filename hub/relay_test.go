package hub_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestARelayStoresWhatItMayTogetherWithItsPosition(t *testing.T) {
	story(t, func(r *rig) {
		r.create("small", hub.QueueSettings{Topics: []string{"mine"}, MaxMessages: 2})
		site := r.as(&access.Identity{Name: "site", Grants: access.Grants{Publish: []string{"mine", "$queue/+"}}})
		position := func(n int) hub.RecordChange {
			return hub.RecordChange{Record: hub.Record{Kind: "position", Name: "site", Value: []byte(strconv.Itoa(n))}, Compare: true}
		}
		messages := []message.Message{msg("mine", "1"), msg("theirs", "2"), msg("$queue/none", "3"), msg("mine", "4"), msg("mine", "5")}
		refusals := make([]error, len(messages))

		n, err := site.Relay(r.t.Context(), messages, refusals, position)
		r.ok(err)
		same(r, "messages dealt with before the queue is full", n, 4)
		r.fails(refusals[1], code.Forbidden)
		r.fails(refusals[2], code.UnknownQueue)
		stored, _ := r.hub.Record("position", "site")
		same(r, "the position", string(stored), "4")
		_, err = site.Relay(r.t.Context(), messages[n:], refusals[n:], nil)
		r.fails(err, code.QueueFull)

		r.ok(r.ack(r.take("small", "1", "4")...))
		_, err = site.Relay(r.t.Context(), messages[n:], refusals[n:], position) // it assumes that there is none
		r.fails(err, code.Conflict)
		same(r, "messages stored under a stale position", r.info("small").Ready, 0)
	})
}

func TestOnlyAQueuesOneConsumerMayRelayIt(t *testing.T) {
	story(t, func(r *rig) {
		r.create("q", hub.QueueSettings{Topics: []string{"a"}})
		first, second := r.as(access.Local()), r.as(access.Local())
		r.ok(first.ConsumeAlone(r.t.Context(), "q", 1, noRoom{}))
		_, err := first.Relay(r.t.Context(), []message.Message{msg("a", "1"), msg("a", "2")}, make([]error, 2), nil)
		r.ok(err)
		r.fails(second.ConsumeAlone(r.t.Context(), "q", 1, noRoom{}), code.Conflict)
		same(r, "messages leased", r.info("q").Leased, 1)
		first.Close()
		r.ok(second.ConsumeAlone(r.t.Context(), "q", 1, noRoom{}))
	})
}

// noRoom is a receiver that takes nothing.
type noRoom struct{ hub.Receiver }

func (noRoom) Deliver(*hub.Delivery) bool { return false }

func TestOwesAnswersForMessagesInAnyOrder(t *testing.T) {
	story(t, func(r *rig) {
		r.create("odd", hub.QueueSettings{Topics: []string{"1"}})
		_, base := r.hub.Cursor().Parts()
		var messages []message.Message
		for i := 1; i <= 10; i++ {
			messages = append(messages, msg(strconv.Itoa(i%2), ""))
		}
		_, err := r.as(access.Local()).Relay(r.t.Context(), messages, make([]error, len(messages)), nil)
		r.ok(err)
		owes, err := r.hub.Owes("odd", []uint64{base + 1, base + 2, base + 9, base + 10, base + 11, base + 3, base + 4})
		r.ok(err)
		same(r, "what is owed", fmt.Sprint(owes), "[true false true false false true false]")
		owes, _ = r.hub.Owes("odd", []uint64{base + 1, base + 9})
		same(r, "what is owed far apart", fmt.Sprint(owes), "[true true]")
	})
}
