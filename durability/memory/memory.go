// Package memory is a store that lives in memory, for tests. It works inside
// testing/synctest, and several hubs may share one [Store] to act as a cluster.
package memory

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/store"
)

const (
	keptCheckpoints  = 2
	defaultDiskBytes = 1 << 40
)

// Store is a [store.Store] that forgets everything when the process ends.
type Store struct {
	epoch uint64

	mu          sync.Mutex
	first       uint64 // the index of frames[0]
	frames      [][]byte
	appended    chan struct{} // closed and replaced by each append
	checkpoints []checkpoint  // newest first
	saves       uint64
	usedBytes   int64
	diskBytes   int64
}

type checkpoint struct {
	store.Checkpoint
	data []byte
}

// New returns an empty store with an epoch of its own.
func New() *Store {
	return &Store{
		epoch:     rand.Uint64() | 1,
		first:     1,
		appended:  make(chan struct{}),
		diskBytes: defaultDiskBytes,
	}
}

// Epoch implements [store.Store].
func (s *Store) Epoch() uint64 { return s.epoch }

// SetDiskBytes sets the size of the disk that [Store.Space] pretends to be on.
func (s *Store) SetDiskBytes(n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.diskBytes = n
}

// Space implements [store.Store].
func (s *Store) Space() (store.Space, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return store.Space{UsedBytes: s.usedBytes, FreeBytes: max(0, s.diskBytes-s.usedBytes)}, nil
}

// Append implements [store.Log].
func (s *Store) Append(ctx context.Context, frame []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(frame) > store.MaxFrameBytes {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", len(frame), store.MaxFrameBytes)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames = append(s.frames, frame)
	s.usedBytes += int64(len(frame))
	close(s.appended)
	s.appended = make(chan struct{})
	return nil
}

// Follow implements [store.Log].
func (s *Store) Follow(ctx context.Context, after uint64) iter.Seq2[store.Frame, error] {
	return func(yield func(store.Frame, error) bool) {
		for index := after + 1; s.await(ctx, index); index++ {
			data, err := s.frame(index)
			if !yield(store.Frame{Index: index, Data: data}, err) || err != nil {
				return
			}
		}
	}
}

// await reports whether the log reached index before ctx ended.
func (s *Store) await(ctx context.Context, index uint64) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		last, appended := s.last(), s.appended
		s.mu.Unlock()
		if index <= last {
			return true
		}
		select {
		case <-appended:
		case <-ctx.Done():
		}
	}
	return false
}

func (s *Store) last() uint64 { return s.first + uint64(len(s.frames)) - 1 }

// Read implements [store.Log].
func (s *Store) Read(ctx context.Context, index uint64) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.frame(index)
}

func (s *Store) frame(index uint64) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case index < s.first:
		return nil, fmt.Errorf("frame %d: %w", index, store.ErrPurged)
	case index > s.last():
		return nil, fmt.Errorf("frame %d is past the end of the log", index)
	}
	return s.frames[index-s.first], nil
}

// Glance implements [store.Log].
func (s *Store) Glance(ctx context.Context, index uint64, _ *[]byte) ([]byte, error) {
	return s.Read(ctx, index)
}

// Bounds implements [store.Log].
func (s *Store) Bounds(context.Context) (first, last uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first, s.last(), nil
}

// Purge implements [store.Log].
func (s *Store) Purge(_ context.Context, before uint64, _ bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.first < before && len(s.frames) > 1; s.first++ {
		s.usedBytes -= int64(len(s.frames[0]))
		s.frames[0], s.frames = nil, s.frames[1:]
	}
	return nil
}

// SaveCheckpoint implements [store.Checkpoints].
func (s *Store) SaveCheckpoint(ctx context.Context, c store.Checkpoint, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saves++
	c.ID, c.Bytes = s.saves, int64(data.Len())
	s.usedBytes += c.Bytes
	if len(s.checkpoints) == keptCheckpoints {
		s.usedBytes -= s.checkpoints[keptCheckpoints-1].Bytes
		s.checkpoints = s.checkpoints[:keptCheckpoints-1]
	}
	s.checkpoints = slices.Insert(s.checkpoints, 0, checkpoint{c, data.Bytes()})
	return nil
}

// Checkpoints implements [store.Checkpoints].
func (s *Store) Checkpoints(context.Context) ([]store.Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []store.Checkpoint
	for _, c := range s.checkpoints {
		list = append(list, c.Checkpoint)
	}
	return list, nil
}

// LoadCheckpoint implements [store.Checkpoints].
func (s *Store) LoadCheckpoint(_ context.Context, c store.Checkpoint) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kept := range s.checkpoints {
		if kept.ID == c.ID {
			return bytes.Clone(kept.data), nil
		}
	}
	return nil, fmt.Errorf("checkpoint %d: %w", c.ID, store.ErrPurged)
}
