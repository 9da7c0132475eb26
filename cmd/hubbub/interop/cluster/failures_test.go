//go:build interop

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func TestWhatADeadNodeHeldPassesToTheOthers(t *testing.T) {
	t.Parallel()
	c := start(t)
	doomed, heir, third := c.at[0], c.at[1], c.at[2] // the first is on duty

	doomed.Must(http.MethodPut, "/v1/queues/tasks", `{"lease":"1h"}`, nil)
	doomed.Must(http.MethodPost, "/v1/queues/tasks/messages", "pulled", nil)
	pulled := leaseOne(doomed, "tasks")
	worker := browser(t, doomed, object{"topic": "$queue/tasks", "prefetch": 10})
	doomed.Must(http.MethodPost, "/v1/queues/tasks/messages", "streamed", nil)
	next(t, worker, "message")

	monitor := device(t, third, mqtttest.Options{}).Subscribe("wills", 1)
	device(t, doomed, withWill("returns"))
	device(t, doomed, withWill("gone"))
	watcher := browser(t, third, object{"topic": "$presence/room"})
	browser(t, doomed, object{"topic": "room", "presence": object{}})
	wantEvent(t, watcher, "join")

	c.nodes[0].Kill()
	heir.Must(http.MethodPost, "/v1/queues/tasks/messages", "sent to its credit", nil)
	device(t, heir, withWill("returns"))

	if got := []string{leaseOne(heir, "tasks").Body, leaseOne(third, "tasks").Body}; !slices.Equal(got, []string{"streamed", "sent to its credit"}) {
		t.Errorf("got %q", got)
	}
	third.Must(http.MethodPost, "/v1/ack", `{"receipts":["`+pulled.Receipt+`"]}`, nil)
	wantEvent(t, watcher, "leave")
	metrics, err := third.Do(http.MethodGet, "/metrics", "")
	if !strings.Contains(metrics.Body, `hubbub_node_live{node="a"} 0`) || !strings.Contains(metrics.Body, `hubbub_node_live{node="b"} 1`) {
		t.Errorf("the metrics do not say which nodes are alive: %v", err)
	}
	heir.Must(http.MethodPost, "/v1/topics/wills?delay=1s", "no more", nil)
	monitor.Take("gone", "no more")
}

func TestNodeCutOffAcknowledgesNothingTurnsUnreadyAndClosesItsClients(t *testing.T) {
	t.Parallel()
	c := start(t)
	leader := c.settle()
	alone, majority := c.at[leader], c.at[(leader+1)%3]
	var clients []*hubbubtest.Peer
	for _, protocol := range hubbubtest.Protocols {
		clients = append(clients, alone.Connect(protocol, "news"))
	}
	var before entry
	majority.Must(http.MethodPost, "/v1/topics/other", "", &before)
	var key struct{ Secret string }
	majority.Must(http.MethodPut, "/v1/keys/guest", `{"subscribe":["news"]}`, &key)
	guest := alone
	guest.Token = key.Secret

	c.isolate(leader)
	var meanwhile sync.WaitGroup
	defer meanwhile.Wait()
	meanwhile.Go(func() {
		if err := alone.Try(http.MethodPost, "/v1/topics/other", "in doubt"); !passing(err) {
			t.Errorf("a publish at the node that is cut off: %v", err)
		}
	})
	majority.Must(http.MethodPost, "/v1/topics/news", "missed", nil)
	majority.Must(http.MethodDelete, "/v1/keys/guest", "", nil)
	for _, protocol := range hubbubtest.Protocols {
		meanwhile.Go(func() {
			if peer, err := guest.Dial(protocol); err == nil && peer.Subscribe("news") == nil {
				t.Errorf("%s: a revoked key was let in", protocol)
			}
		})
	}
	hubbubtest.Eventually(t, "it is unready", func() bool { return !c.ready(leader) })
	for _, client := range clients {
		client.WantEnded()
	}
	meanwhile.Wait()
	if err := alone.Try(http.MethodPost, "/v1/topics/news", "refused"); !errors.Is(err, code.Unavailable) {
		t.Errorf("a publish once it has given up: %v", err)
	}

	c.mend()
	c.settle()
	if m := next(t, browser(t, alone, object{"topic": "news", "after": before.Cursor}), "message"); m.Body != "missed" {
		t.Errorf("got %+v", m)
	}
}

// The publishers never repeat a message. As behind a load balancer, a node gets none while it is being restarted.
func TestRollingRestartFailsNoPublish(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.at[0].Must(http.MethodPut, "/v1/queues/all", `{"topics":["numbers"]}`, nil)
	var inService [3]sync.Mutex
	var publishers crew
	var sent, longest atomic.Int64
	defer publishers.stop()
	for node := range c.nodes {
		publishers.repeat(func() {
			if !inService[node].TryLock() {
				return
			}
			defer inService[node].Unlock()
			began := time.Now()
			if err := c.at[node].Try(http.MethodPost, "/v1/topics/numbers", fmt.Sprint(sent.Add(1))); err != nil {
				t.Errorf("at node %d: %v", node, err)
			}
			longest.Store(max(longest.Load(), int64(time.Since(began))))
		})
	}
	// The lead may move to a node whose turn has passed, so the leader goes first.
	for leader, i := c.settle(), 0; i < len(c.nodes); i++ {
		node := (leader + i) % len(c.nodes)
		inService[node].Lock()
		c.restart(node)
		c.at[node].Leader()
		inService[node].Unlock()
		target := sent.Load() + 30
		hubbubtest.Eventually(t, "publishing goes on", func() bool { return sent.Load() >= target })
	}
	publishers.stop()

	var stored []hubbubtest.Message
	for taken := c.at[0].Take("all"); len(taken) > 0; taken = c.at[0].Take("all") {
		stored = append(stored, taken...)
	}
	if int64(len(stored)) != sent.Load() {
		t.Errorf("%d were acknowledged and %d stored", sent.Load(), len(stored))
	}
	t.Logf("the slowest of %d publishes took %s", sent.Load(), time.Duration(longest.Load()))
}
