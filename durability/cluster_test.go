//go:build interop

package durability

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// TestCluster runs its stories all at once, whatever -parallel says: they mostly wait for elections.
// It is left out of `make test` because the race detector starves its two dozen servers of their heartbeats.
func TestCluster(t *testing.T) {
	t.Parallel()
	var stories sync.WaitGroup
	defer stories.Wait()
	for name, story := range map[string]func(*testing.T){
		"Contract":      clusterContract,
		"OverMutualTLS": clusterOverMutualTLS,
		"StoppingLeaderHandsOverAndAMinorityAcknowledgesNothing": stoppingLeaderHandsOverAndAMinorityAcknowledgesNothing,
		"AppendRidesOutTheDeathOfTheLeaderAndStoresOnce":         appendRidesOutTheDeathOfTheLeaderAndStoresOnce,
		"DamagedReplicaIsRefusedAndCatchesUpOnceWiped":           damagedReplicaIsRefusedAndCatchesUpOnceWiped,
		"NodeThatWasDownPastThePurgeCatchesUp":                   nodeThatWasDownPastThePurgeCatchesUp,
		"LaterOfTwoSavesWins":                                    laterOfTwoSavesWins,
		"SingleNodeIsConvertedOnACopy":                           singleNodeIsConvertedOnACopy,
	} {
		stories.Go(func() { t.Run(name, story) })
	}
}

func clusterContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) []store.Store {
		c := startCluster(t)
		return []store.Store{c.nodes[0], c.nodes[1]}
	})
}

func clusterOverMutualTLS(t *testing.T) {
	c, certificates := planCluster(t, t.TempDir()), t.TempDir()
	must(t, WriteCertificates(certificates))
	wantError(t, WriteCertificates(certificates), "already holds")
	for _, config := range c.configs {
		config.Cluster.TLSDir = certificates
	}
	c.start(0, 1, 2)
	leader, follower, third := c.roles()

	t.Run("carries volatile messages", func(t *testing.T) {
		storetest.RunPeers(t, c.nodes[0].Peers(), c.nodes[1].Peers(), c.nodes[2].Peers())
	})
	t.Run("holds off another node's purge for a backup", func(t *testing.T) {
		wantPurgeHeldOff(t, c.nodes[follower], c.nodes[leader])
	})
	t.Run("has no usable client port", func(t *testing.T) {
		e, _ := c.nodes[0].current()
		if _, err := nats.Connect(e.server.ClientURL(), nats.Timeout(time.Minute), nats.UserInfo(e.bulk.Opts.User, e.bulk.Opts.Password)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting gave %v", err)
		}
	})
	t.Run("reads the largest frame from the leader", func(t *testing.T) {
		frame := appendFrames(t, c.nodes[leader], 1, store.MaxFrameBytes)[0]
		e, _ := c.nodes[follower].current()
		stored, err := e.message(t.Context(), logStream, server.JSApiMsgGetRequest{LastFor: frameSubject})
		if err != nil || !bytes.HasPrefix(stored.Data, frame) {
			t.Errorf("the frame did not come back (%v)", err)
		}
	})

	must(t, c.nodes[third].Close())
	otherCertificates := t.TempDir()
	must(t, WriteCertificates(otherCertificates))
	for says, change := range map[string]func(*Cluster){
		"Authorization Violation": func(c *Cluster) { c.Secret += "x" },
		"certificate":             func(c *Cluster) { c.TLSDir = otherCertificates },
	} {
		config, cluster := c.configs[third], *c.configs[third].Cluster
		change(&cluster)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		config.Cluster, config.Logger = &cluster, slog.New(slog.NewTextHandler(cancelOn{says, cancel}, nil))
		if _, err := Open(ctx, config); !errors.Is(err, context.Canceled) {
			t.Errorf("a misconfigured node should have logged %q and stayed out; opening gave %v", says, err)
		}
		cancel()
	}
}

// cancelOn is a log that cancels when it sees a phrase.
type cancelOn struct {
	phrase string
	cancel func()
}

func (c cancelOn) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(c.phrase)) {
		c.cancel()
	}
	return len(line), nil
}

func stoppingLeaderHandsOverAndAMinorityAcknowledgesNothing(t *testing.T) {
	c := startCluster(t)
	frames := appendFrames(t, c.nodes[0], 5, 10)
	leader, follower, third := c.roles()

	must(t, c.nodes[leader].Close())
	frames = append(frames, appendFrames(t, c.nodes[follower], 5, 10)...)
	storetest.WantFrames(t, c.nodes[third], 0, frames...)
	storetest.Eventually(t, "the old leader shows as offline", func() bool {
		nodes, err := c.nodes[third].Nodes(t.Context())
		return err == nil && !nodes[leader].Online && nodes[follower].Online
	})

	must(t, c.nodes[third].Close())
	brief, cancel := context.WithTimeout(t.Context(), 3*attemptTimeout)
	defer cancel()
	if err := c.nodes[follower].Append(brief, []byte("alone")); err == nil {
		t.Error("one node of three acknowledged a frame")
	}
}

func appendRidesOutTheDeathOfTheLeaderAndStoresOnce(t *testing.T) {
	c := startCluster(t)
	leader, follower, third := c.roles()
	var frames [][]byte
	for i := range 40 {
		if i == 20 {
			e, _ := c.nodes[leader].current()
			go e.fail(errors.New("planted failure")) // stops without handing over, and restarts
		}
		frames = append(frames, []byte{byte(i)})
		must(t, c.nodes[follower].Append(t.Context(), frames[i]))
	}
	storetest.WantFrames(t, c.nodes[third], 0, frames...)
	storetest.WantFrames(t, c.nodes[leader], 0, frames...)
}

