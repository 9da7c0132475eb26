//go:build interop

package durability

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/storetest"
)

// A testCluster is three nodes in this process.
type testCluster struct {
	*testing.T
	configs []Config
	nodes   []*Store
}

// running bounds how many clusters share the machine. Starved of time, Raft never keeps a leader.
var running = make(chan struct{}, 2*runtime.GOMAXPROCS(0)+1)

var nodeNames = []string{"a", "b", "c"}

func planCluster(t *testing.T, dir string) *testCluster {
	running <- struct{}{}
	t.Cleanup(func() { <-running })
	configs, err := loopbackCluster(dir, nodeNames)
	must(t, err)
	c := &testCluster{t, configs, make([]*Store, len(configs))}
	t.Cleanup(func() {
		var closing sync.WaitGroup
		for _, node := range c.nodes {
			if node != nil {
				closing.Go(func() { _ = node.Close() })
			}
		}
		closing.Wait()
	})
	return c
}

func startCluster(t *testing.T) *testCluster {
	c := planCluster(t, t.TempDir())
	c.start(0, 1, 2)
	return c
}

func (c *testCluster) start(which ...int) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), 2*time.Minute)
	defer cancel()
	errs := make([]error, len(c.nodes))
	var opening sync.WaitGroup
	for _, i := range which {
		c.configs[i].Logger = testLogger(c).With("node", nodeNames[i])
		opening.Go(func() { c.nodes[i], errs[i] = Open(ctx, c.configs[i]) })
	}
	opening.Wait()
	must(c, errors.Join(errs...))
}

// roles returns the node that leads the log, and the two that do not.
func (c *testCluster) roles() (leader, follower, third int) {
	c.Helper()
	storetest.Eventually(c, "all nodes are current", func() bool {
		nodes, err := c.nodes[0].Nodes(c.Context())
		leader = slices.IndexFunc(nodes, func(n NodeStatus) bool { return n.Leader })
		return err == nil && len(nodes) == 3 && !slices.ContainsFunc(nodes, func(n NodeStatus) bool { return !n.Current })
	})
	return leader, (leader + 1) % 3, (leader + 2) % 3
}

func (c *testCluster) awaitReplica(i int, last uint64) {
	c.Helper()
	e, _ := c.nodes[i].current()
	storetest.Eventually(c, "the replica has caught up", func() bool { return e.replicaEnd(logStream) >= last })
}
