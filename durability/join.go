package durability

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// silence is how long a node goes without a frame before it asks whether it missed one.
	silence = 250 * time.Millisecond

	joinPause       = 100 * time.Millisecond
	joinReportEvery = 10 * time.Second
	handOverWithin  = 2 * time.Second
)

// join waits for the cluster's log, and starts to follow it.
func (s *Store) join(ctx context.Context, e *engine, found *inspection) error {
	s.config.Logger.Info("joining the cluster", "node", s.config.Cluster.Node, "peers", s.config.Cluster.Peers)
	plan := streamPlan{replicas: len(s.config.Cluster.Peers), epoch: newEpoch()}
	waiting := time.AfterFunc(joinReportEvery, func() {
		s.config.Logger.Warn("still waiting for the cluster: a majority of its nodes must be running, and all of them the first time, " +
			"with the same --cluster-secret and certificates")
	})
	defer waiting.Stop()
	// A node that has held the log must never begin an empty one in its place.
	info, err := e.awaitLog(ctx, plan, s.identity.Epoch == 0)
	if err != nil {
		return err
	}
	if err := s.adoptEpoch(info.Config.Metadata[epochKey]); err != nil {
		return err
	}
	kept, err := e.manifests(ctx)
	if err != nil {
		return err
	}
	// A replica takes a lost head for a purged one, and would go on to lead without it.
	if len(kept) > 0 && found.First > max(kept[0].Needs, 1) && found.Last >= found.First {
		return found.damaged(fmt.Sprintf("the log has lost its start: %s", Span{kept[0].Needs, found.First - 1}))
	}
	s.forgetBefore(info.State.FirstSeq)
	s.tail.advance(info.State.LastSeq)
	return s.listenForFrames(e)
}

// awaitLog waits until the log has a leader that frames can reach, creating it if it may and must.
func (e *engine) awaitLog(ctx context.Context, plan streamPlan, mayCreate bool) (*server.StreamInfo, error) {
	for e.ctx.Err() == nil {
		info, err := e.info(ctx, logStream)
		// The answer comes by the system's route, and can be ahead of the one that frames take.
		if err == nil && e.server.GlobalAccount().SubscriptionInterest(frameSubject) {
			return info, nil
		}
		if mayCreate && isAPIError(err, server.JSStreamNotFoundErr) {
			// This fails until every node is there.
			if err = e.createStreams(ctx, plan); err == nil {
				continue
			}
		}
		if err != nil && !e.clustered {
			return nil, err
		}
		if !pause(ctx, joinPause) {
			return nil, fmt.Errorf("gave up waiting for the cluster: %w", errors.Join(ctx.Err(), err))
		}
	}
	return nil, context.Cause(e.ctx)
}

// adoptEpoch records the cluster's epoch in a new node, and holds an old one to it.
func (s *Store) adoptEpoch(text string) error {
	epoch, err := strconv.ParseUint(text, 10, 64)
	switch {
	case err != nil:
		return fmt.Errorf("read the cluster's epoch: %w", err)
	case s.identity.Epoch == 0:
		s.identity.Epoch = epoch
		return s.dir.writeIdentity(s.identity)
	case s.identity.Epoch != epoch:
		return fmt.Errorf("%s belongs to another cluster than the one at --peers; correct the list, or use an empty directory", s.dir)
	}
	return nil
}

// listenForFrames feeds the tail with what the leader republishes. A JetStream
// consumer would do, but stalls for 10 s or more when its host stops.
func (s *Store) listenForFrames(e *engine) error {
	republished, err := e.appends.Subscribe(republishedSubject, func(msg *nats.Msg) {
		if index, data, ok := unsealMessage(msg); ok {
			s.tail.add(index, data)
		}
	})
	if err != nil {
		return err
	}
	e.workers.Go(func() {
		for last := uint64(0); pause(e.ctx, silence); last = s.tail.lastIndex() {
			if s.tail.lastIndex() == last {
				s.findMissedFrames(e)
			}
		}
	})
	return republished.SetPendingLimits(-1, 4*tailBytes)
}

// findMissedFrames moves the tail up to the end of the nearest replica.
func (s *Store) findMissedFrames(e *engine) {
	for {
		frames, first := e.fetchNearby(e.ctx, logStream, s.tail.lastIndex()+1, maxBatchMessages)
		if len(frames) == 0 {
			return
		}
		for i, data := range frames {
			s.tail.add(first+uint64(i), data)
		}
	}
}

// handOver passes on the lead of the streams, which spares the others an election.
func (e *engine) handOver() {
	if !e.clustered {
		return
	}
	ctx, cancel := context.WithTimeout(e.ctx, handOverWithin)
	defer cancel()
	for _, s := range []stream{logStream, checkpointStream} {
		if e.server.JetStreamIsStreamLeader(account, string(s)) && e.server.JetStreamStepdownStream(account, string(s)) == nil {
			_, _ = e.info(ctx, s) // answered once there is a leader again
		}
	}
}
