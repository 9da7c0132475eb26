package durability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// While a store is filled, this much may be on its way to JetStream.
const (
	fillFrames = 1024
	fillBytes  = 8 << 20
)

// Contents is what a new store starts with.
type Contents struct {
	First      uint64                        // the index of the first frame, at least 1
	Frames     iter.Seq2[store.Frame, error] // from First on, without holes
	Checkpoint *store.Checkpoint             // nil for none
	State      []byte                        // what Checkpoint holds
}

// Create makes a single node's store under a new epoch, in a directory that
// holds none. If it fails, the directory still holds none.
func Create(ctx context.Context, dir string, contents Contents) error {
	return create(ctx, []Config{{Dir: dir}}, newEpoch(), contents)
}

// create makes the directories of all of a store's nodes. Their identities are
// written last, so that one which was cut short never opens.
func create(ctx context.Context, nodes []Config, epoch uint64, contents Contents) (err error) {
	for _, node := range nodes {
		d := directory(node.Dir)
		unlock, lockErr := d.lock()
		if lockErr != nil {
			return lockErr
		}
		defer func() { err = errors.Join(err, unlock()) }()
		if d.holdsStore() {
			return fmt.Errorf("%s already holds a store; choose a new directory", d)
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(d.path(identityFile)), os.RemoveAll(d.path(marksFile)), os.RemoveAll(d.path(jetStreamDir)))
			}
		}()
	}
	filled, err := fill(ctx, nodes, epoch, contents)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		d := directory(node.Dir)
		err := filepath.WalkDir(d.path(jetStreamDir), func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, syncPath(path))
		})
		if err == nil && node.Cluster == nil {
			err = d.writeFile(marksFile, filled.encode())
		}
		if err != nil {
			return err
		}
		if err := d.writeIdentity(identity{Node: node.Cluster.node(), Epoch: epoch}); err != nil {
			return err
		}
	}
	return nil
}

// fill runs the nodes just long enough to write contents, without syncing.
func fill(ctx context.Context, nodes []Config, epoch uint64, contents Contents) (filled extent, err error) {
	var engines []*engine
	for _, node := range nodes {
		options, err := node.serverOptions()
		if err != nil {
			return filled, err
		}
		options.SyncAlways = false
		e, err := startEngine(ctx, options, slog.New(slog.DiscardHandler))
		if err != nil {
			return filled, err
		}
		defer e.stop()
		engines = append(engines, e)
	}
	e := engines[0]
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, e := range engines {
		defer context.AfterFunc(e.ctx, func() { cancel(context.Cause(e.ctx)) })()
	}

	filled.First = max(contents.First, 1)
	if _, err := e.awaitLog(ctx, streamPlan{replicas: len(nodes), first: filled.First, epoch: epoch}, true); err != nil {
		return filled, err
	}
	if filled.Last, err = e.fillLog(ctx, filled.First, contents.Frames); err != nil {
		return filled, cmp.Or(context.Cause(ctx), err)
	}
	if c := contents.Checkpoint; c != nil {
		if c.Index > filled.Last || max(c.Needs, 1) < filled.First {
			return filled, fmt.Errorf("the checkpoint needs %s, and the log has %s", Span{c.Needs, c.Index}, Span{filled.First, filled.Last})
		}
		saved, err := e.save(ctx, *c, func(w io.Writer) error {
			_, err := w.Write(contents.State)
			return err
		})
		if err != nil {
			return filled, cmp.Or(context.Cause(ctx), err)
		}
		filled.Checkpoint = saved.ID
	}
	for _, e := range engines {
		for e.replicaEnd(logStream) < filled.Last || e.replicaEnd(checkpointStream) < filled.Checkpoint {
			if !pause(ctx, retryPause) {
				return filled, context.Cause(ctx)
			}
		}
	}
	return filled, nil
}

// fillLog stores frames many at a time, and returns the last index.
func (e *engine) fillLog(ctx context.Context, first uint64, frames iter.Seq2[store.Frame, error]) (last uint64, err error) {
	acks, err := e.bulk.SubscribeSync(e.bulk.NewInbox())
	if err != nil {
		return 0, err
	}
	sent, stored, sentBytes := first-1, first-1, 0
	var sealed []byte
	for frame, err := range frames {
		if err != nil {
			return 0, err
		}
		if sent++; frame.Index != sent {
			return 0, fmt.Errorf("frame %d came where frame %d was due", frame.Index, sent)
		}
		sealed = seal(sealed[:0], frame.Data)
		if err := e.bulk.PublishRequest(frameSubject, acks.Subject, sealed); err != nil {
			return 0, err
		}
		if sentBytes += len(sealed); sentBytes >= fillBytes || sent-stored >= fillFrames {
			if err := awaitAcks(ctx, acks, Span{stored + 1, sent}); err != nil {
				return 0, err
			}
			stored, sentBytes = sent, 0
		}
	}
	if sent < first && first > 1 {
		return 0, fmt.Errorf("a log that starts at frame %d must hold it", first)
	}
	return sent, awaitAcks(ctx, acks, Span{stored + 1, sent})
}

func awaitAcks(ctx context.Context, acks *nats.Subscription, due Span) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	for index := due.First; index <= due.Last; index++ {
		ack, err := acks.NextMsgWithContext(ctx)
		if err != nil {
			return fmt.Errorf("store frame %d: %w", index, err)
		}
		if stored, err := parseAck(ack); err != nil || stored != index {
			return errors.Join(fmt.Errorf("frame %d was not stored in its place", index), err)
		}
	}
	return nil
}

// replicaEnd returns the last sequence in this node's own copy of a stream.
func (e *engine) replicaEnd(s stream) uint64 {
	info, err := e.server.Jsz(&server.JSzOptions{Account: account, Streams: true})
	if err != nil {
		return 0
	}
	for _, details := range info.AccountDetails {
		for _, replica := range details.Streams {
			if replica.Name == string(s) {
				return replica.State.LastSeq
			}
		}
	}
	return 0
}
