package hub_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestFindSaysWhatBecameOfAMessageInEachQueue(t *testing.T) {
	story(t, func(r *rig) {
		for _, name := range []string{"a", "b", "c"} {
			r.create(name, hub.QueueSettings{Topics: []string{"t"}, MaxAttempts: 1})
		}
		places := func(id string) (text string) {
			found, err := r.Find(r.t.Context(), id)
			r.ok(err)
			for _, p := range found.Places {
				text += p.Queue + "=" + p.State + " "
			}
			return text
		}
		m := message.Message{Topic: "t", ID: "order-7", Body: []byte("x")}
		cursor := r.send(m).Cursor
		r.send(m) // a duplicate, which nobody is owed
		r.ok(r.ack(r.take("a", "x")...))
		r.ok(r.settle(hub.Settlement{Verb: hub.Release}, r.take("b", "x")...))
		same(r, "by id", places("order-7"), "a=absent b:dead=dead c=ready ")
		same(r, "by cursor", places(cursor.String()), places("order-7"))

		later := r.send(message.Message{Topic: "$queue/a", Delay: time.Minute}).ID()
		same(r, "delayed", places(later), "a=delayed ")
		r.pass(time.Minute)
		same(r, "due", places(later), "a=ready ")
		_, err := r.Find(r.t.Context(), "nothing")
		r.fails(err, code.NotFound)
	})
}

func TestTopicTreeShowsWhatIsStoredAndCountsWhileWatched(t *testing.T) {
	story(t, func(r *rig) {
		level := func(prefix string) string {
			l, err := r.Topics(hub.TopicQuery{Prefix: prefix})
			r.ok(err)
			return fmt.Sprint(l.Topics)
		}
		r.send(retained("site/1", "x"))
		r.say("site/2/door", "x")
		same(r, "stored", level("site/"), "[{1 0 0 0 true} {2 1 0 0 false}]")
		r.send(volatile("site/2/door", "x"))
		r.say("site/2", "x")
		same(r, "counted", level("site/"), "[{1 0 0 0 true} {2 1 1 2 false}]")
		r.pass(2 * time.Minute)
		same(r, "after a pause", level(""), "[{site 2 0 0 false}]")
	})
}

func TestTopicTreeComesInPagesAndCountsAllThatPassTheSearch(t *testing.T) {
	story(t, func(r *rig) {
		for _, name := range []string{"s/bx", "s/c", "s/", "s/dx", "s/ax"} {
			r.say(name, "x")
		}
		page := func(q hub.TopicQuery) (text string) {
			q.Limit = 2
			l, err := r.Topics(q)
			r.ok(err)
			for _, info := range l.Topics {
				text += info.Level + ","
			}
			return fmt.Sprint(text, l.Total)
		}
		same(r, "first", page(hub.TopicQuery{Prefix: "s/"}), ",ax,5")
		same(r, "second", page(hub.TopicQuery{Prefix: "s/", After: "ax"}), "bx,c,5")
		same(r, "searched", page(hub.TopicQuery{Prefix: "s/", After: "ax", Search: "x"}), "bx,dx,3")
		same(r, "below a leaf", page(hub.TopicQuery{Prefix: "s/c/"}), "0")
		same(r, "below nothing", page(hub.TopicQuery{Prefix: "no/such/"}), "0")
	})
}
