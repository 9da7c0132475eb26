//go:build interop

package cluster

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestNodeThatMissedThePurgeCatchesUpByItself(t *testing.T) {
	t.Parallel()
	c := start(t, "--history-size", "64KiB")
	c.at[0].Must(http.MethodPut, "/v1/queues/owed", "{}", nil)
	c.at[0].Must(http.MethodPut, "/v1/queues/ballast", "{}", nil)
	absences := map[string]func(node int) (back func()){
		"down": func(node int) func() {
			c.nodes[node].Stop()
			return func() { c.restart(node) }
		},
		"wiped": func(node int) func() {
			c.wipe(node)
			return func() { c.restart(node) }
		},
		"cut off": func(node int) func() {
			c.isolate(node)
			return func() {
				c.breakConnections() // or what it missed would arrive after all
				c.mend()
				// Raft may replay the frames to its replica before the purge, and it may read them in time.
				hubbubtest.Eventually(t, "it has caught up, one way or the other", func() bool {
					return c.cursor(node) != "" && c.cursor(node) == c.cursor((node+1)%3)
				})
			}
		},
	}
	for name, leave := range absences {
		leader := c.settle()
		node := 2 // a follower, and not on duty
		if leader == node {
			node = 1
		}
		t.Log("node", node, "is", name)
		away, others := c.at[node], c.at[leader]
		var before entry
		others.Must(http.MethodPost, "/v1/queues/owed/messages", "before", &before)

		back := leave(node)
		others.Must(http.MethodPost, "/v1/queues/owed/messages", name, nil)
		others.Must(http.MethodPost, "/v1/topics/state?retain=true", name, nil)
		c.purge(leader)
		back()

		c.settle()
		page := browser(t, away, object{"topic": "state", "after": before.Cursor})
		next(t, page, "gap")
		away.Connect(hubbubtest.MQTT5, "state").Want("state", name)
		if owed := away.Take("owed"); len(owed) != 2 || owed[0].Body != "before" || owed[1].Body != name {
			t.Fatalf("it is owed %v", owed)
		}
	}
}

// cursor returns a node's newest cursor, or "" if it does not say.
func (c *cluster) cursor(node int) string {
	var now struct{ Cursor string }
	answer, _ := c.at[node].Do(http.MethodGet, "/v1/cursor", "")
	_ = json.Unmarshal([]byte(answer.Body), &now)
	return now.Cursor
}

// purge writes more than a node keeps in memory, and waits until that has gone from the disk again.
func (c *cluster) purge(node int) {
	const megabytes = 12
	for range megabytes {
		c.at[node].Must(http.MethodPost, "/v1/queues/ballast/messages", strings.Repeat("x", 1<<20), nil)
	}
	c.at[node].Must(http.MethodPost, "/v1/queues/ballast/purge", "", nil)
	c.at[node].Must(http.MethodPost, "/v1/topics/other", "", nil)
	hubbubtest.Eventually(c.t, "the log is purged", func() bool {
		var size int64
		_ = filepath.Walk(filepath.Join(c.nodes[node].Dir, "jetstream/$G/streams/LOG"), func(_ string, file fs.FileInfo, err error) error {
			if err == nil { // or it has just been deleted
				size += file.Size()
			}
			return nil
		})
		return size > 0 && size < megabytes<<20/2
	})
}
