package load

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

var threeNodes = Setup{Private: true, Cluster: true}

var clusterRows = []Row{
	clusterQueue("cluster-queue", "three nodes that fsync, each with the clients of the work-queue row", 3),
	clusterQueue("cluster-queue-few", "the same with those eight clients spread over the nodes", 1),
	{
		Name: "failover", About: "the longest that a publish at another node waits when the leader goes", Setup: threeNodes,
		Entrants: []Entrant{{Hubbub, "HTTP", failover}},
	},
}

func clusterQueue(name, about string, times int) Row {
	s := workQueue
	s.publishers, s.subscribers = times*s.publishers, times*s.subscribers
	return Row{Name: name, About: about, Setup: threeNodes, Entrants: []Entrant{
		{Hubbub, "HTTP", rate(queue{batch: batchSize}.protocol(), s)},
		{NATSFsync, "JetStream, 3 replicas", rate(jetStream{}.protocol(), s)},
	}}
}

func failover(t *trial) error {
	if err := loseLeader(t, "after a clean stop", func(n Node) { n.Stop() }); err != nil {
		return err
	}
	return loseLeader(t, "after kill -9", func(n Node) { n.Kill() })
}

// loseLeader publishes one message at a time, none of which may fail, until a while after the leader has gone.
func loseLeader(t *trial, figure string, end func(Node)) error {
	leader, err := t.awaitLeader()
	if err != nil {
		return err
	}
	survivor := t.Nodes[(leader+1)%len(t.Nodes)].HTTP
	l, err := t.connect(survivor)
	if err != nil {
		return err
	}
	defer l.Close()
	c, head, body := caller{link: l}, t.requestHead("POST", survivor+"/v1/topics/"+t.name), newBody(t.Size, 0)

	publishing, stop := context.WithCancel(t.ctx)
	var longest time.Duration
	var publisher errgroup.Group
	publisher.Go(func() (err error) {
		for err == nil && publishing.Err() == nil {
			start := time.Now()
			_, err = c.call(head, body)
			longest = max(longest, time.Since(start))
		}
		return err
	})
	time.Sleep(t.Duration / 4)
	end(t.Nodes[leader])
	time.Sleep(t.Duration)
	stop()
	if err := publisher.Wait(); err != nil {
		return err
	}
	t.record(figure, longest.Seconds(), seconds)
	return t.Nodes[leader].Start()
}

// awaitLeader returns the node that leads, once all are current.
func (t *trial) awaitLeader() (int, error) {
	type node struct{ Leader, Current bool }
	for start := time.Now(); time.Since(start) < patience && t.sleep(50*time.Millisecond) == nil; {
		var status struct{ Nodes []node }
		answer, err := t.call("GET", "/v1/cluster", "")
		if err == nil && json.Unmarshal(answer, &status) == nil && !slices.ContainsFunc(status.Nodes, func(n node) bool { return !n.Current }) {
			return slices.IndexFunc(status.Nodes, func(n node) bool { return n.Leader }), nil
		}
	}
	return 0, errors.New("the nodes did not all become current")
}
