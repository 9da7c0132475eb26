package durability

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/durability/internal/blockfile"
)

// maxSurveyors bounds the memory of a survey: each holds one block.
const maxSurveyors = 4

// A Span is the indexes from First to Last. It is empty if Last is less than First.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// String names the span as frames.
func (s Span) String() string {
	switch {
	case s.Last < s.First:
		return "no frames"
	case s.First == s.Last:
		return fmt.Sprintf("frame %d", s.First)
	}
	return fmt.Sprintf("frames %d to %d", s.First, s.Last)
}

// A survey is what the files of a stream hold.
type survey struct {
	files  blockfile.Stream
	blocks []blockSurvey
}

type blockSurvey struct {
	number    int
	bytes     int
	spans     []Span // of whole messages, ascending
	manifests []manifest
	purged    uint64 // the highest sequence with a tombstone
	skipped   uint64 // the highest that a replica caught up past

	// Unreadable bytes at the end are a torn write, or show as a hole. In the
	// middle they are damage of themselves: JetStream would cut off what follows.
	unreadableAt int // or -1
	cutsOff      bool
}

func (d directory) survey(ctx context.Context, s stream) (survey, error) {
	files := d.files(s)
	numbers, err := files.Blocks()
	if err != nil {
		return survey{}, err
	}
	blocks := make([]blockSurvey, len(numbers))
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxSurveyors) {
		group.Go(func() error {
			var buffer bytes.Buffer
			for i := int(taken.Add(1) - 1); i < len(blocks) && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
				blocks[i] = blockSurvey{number: numbers[i], unreadableAt: -1}
				if err := files.Read(numbers[i], &buffer, blocks[i].note); err != nil {
					return err
				}
				blocks[i].bytes = buffer.Len()
			}
			return ctx.Err()
		})
	}
	return survey{files, blocks}, group.Wait()
}

func (b *blockSurvey) note(r *blockfile.Record) {
	switch r.Kind {
	case blockfile.Unreadable:
		if b.unreadableAt < 0 {
			b.unreadableAt = r.Offset
		}
	case blockfile.Tombstone:
		b.purged = max(b.purged, r.Sequence)
	case blockfile.Skipped:
		b.skipped = max(b.skipped, r.Sequence)
	case blockfile.Message:
		switch n := len(b.spans) - 1; {
		case n < 0 || r.Sequence > b.spans[n].Last+1:
			b.spans = append(b.spans, Span{r.Sequence, r.Sequence})
		case r.Sequence == b.spans[n].Last+1:
			b.spans[n].Last++
		default:
			return // a look-alike within a torn frame
		}
		b.cutsOff = b.unreadableAt >= 0
		if string(r.Subject) == manifestSubject {
			if m, err := parseManifest(r.Sequence, r.Payload); err == nil {
				b.manifests = append(b.manifests, m)
			}
		}
	}
}

// held returns the span from the first whole message to the last.
func (s survey) held() Span {
	var held Span
	for _, b := range s.blocks {
		if len(b.spans) == 0 {
			continue
		}
		if held.First == 0 {
			held.First = b.spans[0].First
		}
		held.Last = max(held.Last, b.spans[len(b.spans)-1].Last)
	}
	return held
}

// holes returns the parts of want that are not held whole.
func (s survey) holes(want Span) (holes []Span) {
	for _, b := range s.blocks {
		for _, span := range b.spans {
			if span.First > want.First && want.First <= want.Last {
				holes = append(holes, Span{want.First, min(span.First-1, want.Last)})
			}
			want.First = max(want.First, span.Last+1)
		}
	}
	if want.First <= want.Last {
		holes = append(holes, want)
	}
	return holes
}
