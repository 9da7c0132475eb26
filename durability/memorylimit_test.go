package durability

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// Not parallel: the limit is the whole process's.
func TestMemoryLimitFollowsTheHeapButNotTheBlockCache(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	const blocks, framesPerBlock = 48, 16
	dir, data := t.TempDir(), make([]byte, 520_000)
	must(t, Create(t.Context(), dir, Contents{Frames: func(yield func(store.Frame, error) bool) {
		for index := uint64(1); index <= blocks*framesPerBlock && yield(store.Frame{Index: index, Data: data}, nil); {
			index++
		}
	}}))
	s := open(t, dir)
	s.settleHeap()

	ctx, cancel := context.WithCancel(t.Context())
	var limiter sync.WaitGroup
	defer limiter.Wait()
	defer cancel()
	limiter.Go(func() { s.LimitMemory(ctx) })
	limit := func() int64 { return debug.SetMemoryLimit(-1) }
	storetest.Eventually(t, "a limit is set", func() bool { return limit() < math.MaxInt64 })

	for i := range uint64(4 * blocks) {
		_, err := s.Read(t.Context(), 1+i*7%blocks*framesPerBlock+i/blocks)
		must(t, err)
		if live := measureMemory().live; live > 256<<20 || limit() > 256<<20 {
			t.Fatalf("after %d scattered reads %d MiB are live, under a limit of %d", i, live>>20, limit()>>20)
		}
	}

	needed := make([]byte, 300<<20)
	storetest.Eventually(t, "the limit makes room for what is needed, even while reading", func() bool {
		_, err := s.fetch(t.Context(), 1, 1)
		return err == nil && limit() > 600<<20
	})
	runtime.KeepAlive(needed)
}
