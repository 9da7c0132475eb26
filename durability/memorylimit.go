package durability

import (
	"context"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	minHeadroomBytes = 96 << 20
	memoryPoll       = 100 * time.Millisecond
)

// LimitMemory keeps the process's soft memory limit a little above what it needs,
// until ctx ends. It does nothing if a limit is already set, as by GOMEMLIMIT.
//
// JetStream caches each 8 MB block that it reads until the garbage collector
// runs, and recycles it through pools that count as live. Without a limit,
// scattered reads therefore double the heap with each collection.
func LimitMemory(ctx context.Context) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	for {
		metrics.Read(samples)
		bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) } //nolint:gosec // sizes of memory
		live, overhead := bytes(0), bytes(1)-bytes(2)-bytes(3)-bytes(4)        // stacks, fragments, the runtime's own
		debug.SetMemoryLimit(live + overhead + max(live/4, minHeadroomBytes))
		if !pause(ctx, memoryPoll) {
			return
		}
	}
}
