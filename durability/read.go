package durability

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// Follow implements [store.Log].
func (s *Store) Follow(ctx context.Context, after uint64) iter.Seq2[store.Frame, error] {
	return func(yield func(store.Frame, error) bool) {
		var fetched [][]byte
		for index := after + 1; ctx.Err() == nil; {
			if len(fetched) > 0 {
				if !yield(store.Frame{Index: index, Data: fetched[0]}, nil) {
					return
				}
				fetched, index = fetched[1:], index+1
				continue
			}
			data, err := s.await(ctx, index, &fetched)
			switch {
			case ctx.Err() != nil:
			case errors.Is(err, store.ErrPurged) || errors.Is(err, store.ErrDamaged) || errors.Is(err, errClosed):
				yield(store.Frame{}, err)
				return
			case err != nil:
				s.config.Logger.Debug("could not read the log; trying again", "frame", index, "error", err)
				pause(ctx, retryPause)
			case !yield(store.Frame{Index: index, Data: data}, nil):
				return
			default:
				index++
			}
		}
	}
}

// await returns a frame once it exists. If it has to be read, those after it are left in following.
func (s *Store) await(ctx context.Context, index uint64, following *[][]byte) ([]byte, error) {
	for grown := s.tail.waitFor(index); grown != nil; grown = s.tail.waitFor(index) {
		select {
		case <-grown:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.stopped.Done():
			return nil, context.Cause(s.stopped)
		}
	}
	if data, held := s.tail.get(index); held && index >= s.first.Load() {
		return data, nil
	}
	frames, err := s.fetch(ctx, index, maxBatchMessages)
	if err != nil {
		return nil, err
	}
	*following = frames[1:]
	return frames[0], nil
}

// Read implements [store.Log].
func (s *Store) Read(ctx context.Context, index uint64) ([]byte, error) {
	if index < max(s.first.Load(), 1) {
		return nil, missing(logStream, index, store.ErrPurged)
	}
	if data, held := s.tail.get(index); held {
		return data, nil
	}
	data, count := s.readAhead.get(index)
	if count == 0 {
		return data, nil
	}
	frames, err := s.fetch(ctx, index, count)
	if err != nil {
		return nil, err
	}
	s.readAhead.put(index, frames)
	return frames[0], nil
}

// Glance implements [store.Log].
func (s *Store) Glance(ctx context.Context, index uint64, room *[]byte) ([]byte, error) {
	if e, _ := s.current(); index >= s.first.Load() {
		if found := e.readFiles(logStream, index, 1, room); len(found) > 0 {
			return found[0], nil
		}
	}
	return s.Read(ctx, index)
}

// fetch reads from one to count consecutive frames.
func (s *Store) fetch(ctx context.Context, index uint64, count int) ([][]byte, error) {
	if index < s.first.Load() {
		return nil, missing(logStream, index, store.ErrPurged)
	}
	// The files may hold a further frame, whose fsync has yet to return.
	count = int(min(uint64(count), max(s.tail.lastIndex(), index)-index+1))
	return persist(ctx, s, func(e *engine) ([][]byte, error) { return e.fetch(ctx, logStream, index, count) })
}

// Bounds implements [store.Log].
func (s *Store) Bounds(ctx context.Context) (first, last uint64, err error) {
	span, err := persist(ctx, s, func(e *engine) (Span, error) { return e.bounds(ctx, logStream) })
	if err != nil {
		return 0, 0, fmt.Errorf("read the bounds of the log: %w", err)
	}
	s.forgetBefore(span.First)
	return span.First, span.Last, nil
}

// forgetBefore keeps what is cached from standing in for purged frames.
func (s *Store) forgetBefore(first uint64) {
	for known := s.first.Load(); known < first && !s.first.CompareAndSwap(known, first); {
		known = s.first.Load()
	}
}
