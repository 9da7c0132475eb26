//go:build interop

package cluster

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	faultList = flag.String("faults", "kill,pause,isolate,stop", "what happens to the leader, in order")
	faultsFor = flag.Duration("faults-for", 0, "then go on with random faults of every kind for this long")
	faultSeed = flag.Uint64("faults-seed", rand.Uint64(), "chooses those faults")
)

// A fault is done to one node, and returns what undoes it.
type fault struct {
	name   string
	inject func(c *cluster, node int) (undo func())
	// stalls is set if the other two nodes need not get on meanwhile.
	stalls bool
}

var faults = []fault{
	{name: "kill", inject: func(c *cluster, node int) func() {
		c.nodes[node].Kill()
		return func() { c.restart(node) }
	}},
	{name: "pause", inject: func(c *cluster, node int) func() {
		c.signal(node, syscall.SIGSTOP)
		return func() { c.signal(node, syscall.SIGCONT) }
	}},
	{name: "isolate", inject: func(c *cluster, node int) func() {
		c.isolate(node)
		return c.mend
	}},
	{name: "stop", inject: func(c *cluster, node int) func() {
		c.nodes[node].Stop()
		return func() { c.restart(node) }
	}},
	{name: "wipe", inject: func(c *cluster, node int) func() {
		c.wipe(node)
		return func() { c.restart(node) }
	}},
	{name: "cut-one-link", stalls: true, inject: func(c *cluster, node int) func() {
		c.sever(node, (node+1)%3)
		return c.mend
	}},
	{name: "kill-the-others", stalls: true, inject: func(c *cluster, node int) func() {
		c.nodes[(node+1)%3].Kill()
		c.nodes[(node+2)%3].Kill()
		return func() { c.restart((node+1)%3, (node+2)%3) }
	}},
	{name: "kill-all", stalls: true, inject: func(c *cluster, node int) func() {
		for i := range 3 {
			c.nodes[(node+i)%3].Kill()
		}
		return func() { c.restart(0, 1, 2) }
	}},
}

func TestPromisesHoldThroughFaults(t *testing.T) {
	c := start(t)
	w := startWorkload(t, c.at)
	leader := c.settle()
	suffer := func(f fault, node int, linger time.Duration) {
		began := time.Now()
		t.Logf("%s: %s at node %d; node %d leads", began.Format(time.TimeOnly), f.name, node, leader)
		undo := f.inject(c, node)
		if f.stalls {
			linger += time.Second // so that it is felt
		} else {
			w.advance((node+1)%3, (node+2)%3)
		}
		time.Sleep(linger)
		undone := time.Now()
		undo()
		w.advance(0, 1, 2)
		leader = c.settle()
		t.Logf("the longest pause in writes: %s during it, %s after", w.longestSilence(began, undone), w.longestSilence(undone, time.Now()))
	}

	w.advance(0, 1, 2)
	for name := range strings.SplitSeq(*faultList, ",") {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
		if i < 0 {
			t.Fatalf("there is no fault %q", name)
		}
		suffer(faults[i], leader, 0)
	}
	t.Log("-faults-seed", *faultSeed)
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for end := time.Now().Add(*faultsFor); time.Now().Before(end) && !t.Failed(); {
		// Either side of an election, of a node's expiry, and of the deadline of a commit.
		lingers := []time.Duration{0, 2 * time.Second, 8 * time.Second, 23 * time.Second}
		node := []int{leader, random.IntN(3)}[random.IntN(2)]
		suffer(faults[random.IntN(len(faults))], node, lingers[random.IntN(len(lingers))])
	}
	for promise, examples := range w.finish() {
		t.Errorf("%s: %q", promise, examples)
	}
}
