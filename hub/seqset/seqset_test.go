package seqset

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

func TestSetBehavesLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, model := new(Set), map[uint64]bool{}
		anySeq := rapid.OneOf(rapid.Uint64Range(0, 200), rapid.Uint64Range(0, 64*3*chunkWords), rapid.Uint64Range(0, 1<<62))
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				seq := anySeq.Draw(t, "seq")
				if set.Has(seq) != model[seq] || set.Add(seq) == model[seq] {
					t.Fatal("wrong answer")
				}
				model[seq] = true
			},
			"remove": func(t *rapid.T) {
				seq := anySeq.Draw(t, "seq")
				if set.Clone().Add(seq); set.Remove(seq) != model[seq] {
					t.Fatal("wrong answer")
				}
				delete(model, seq)
			},
			"add or remove many": func(t *rapid.T) {
				seq, step, add := anySeq.Draw(t, "seq"), rapid.SampledFrom([]uint64{1, 64, 128}).Draw(t, "step"), rapid.Bool().Draw(t, "add")
				before, clone := slices.Collect(set.From(0)), set.Clone()
				for range rapid.IntRange(1, 3*chunkWords).Draw(t, "count") {
					if seq += step; add {
						model[seq] = true
						set.Add(seq)
					} else if next := slices.IndexFunc(before, func(s uint64) bool { return s >= seq }); next >= 0 {
						seq = before[next]
						delete(model, seq)
						set.Remove(seq)
					}
				}
				if !slices.Equal(slices.Collect(clone.From(0)), before) {
					t.Fatal("a clone changed")
				}
			},
			"reload": func(*rapid.T) {
				w, loaded := codec.Writer(nil), new(Set)
				set.Code(&w)
				r := codec.Reader(w.Buffer())
				loaded.Code(&r)
				set = new(Set)
				set.Union(loaded)
			},
			"": func(t *rapid.T) {
				want, from := slices.Sorted(maps.Keys(model)), anySeq.Draw(t, "from")
				if lowest, ok := set.Min(); set.Len() != len(want) || ok != (len(want) > 0) || ok && lowest != want[0] {
					t.Fatalf("%d members from %d, want %v", set.Len(), lowest, want)
				}
				i, _ := slices.BinarySearch(want, from)
				if got := slices.Collect(set.From(from)); !slices.Equal(got, want[i:]) {
					t.Fatalf("got %v, want %v", got, want[i:])
				}
			},
		})
	})
}
