//go:build interop

// Package cluster tests three processes of the real binary as one hub. It needs Linux, for 127.0.0.2.
package cluster

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestMain(m *testing.M) { os.Exit(hubbubtest.Run(m)) }

const admin = "an-admin-token-for-tests"

// A cluster is three nodes, and the network between them.
type cluster struct {
	t     *testing.T
	nodes hubbubtest.Cluster
	at    []hubbubtest.Client // an admin at each node
	*network
}

func start(t *testing.T, flags ...string) *cluster {
	c := &cluster{t: t, network: newNetwork(t)}
	c.nodes = hubbubtest.StartCluster(t, hubbubtest.ClusterPlan{
		Dir: t.TempDir(), Link: c.link,
		Flags: append(flags, "--admin-token", admin, "--allow-destinations", "127.0.0.1"),
	})
	c.at = c.nodes.As(admin)
	c.settle()
	t.Cleanup(func() {
		for _, node := range c.nodes {
			if strings.Contains(node.Log(), "states differ") {
				t.Error("the nodes compared their states, and they differ")
			}
		}
	})
	return c
}

func (c *cluster) ready(node int) bool { return c.at[node].Try(http.MethodGet, "/readyz", "") == nil }

// settle waits until every node is ready and current, and returns the leader.
func (c *cluster) settle() int {
	c.t.Helper()
	for i := range c.nodes {
		hubbubtest.Eventually(c.t, "node "+hubbubtest.NodeNames[i]+" commits", func() bool {
			return c.at[i].Try(http.MethodPost, "/v1/topics/probe", "") == nil && c.ready(i)
		})
	}
	return c.at[0].Leader()
}

func (c *cluster) signal(node int, signal syscall.Signal) {
	must(c.t, syscall.Kill(c.nodes[node].PID(), signal))
}

func (c *cluster) wipe(node int) {
	c.nodes[node].Kill()
	must(c.t, os.RemoveAll(c.nodes[node].Dir))
}

// restart starts nodes together, since none is ready without a majority.
func (c *cluster) restart(nodes ...int) {
	var starting sync.WaitGroup
	for _, i := range nodes {
		starting.Go(func() { c.nodes[i].Restart() })
	}
	if starting.Wait(); c.t.Failed() {
		c.t.FailNow()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
