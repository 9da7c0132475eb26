package durability

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// JetStream holds up appends during each step of a purge. An eager one's is at most 64 MB.
	eagerStepBlocks = 8
	// restsPerStep is how much longer than a step any other purge waits after it.
	restsPerStep = 10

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
	steps := s.purgeSteps(logStream, first, min(before, last), eager)
	for _, step := range steps {
		_, err := persist(ctx, s, func(e *engine) (struct{}, error) {
			if err := e.awaitBackups(ctx); err != nil {
				return struct{}{}, err
			}
			// The mark goes first: frames missing above it are damage.
			if err := s.marks.raiseDurably(extent{First: steps[len(steps)-1].before}); err != nil {
				return struct{}{}, err
			}
			s.forgetBefore(step.before)
			return struct{}{}, e.purgeStep(ctx, logStream, step, eager)
		})
		if err != nil {
			return fmt.Errorf("purge the log before frame %d: %w", step.before, err)
		}
	}
	return nil
}

// A purgeStep drops the messages before a sequence, and with them some blocks.
type purgeStep struct {
	before uint64
	blocks []int
}

// purgeSteps divides a purge from first to before at the edges of this node's blocks.
// Only an eager one goes on into a block, which JetStream then loads and rewrites.
func (s *Store) purgeSteps(of stream, first, before uint64, eager bool) (steps []purgeStep) {
	files, size := s.dir.files(of), 1
	if eager {
		size = eagerStepBlocks
	}
	blocks, _ := files.Blocks() // without them, one long step does the job
	for i := size; i < len(blocks); i += size {
		edge := files.FirstSequence(blocks[i])
		if edge > before {
			break
		}
		if edge > first {
			steps, first = append(steps, purgeStep{edge, blocks[i-size : i]}), edge
		}
	}
	if eager && before > first {
		steps = append(steps, purgeStep{before: before})
	}
	return steps
}

func (e *engine) purgeStep(ctx context.Context, s stream, step purgeStep, eager bool) error {
	started := time.Now()
	err := e.purge(ctx, s, "", step.before)
	if err == nil && !eager {
		pause(ctx, restsPerStep*time.Since(started))
	}
	return err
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
