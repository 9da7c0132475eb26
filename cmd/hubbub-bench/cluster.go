//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

var clusterSecret = rand.Text()

// A cluster is the processes of one broker. In most rows there is one.
type cluster []*launch

func newCluster(setup load.Setup) cluster {
	if !setup.Cluster {
		return cluster{{Setup: setup}}
	}
	nodes, peers := make(cluster, 3), make([]string, 3)
	for i := range nodes {
		nodes[i] = &launch{Setup: setup, node: i, peers: peers}
		peers[i] = nodes[i].freeAddress()
	}
	return nodes
}

// start starts the nodes at once, since each may wait for the others.
func (c cluster) start(ctx context.Context) error {
	for _, l := range c {
		for _, listener := range l.held {
			l.note(listener.Close())
		}
		if l.err != nil {
			return l.err
		}
	}
	starting, ctx := errgroup.WithContext(ctx)
	for _, l := range c {
		starting.Go(func() error { return l.start(ctx) })
	}
	return starting.Wait()
}

func (c cluster) remove() (err error) {
	for _, l := range c {
		l.kill()
		err = errors.Join(err, os.RemoveAll(l.dir))
	}
	syscall.Sync() // or the next run's fsyncs wait while the file system frees the space
	return err
}

func (c cluster) target(ctx context.Context) load.Target {
	target := c[0].target
	target.Usage, target.DiskBytes = c.usage, c[0].diskBytes
	target.Restart = func() (time.Duration, error) { return c[0].restart(ctx) }
	if len(c) == 1 {
		return target
	}
	for _, l := range c {
		target.Nodes = append(target.Nodes, load.Node{
			HTTP: l.target.HTTP, Kill: l.kill,
			Stop:  func() { l.end(syscall.SIGTERM) },
			Start: func() error { return l.start(ctx) },
		})
	}
	var turn atomic.Uint32
	target.Balance = func(address string) string {
		first, next := c[0].target, c[int(turn.Add(1))%len(c)].target
		return map[string]string{first.HTTP: next.HTTP, first.MQTT: next.MQTT, first.Native: next.Native}[address]
	}
	return target
}

// usage is that of all nodes together.
func (c cluster) usage() (sum load.Usage, err error) {
	for _, l := range c {
		u, err := l.usage()
		if err != nil {
			return sum, err
		}
		sum.CPU += u.CPU
		sum.ResidentBytes += u.ResidentBytes
	}
	return sum, nil
}
