package durability

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	minHeadroomBytes = 96 << 20
	memoryPoll       = 100 * time.Millisecond

	// cacheCollections is how many collections it takes for a cached block to be
	// gone: one to drop it, and the rest to pass it through a sync.Pool.
	cacheCollections = 4
	// settleShare keeps reads from being held up for more than this fraction of the time.
	settleShare = 20
)

// LimitMemory keeps the process's soft memory limit at twice the live heap, or
// 96 MiB above it, until ctx ends. It does nothing if a limit is already set, as by GOMEMLIMIT.
//
// JetStream caches each 8 MB block that it reads, and for a few collections that
// counts as live. Left alone, scattered reads double the heap with each collection.
// So the limit follows only measurements that no read has had a part in.
func (s *Store) LimitMemory(ctx context.Context) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	var (
		needed, cleanAt int64 // the live heap without the cache; the collection from which that is all of it
		fetches         uint64
		nextSettle      time.Time
	)
	for ok := true; ok; ok = pause(ctx, memoryPoll) {
		now := measureMemory()
		if count := s.countFetches(); count != fetches {
			fetches, cleanAt = count, now.collections+cacheCollections
		}
		switch {
		case now.collections >= cleanAt || now.live < needed:
			needed = now.live
		case now.live > needed+headroom(needed)*3/4 && time.Now().After(nextSettle):
			start := time.Now()
			needed = s.settleHeap()
			nextSettle = start.Add(settleShare * time.Since(start))
		}
		debug.SetMemoryLimit(needed + headroom(needed) + now.overhead)
	}
}

func headroom(needed int64) int64 { return max(needed, minHeadroomBytes) }

func (s *Store) countFetches() uint64 {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	return s.fetches
}

// settleHeap holds up reads until the cache is gone, and returns the live heap.
func (s *Store) settleHeap() int64 {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	for range cacheCollections {
		runtime.GC() // the only way to tell the cache from what is needed
	}
	return measureMemory().live
}

type memoryUse struct {
	collections int64
	live        int64
	overhead    int64 // what else counts against the limit: stacks, fragments, the runtime's own
}

func measureMemory() memoryUse {
	samples := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return memoryUse{collections: value(0), live: value(1), overhead: value(2) - value(3) - value(4) - value(5)}
}
