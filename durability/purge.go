package durability

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// JetStream holds up appends during each step of a purge, so one is at most 64 MB.
	purgeStepBlocks = 8

	// A running backup answers on backupSubject, on whichever node it runs.
	backupSubject = "backup.running"
	backupPoll    = 250 * time.Millisecond
)

// Purge implements [store.Log]. It waits while a backup is being taken.
func (s *Store) Purge(ctx context.Context, before uint64, eager bool) error {
	first, last, err := s.Bounds(ctx)
	if err != nil {
		return err
	}
	if !eager {
		return s.purgeGently(ctx, first, min(before, last))
	}
	s.newestAtPurge.Store(0) // a gentle one has nothing to make up for
	return s.purgeInSteps(ctx, first, min(before, last))
}

func (s *Store) purgeInSteps(ctx context.Context, first, before uint64) error {
	for _, step := range s.purgeSteps(logStream, first, before) {
		if err := s.purgeBefore(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) purgeBefore(ctx context.Context, index uint64) error {
	_, err := persist(ctx, s, func(e *engine) (struct{}, error) {
		if err := e.awaitBackups(ctx); err != nil {
			return struct{}{}, err
		}
		// The mark goes first: frames missing above it are damage.
		if err := s.marks.raiseDurably(extent{First: index}); err != nil {
			return struct{}{}, err
		}
		s.forgetBefore(index)
		return struct{}{}, e.purge(ctx, logStream, "", index)
	})
	if err != nil {
		return fmt.Errorf("purge the log before frame %d: %w", index, err)
	}
	return nil
}

// purgeSteps divides a purge from first to before at the edges of this node's
// blocks, where it costs JetStream no more than deleting files.
func (s *Store) purgeSteps(of stream, first, before uint64) (steps []uint64) {
	if before <= first {
		return nil
	}
	files := s.dir.files(of)
	blocks, _ := files.Blocks() // without them, one long step does the job
	for i := purgeStepBlocks; i < len(blocks); i += purgeStepBlocks {
		edge := files.FirstSequence(blocks[i])
		if edge >= before {
			break
		}
		if edge > first {
			steps = append(steps, edge)
		}
	}
	return append(steps, before)
}

// holdPurges keeps every node from purging until release is called.
func (e *engine) holdPurges() (release func(), err error) {
	hold, err := e.bulk.Subscribe(backupSubject, func(msg *nats.Msg) { _ = msg.Respond(nil) })
	if err != nil {
		return nil, err
	}
	return func() { _ = hold.Unsubscribe() }, nil
}

func (e *engine) awaitBackups(ctx context.Context) error {
	for e.ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		_, err := e.bulk.RequestWithContext(attempt, backupSubject, nil)
		cancel()
		if errors.Is(err, nats.ErrNoResponders) {
			return nil
		}
		if !pause(ctx, backupPoll) {
			return ctx.Err()
		}
	}
	return context.Cause(e.ctx)
}
