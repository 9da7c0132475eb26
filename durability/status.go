package durability

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// NodeStatus is one node of a cluster, as the leader of the log sees it.
type NodeStatus struct {
	Name    string `json:"name"`
	Leader  bool   `json:"leader"`
	Online  bool   `json:"online"`  // heard from lately
	Current bool   `json:"current"` // online and caught up
	Lag     uint64 `json:"lag"`     // in entries of the Raft log
}

// offlineAfter is three missed Raft heartbeats.
const offlineAfter = 3 * time.Second

// Nodes describes the cluster's nodes in order of name; a single node has none.
// Without a leader it fails, when ctx ends or after 20 s.
func (s *Store) Nodes(ctx context.Context) ([]NodeStatus, error) {
	if s.config.Cluster == nil {
		return nil, nil
	}
	info, err := persist(ctx, s, func(e *engine) (*server.StreamInfo, error) { return e.info(ctx, logStream) })
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errNoLeader
	} else if err != nil {
		return nil, err
	}
	nodes := []NodeStatus{{Name: info.Cluster.Leader, Leader: true, Online: true, Current: true}}
	for _, replica := range info.Cluster.Replicas {
		online := !replica.Offline && replica.Active > 0 && replica.Active < offlineAfter
		nodes = append(nodes, NodeStatus{Name: replica.Name, Online: online, Current: online && replica.Current, Lag: replica.Lag})
	}
	slices.SortFunc(nodes, func(a, b NodeStatus) int { return strings.Compare(a.Name, b.Name) })
	return nodes, nil
}
