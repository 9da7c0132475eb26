package hub_test

import (
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
)

func TestTheCatalogFollowsEachChangeAndGivesTheSameReasonAfterARestart(t *testing.T) {
	story(t, func(r *rig) {
		refuseAll := func(name, filter string) {
			r.ok(r.PutChannel(r.t.Context(), hub.Channel{Name: name, Topic: filter, Schema: []byte(`false`)}))
		}
		blamed := func(topic string) string {
			if _, err := r.try(msg(topic, "1")); err != nil {
				return strings.Split(err.Error(), `"`)[1]
			}
			return "nobody"
		}
		refuseAll("c", "old")
		refuseAll("b", "new")
		refuseAll("c", "new")
		refuseAll("a", "new")
		same(r, "on the topic that was given up", blamed("old"), "nobody")
		same(r, "on the shared topic", blamed("new"), "a")
		r.restart()
		same(r, "after a restart", blamed("new"), "a")
		r.ok(r.DeleteChannel(r.t.Context(), "a"))
		same(r, "after a delete", blamed("new"), "b")
		same(r, "channels", len(r.Channels()), 2)
	})
}