func damagedReplicaIsRefusedAndCatchesUpOnceWiped(t *testing.T) {
	c := startCluster(t)
	frames := appendFrames(t, c.nodes[0], 9, 2_200_000)
	saveCheckpoint(t, c.nodes[0], 9, 2, []byte("state"))
	c.awaitReplica(2, 9)
	must(t, c.nodes[2].Close())
	v := victim{T: t, directory: directory(c.configs[2].Dir)}

	v.removeBlock(2)
	_, err := Open(t.Context(), c.configs[2])
	wantError(t, err, "lost frames 4 to 6", "catches up")
	v.removeBlock(1)
	_, err = Open(t.Context(), c.configs[2])
	wantError(t, err, "lost its start: frames 2 to 6", "catches up")

	must(t, c.nodes[0].Purge(t.Context(), 2, true))
	must(t, os.RemoveAll(c.configs[2].Dir))
	c.start(2)
	c.awaitReplica(2, 9)
	wantState(t, c.nodes[2], []byte("state"))
	storetest.WantFrames(t, c.nodes[2], 1, frames[1:]...)
	must(t, c.nodes[2].Close())
	report, err := Check(t.Context(), c.configs[2].Dir)
	must(t, errors.Join(err, report.Damage()))
	if report.Epoch != c.nodes[0].Epoch() || report.First != 2 || report.Last != 9 {
		t.Errorf("the new replica holds %+v", report)
	}
}

func nodeThatWasDownPastThePurgeCatchesUp(t *testing.T) {
	c := startCluster(t)
	appendFrames(t, c.nodes[0], 2, 10)
	c.awaitReplica(2, 2)
	must(t, c.nodes[2].Close())
	frames := appendFrames(t, c.nodes[0], 12, 1_000_000) // enough for Raft to drop its own log
	saveCheckpoint(t, c.nodes[0], 14, 13, []byte("state"))
	must(t, c.nodes[0].Purge(t.Context(), 13, true))

	for range 2 {
		c.start(2)
		c.awaitReplica(2, 14)
		storetest.WantFrames(t, c.nodes[2], 12, frames[10:]...)
		wantState(t, c.nodes[2], []byte("state"))
		must(t, c.nodes[2].Close())
	}
}

func laterOfTwoSavesWins(t *testing.T) {
	c := startCluster(t)
	err := c.nodes[0].SaveCheckpoint(t.Context(), store.Checkpoint{}, func(w io.Writer) error {
		must(t, storetest.Writing(make([]byte, 2*chunkBytes))(w))
		saveCheckpoint(t, c.nodes[1], 0, 1, []byte("later"))
		return nil
	})
	if !errors.Is(err, errOvertaken) {
		t.Errorf("the earlier save gave %v", err)
	}
	wantState(t, c.nodes[0], []byte("later"))
}

func singleNodeIsConvertedOnACopy(t *testing.T) {
	single, to := t.TempDir(), t.TempDir()
	s := open(t, single)
	frames := appendFrames(t, s, 50, 100)
	saveCheckpoint(t, s, 30, 10, []byte("state"))
	must(t, s.Purge(t.Context(), 10, true))
	must(t, s.Close())
	before := fingerprint(t, single)

	c := planCluster(t, to)
	_, err := Open(t.Context(), Config{Dir: single, Cluster: c.configs[0].Cluster})
	wantError(t, err, "single node", "hubbub cluster convert")
	must(t, Convert(t.Context(), single, to, nodeNames))
	if fingerprint(t, single) != before {
		t.Error("the single node's directory was changed")
	}

	before = fingerprint(t, to)
	_, err = Open(t.Context(), Config{Dir: c.configs[0].Dir})
	wantError(t, err, `node "a" of a cluster`)
	_, err = Open(t.Context(), Config{Dir: c.configs[0].Dir, Cluster: c.configs[1].Cluster})
	wantError(t, err, `node "a", not "b"`)
	if fingerprint(t, to) != before {
		t.Error("a start in the wrong mode changed a directory")
	}

	c.start(1, 2) // a majority, at other addresses
	frames = append(frames, appendFrames(t, c.nodes[1], 1, 10)...)
	c.start(0)
	wantState(t, c.nodes[0], []byte("state"))
	storetest.WantFrames(t, c.nodes[0], 9, frames[9:]...)
	if c.nodes[0].Epoch() != s.Epoch() {
		t.Error("the epoch changed, and with it every cursor")
	}
}

func TestBadClusterSettingsAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	sound := func() Config {
		configs, err := loopbackCluster(t.TempDir(), nodeNames)
		must(t, err)
		return configs[0]
	}
	for says, change := range map[string]func(*Cluster){
		"node name":            func(c *Cluster) { c.Node = "a b" },
		"3 or 5":               func(c *Cluster) { c.Peers = c.Peers[:2] },
		"different":            func(c *Cluster) { c.Peers[1] = c.Peers[0] },
		"HOST:PORT":            func(c *Cluster) { c.Listen = "127.0.0.1" },
		"--cluster-secret":     func(c *Cluster) { c.Secret = "short" },
		"hubbub cluster certs": func(c *Cluster) { c.TLSDir = t.TempDir() },
	} {
		config := sound()
		change(config.Cluster)
		_, err := Open(t.Context(), config)
		wantError(t, err, says)
		if _, err := os.Stat(config.Dir); err == nil {
			t.Errorf("%s: the directory was created", says)
		}
	}
	// Only validated, so that nothing is dialled even if the check breaks.
	remote := sound().Cluster
	remote.Peers[2] = "node.invalid:7000"
	wantError(t, remote.Check(), "mutual TLS")
}
