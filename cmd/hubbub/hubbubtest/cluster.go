package hubbubtest

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/quietport"
)

// NodeNames are the nodes of a [Cluster]. The first that is alive is on duty.
var NodeNames = []string{"a", "b", "c"}

// A ClusterPlan says how to start three nodes.
type ClusterPlan struct {
	Dir   string   // holds a directory for each node
	Flags []string // for all nodes
	// Link, if set, returns the address by which one node reaches another that listens on address.
	Link func(from, to int, address string) string
}

// NodeFlags chooses free ports, and returns the flags of each node.
func (p ClusterPlan) NodeFlags(t testing.TB) (flags [][]string) {
	var addresses []string
	for range NodeNames {
		listener, err := quietport.Listen()
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close() // only at the end, so that the ports differ
		addresses = append(addresses, listener.Addr().String())
	}
	for from, node := range NodeNames {
		peers := slices.Clone(addresses)
		for to := range peers {
			if p.Link != nil && to != from {
				peers[to] = p.Link(from, to, peers[to])
			}
		}
		flags = append(flags, append([]string{
			"--data", filepath.Join(p.Dir, node), "--node", node, "--cluster", addresses[from],
			"--peers", strings.Join(peers, ","), "--cluster-secret", "a-cluster-secret-for-tests",
		}, p.Flags...))
	}
	return flags
}

// A Cluster is the processes of one hub, in the order of [NodeNames].
type Cluster []*Hub

// StartCluster starts all the nodes at once, since each waits for the others.
func StartCluster(t testing.TB, plan ClusterPlan) Cluster {
	nodes := make(Cluster, len(NodeNames))
	var starting sync.WaitGroup
	for i, flags := range plan.NodeFlags(t) {
		starting.Go(func() {
			nodes[i] = Start(t, flags...)
			nodes[i].Dir = filepath.Join(plan.Dir, NodeNames[i])
		})
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	return nodes
}

// As returns a client of each node.
func (c Cluster) As(token string) (clients []Client) {
	for _, node := range c {
		clients = append(clients, node.As(token))
	}
	return clients
}

// Leader waits until the client's node finds all nodes current, and returns the one that leads.
func (c Client) Leader() int {
	c.T.Helper()
	type node struct{ Leader, Current bool }
	var status struct{ Nodes []node }
	Eventually(c.T, "all nodes are current", func() bool {
		answer, err := c.Do(http.MethodGet, "/v1/cluster", "")
		return err == nil && answer.Err() == nil && json.Unmarshal([]byte(answer.Body), &status) == nil &&
			!slices.ContainsFunc(status.Nodes, func(n node) bool { return !n.Current })
	})
	return slices.IndexFunc(status.Nodes, func(n node) bool { return n.Leader })
}
