package main

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
	"github.com/hubbub-mq/hubbub/durability"
)

var clusterNodes = []string{"a", "b", "c"}

// clusterFlags returns the flags of each node, with its data under dir.
func clusterFlags(t *testing.T, dir string, extra ...string) (flags [][]string) {
	var peers []string
	for range clusterNodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close() // only at the end, so that the ports differ
		peers = append(peers, listener.Addr().String())
	}
	for i, node := range clusterNodes {
		flags = append(flags, append([]string{
			"--data", filepath.Join(dir, node), "--node", node, "--cluster", peers[i],
			"--peers", strings.Join(peers, ","), "--cluster-secret", "a-cluster-secret-for-tests",
		}, extra...))
	}
	return flags
}

// startNodes starts them all at once, since each waits for the others.
func startNodes(t *testing.T, flags [][]string) (nodes []*hubbubtest.Hub, clients []hubbubtest.Client) {
	nodes = make([]*hubbubtest.Hub, len(flags))
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() { nodes[i] = hubbubtest.Start(t, flags[i]...) })
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	for _, node := range nodes {
		clients = append(clients, node.As(""))
	}
	return nodes, clients
}

// awaitLeader waits until all nodes are current, and returns the one that leads.
func awaitLeader(t *testing.T, client hubbubtest.Client) int {
	t.Helper()
	var status server.ClusterStatus
	hubbubtest.Eventually(t, "all nodes are current", func() bool {
		client.Must(http.MethodGet, "/v1/cluster", "", &status)
		return !slices.ContainsFunc(status.Nodes, func(n durability.NodeStatus) bool { return !n.Current })
	})
	return slices.IndexFunc(status.Nodes, func(n durability.NodeStatus) bool { return n.Leader })
}

func TestClusterLosesItsLeadersMachineAndNothingElse(t *testing.T) {
	t.Parallel()
	dir, certificates := t.TempDir(), t.TempDir()
	wantRun(t, hubbubtest.Command(t, "cluster", "certs", certificates), 0, "--cluster-tls")
	nodes, clients := startNodes(t, clusterFlags(t, dir, "--cluster-tls", certificates))
	numbers := startCounting(t, clients...)
	numbers.advance(t)

	leader := awaitLeader(t, clients[0])
	survivor := nodes[(leader+1)%len(nodes)]
	wantRun(t, survivor.Command("cluster", "status"), 0, clusterNodes[leader]+"     yes")
	nodes[leader].Kill()
	numbers.advance(t)
	hubbubtest.Eventually(t, "the status fails", func() bool { return survivor.Command("cluster", "status").Run() != nil })
	wantRun(t, survivor.Command("cluster", "status"), 1, `"`+clusterNodes[leader]+`" is offline`)

	if err := os.RemoveAll(filepath.Join(dir, clusterNodes[leader])); err != nil {
		t.Fatal(err)
	}
	nodes[leader].Restart()
	for _, node := range nodes { // a rolling restart
		awaitLeader(t, node.As(""))
		node.Restart()
		numbers.advance(t)
	}
	numbers.stop()
	wantNumbers(t, clients[leader], numbers.acknowledged.Load())
}

func TestHubGoesFromOneNodeToThreeAndBack(t *testing.T) {
	t.Parallel()
	h, dir := hubbubtest.Start(t), t.TempDir()
	numbers := startCounting(t, h.As(""))
	last := numbers.advance(t)
	numbers.stop()
	h.Stop()

	flags := clusterFlags(t, dir)
	serve := []string{"serve", "--http", "127.0.0.1:0", "--mqtt", "off"}
	wantRun(t, h.Command(slices.Concat(serve, flags[0], []string{"--data", h.Dir})...), 1, "hubbub cluster convert")
	wantRun(t, h.Command("cluster", "convert", "--data", h.Dir, "--nodes", "a,b", "--to", dir), 1, "3 or 5")
	wantRun(t, h.Command("cluster", "convert", "--data", h.Dir, "--nodes", "a,b,c", "--to", dir), 0, "--node c")
	wantRun(t, h.Command(append(serve, "--data", filepath.Join(dir, "a"))...), 1, `node "a" of a cluster`)

	nodes, clients := startNodes(t, flags)
	file, restored := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	wantRun(t, nodes[1].Command("backup", file), 0)
	wantNumbers(t, clients[2], last)

	wantRun(t, h.Command("restore", file, "--data", restored), 0)
	h.Restart("--data", restored)
	wantNumbers(t, h.As(""), last)
}
