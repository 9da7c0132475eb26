package durability

import (
	"slices"
	"sync"
)

const (
	// readAheadRuns is how many readers can each have frames read ahead for them.
	readAheadRuns = 8
	// readAheadGap is how many frames a reader may skip and still count as reading in order.
	readAheadGap = 8
)

// readAhead makes reading small frames in order cheap. A reader that reaches
// the end of its run of frames gets one twice as long; a stray read gets one frame.
type readAhead struct {
	mu   sync.Mutex
	runs []run // the most recently fetched last
}

type run struct {
	first  uint64
	frames [][]byte
}

// get returns a frame, or else how many frames to fetch.
func (r *readAhead) get(index uint64) (data []byte, count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	finished := -1
	for i, run := range r.runs {
		switch offset, length := index-run.first, uint64(len(run.frames)); {
		case offset < length:
			return run.frames[offset], 0
		case offset <= length+readAheadGap:
			finished = i
		}
	}
	if finished < 0 {
		return nil, 1
	}
	count = min(2*len(r.runs[finished].frames), maxBatchMessages)
	r.runs = slices.Delete(r.runs, finished, finished+1)
	return nil, count
}

func (r *readAhead) put(first uint64, frames [][]byte) {
	if len(frames[len(frames)-1]) > maxBatchBytes {
		return // large frames gain nothing, and would make the cache large
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.runs) == readAheadRuns {
		r.runs = slices.Delete(r.runs, 0, 1)
	}
	r.runs = append(r.runs, run{first, frames})
}
