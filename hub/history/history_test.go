package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

func TestIndexFindsWhatAScanWould(t *testing.T) {
	names := []string{"a", "a/b", "a/b/c", "a/bc", "a/", "ab", "b/b", "$x/b", "/"}
	for i := range 40 { // enough in a row for a scan to skip
		names = append(names, fmt.Sprint("a/", i), fmt.Sprint("b/a/", i))
	}
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]string, 3*segmentMessages) // by number; some numbers are not used
	var built Index
	for seq := 1; seq < len(all); seq += 1 + random.IntN(10)/9 {
		all[seq] = names[random.IntN(len(names))]
		built.Add(uint64(seq), all[seq])
	}
	w := codec.Writer(nil)
	built.Code(&w)
	var x Index
	r := codec.Reader(w.Buffer())
	x.Code(&r)

	filters := rapid.SampledFrom(append([]string{"#", "a/#", "a/+", "+/b", "$x/#", "a/b/#", "+/+/7", "+/b/#", "none"}, names[:12]...))
	rapid.Check(t, func(t *rapid.T) {
		span := Range{Filters: rapid.SliceOfN(filters, 1, 2).Draw(t, "filters")}
		span.After = rapid.Uint64Range(0, uint64(len(all)-1)).Draw(t, "after")
		span.Through = rapid.Uint64Range(span.After, uint64(len(all)-1)).Draw(t, "through")
		var want []uint64
		latest := map[string]uint64{}
		for seq := span.After + 1; seq <= span.Through; seq++ {
			if all[seq] != "" && slices.ContainsFunc(span.Filters, func(f string) bool { return topic.Match(f, all[seq]) }) {
				want, latest[all[seq]] = append(want, seq), seq
			}
		}
		var forward, backward []uint64
		for rest, page := span, x.First(span); len(page) > 0; page = x.First(rest) {
			forward, rest.After = append(forward, page...), page[len(page)-1]
		}
		for rest, page := span, x.Last(span); len(page) > 0; page = x.Last(rest) {
			backward, rest.Through = slices.Concat(page, backward), page[0]-1
		}
		if !slices.Equal(forward, want) || !slices.Equal(backward, want) {
			t.Fatalf("found %d forward and %d backward, want %d", len(forward), len(backward), len(want))
		}
		if got := x.Latest(span); !slices.Equal(got, slices.Sorted(maps.Values(latest))) {
			t.Fatalf("latest are %v, want %v", got, latest)
		}
	})
}
