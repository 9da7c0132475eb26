package hub_test

import (
	"sync"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

var guest = &access.Identity{Name: "guest", Grants: access.Grants{Publish: []string{"#"}, Subscribe: []string{"#"}}}

// askUnlogged does at once all that a node answers without its log, and passes each outcome to check.
func askUnlogged(r *rig, check func(what string, err error)) (wait func()) {
	var asking sync.WaitGroup
	for what, ask := range map[string]func() error{
		"connect": func() error {
			c, err := r.hub.Connect(hub.ConnOptions{Identity: guest})
			if err == nil {
				c.Close()
			}
			return err
		},
		"subscribe": func() error { return errorOf(r.Subscribe(hub.SubscribeOptions{Filters: []string{"t"}}, r.inbox())) },
		"presence":  func() error { return errorOf(r.Presence("t")) },
		"volatile":  func() error { return errorOf(r.try(volatile("t", "here"))) },
	} {
		asking.Go(func() { check(what, ask()) })
	}
	return asking.Wait
}

func errorOf[T any](_ T, err error) error { return err }

func TestNodeThatIsCutOffServesNobodyOnceAChangeIsConfirmedWithoutIt(t *testing.T) {
	clusterStory(t, func(a, _, c *rig, links *[3]link) {
		client := c.as(guest)
		listener := client.listen("t")
		links[2].down.Store(true)
		a.ok(a.PutRecord(a.t.Context(), access.KeyKind, "some key", []byte("{}")))

		c.as(access.Local())          // the operator may still look in
		a.send(volatile("t", "afar")) // only its way to the log is cut
		askUnlogged(client, func(what string, err error) {
			if c := code.Of(err); c != code.Unavailable && c != code.OutcomeUnknown {
				t.Errorf("%s: got %v", what, err)
			}
		})()
		listener.want()
	})
}

func TestElectionOnlyDelaysWhatNeedsNoLog(t *testing.T) {
	clusterStory(t, func(a, _, _ *rig, links *[3]link) {
		client := a.as(guest)
		listener := client.listen("t")
		setDown(links, true)
		a.pass(7 * time.Second)
		wait := askUnlogged(client, func(what string, err error) {
			if err != nil {
				t.Errorf("%s: %v", what, err)
			}
		})
		a.pass(2 * time.Second)
		setDown(links, false)
		wait()
		listener.want("here")
	})
}
