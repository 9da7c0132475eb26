// Package durability keeps a hub's log and checkpoints in embedded NATS
// JetStream, on one node or replicated across a cluster.
//
// Three rules hold across a crash:
//   - Append succeeds only after fsync, on a majority of a cluster.
//   - A store that has lost or changed anything it acknowledged refuses to open.
//   - A store that refuses to open is left as it was found.
package durability

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/hubbub-mq/hubbub/hub/store"
)

var errClosed = errors.New("the store is closed")

// Config says where a store lives.
type Config struct {
	Dir     string       // created if missing
	Logger  *slog.Logger // nil discards
	Cluster *Cluster     // nil for a single node
}

// Store is a [store.Store] in a directory on disk.
type Store struct {
	config   Config
	dir      directory
	unlock   func() error
	identity identity
	marks    *marks // nil in a cluster, whose replicas heal a lost tail
	peers    *peers // nil for a single node

	tail      tail
	readAhead readAhead
	first     atomic.Uint64 // frames before it are known to be purged
	usedBytes atomic.Int64  // as last measured

	newestAtPurge atomic.Int64 // the log's newest block at the last purge, if that was gentle

	appending chan struct{} // held until the outcome of an append is known
	sealed    []byte        // reused by the holder of appending
	saving    sync.Mutex    // held while a checkpoint is saved

	stop    context.CancelCauseFunc
	stopped context.Context // ends at Close, or when a restart finds damage
	workers sync.WaitGroup
	closing sync.Once

	mu       sync.Mutex
	engine   *engine
	replaced chan struct{} // closed when engine is replaced
}

var _ store.Store = (*Store)(nil)

// Open checks the directory and starts the store in it. In a cluster it waits
// for a majority of the nodes, and for all of them the first time.
// Damage is reported as a [*DamageError].
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if err := config.Cluster.Check(); err != nil {
		return nil, err
	}
	s := &Store{config: config, dir: directory(config.Dir), appending: make(chan struct{}, 1), replaced: make(chan struct{})}
	if s.unlock, err = s.dir.lock(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.marks.close(), s.unlock())
		}
	}()
	if s.identity, err = s.dir.claim(config.Cluster); err != nil {
		return nil, err
	}
	if s.engine, err = s.start(ctx); err != nil {
		return nil, err
	}
	s.stopped, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	s.layBallast()
	s.workers.Go(s.supervise)
	if config.Cluster != nil {
		s.peers = &peers{store: s, wake: make(chan struct{}, 1)}
		s.workers.Go(s.peers.send)
	}
	return s, nil
}

// Close stops the store, after handing over what it leads in a cluster.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		s.stop(errClosed)
		s.workers.Wait()
		s.appending <- struct{}{} // an append may still be moving the marks
		<-s.appending
		err = errors.Join(s.marks.close(), s.unlock())
	})
	return err
}

// Epoch implements [store.Store].
func (s *Store) Epoch() uint64 { return s.identity.Epoch }

// Space implements [store.Store].
func (s *Store) Space() (store.Space, error) {
	if e, _ := s.current(); e.ctx.Err() == nil {
		if used, ok := e.usedBytes(); ok {
			s.usedBytes.Store(used)
		}
	}
	free, err := freeBytes(s.config.Dir)
	return store.Space{UsedBytes: s.usedBytes.Load(), FreeBytes: free}, err
}
