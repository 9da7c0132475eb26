package durability

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// restartPause is the least time between restarts, and how often the disk is looked at.
const restartPause = time.Second

var errDisabled = errors.New("JetStream disabled itself")

// start checks the files, and only then lets JetStream at them.
func (s *Store) start(ctx context.Context) (*engine, error) {
	found, err := s.dir.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if err := found.Damage(); err != nil {
		return nil, err
	}
	s.dropBallastIfFull()
	options, err := s.config.serverOptions()
	if err != nil {
		return nil, err
	}
	e, err := startEngine(ctx, options, s.config.Logger)
	if err != nil {
		return nil, err
	}
	prepare := s.prepareAlone
	if e.clustered {
		prepare = s.join
	}
	if err := prepare(ctx, e, found); err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

// prepareAlone readies the streams of a single node, and holds JetStream to what the files held.
func (s *Store) prepareAlone(ctx context.Context, e *engine, found *inspection) (err error) {
	if found.Last == 0 && len(found.Checkpoints) == 0 {
		if err := e.createStreams(ctx, streamPlan{replicas: 1}); err != nil {
			return err
		}
	}
	info, err := e.info(ctx, logStream)
	if err != nil {
		return err
	}
	if state := info.State; state.LastSeq != found.Last || state.FirstSeq > found.First || state.NumDeleted > 0 {
		return found.damaged(fmt.Sprintf("JetStream recovered %s less %d, where the files held %s",
			Span{state.FirstSeq, state.LastSeq}, state.NumDeleted, Span{found.First, found.Last}))
	}
	// A killed process may have left its last frame in the page cache, about to be followed.
	if err := found.syncNewestFrame(); err != nil {
		return err
	}
	if s.marks == nil {
		if s.marks, err = s.dir.openMarks(); err != nil {
			return err
		}
	}
	s.forgetBefore(info.State.FirstSeq)
	s.tail.advance(found.Last)
	return s.marks.raise(extent{Last: found.Last})
}

// supervise replaces an engine that has failed, until the store stops.
func (s *Store) supervise() {
	tick := time.NewTicker(restartPause)
	defer tick.Stop()
	for e, _ := s.current(); e != nil; {
		select {
		case <-s.stopped.Done():
			e.handOver()
			e.stop()
			return
		case <-e.ctx.Done():
			s.config.Logger.Error("storage failed, and is being restarted", "error", context.Cause(e.ctx))
			e.stop()
			e = s.restart(tick.C)
		case <-tick.C:
			if !e.server.JetStreamEnabled() {
				e.fail(errDisabled)
			}
			s.dropBallastIfFull()
			s.layBallast()
		}
	}
}

// restart returns the next engine, or nil if the store has stopped.
func (s *Store) restart(tick <-chan time.Time) *engine {
	for {
		select {
		case <-s.stopped.Done():
			return nil
		case <-tick:
		}
		e, err := s.start(s.stopped)
		switch {
		case errors.Is(err, store.ErrDamaged):
			s.stop(err)
		case err != nil:
			s.config.Logger.Error("storage could not be restarted; trying again", "error", err)
		default:
			s.mu.Lock()
			close(s.replaced)
			s.engine, s.replaced = e, make(chan struct{})
			s.mu.Unlock()
			s.config.Logger.Info("storage is working again")
			return e
		}
	}
}

func (s *Store) current() (e *engine, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.engine, s.replaced
}

// running returns a working engine, waiting through a restart.
func (s *Store) running(ctx context.Context) (*engine, error) {
	for ctx.Err() == nil {
		if s.stopped.Err() != nil {
			return nil, context.Cause(s.stopped)
		}
		e, replaced := s.current()
		if e.ctx.Err() == nil {
			return e, nil
		}
		select {
		case <-replaced:
		case <-s.stopped.Done():
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// persist calls do, which must be safe to repeat, again whenever the engine fails under it.
func persist[T any](ctx context.Context, s *Store, do func(*engine) (T, error)) (result T, err error) {
	for {
		var e *engine
		if e, err = s.running(ctx); err != nil {
			return result, err
		}
		if result, err = do(e); err == nil || e.ctx.Err() == nil {
			return result, err
		}
	}
}
