package ringmap_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/ringmap"
)

func TestBehavesLikeAMap(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		span, stride := uint64(4)<<(seed%15), []uint64{1, 3, 64, 1 << 20}[seed%4]
		var got ringmap.Map[int]
		want := map[uint64]int{}
		var cloned ringmap.Map[int]
		var clonedKeys []uint64
		for step := range 30_000 {
			key := random.Uint64N(span) * stride
			wantValue, wantOK := want[key]
			value, ok := got.Get(key)
			if key == 0 || random.IntN(30_000) < step {
				value, ok = got.Take(key)
				delete(want, key)
			} else {
				got.Set(key, step)
				want[key] = step
			}
			if value != wantValue || ok != wantOK || got.Len() != len(want) {
				t.Fatalf("seed %d, step %d: key %d gave %d, %t of %d keys, want %d, %t of %d", seed, step, key, value, ok, got.Len(), wantValue, wantOK, len(want))
			}
			if step == 15_000 {
				cloned, clonedKeys = got.Clone(), slices.Sorted(maps.Keys(want))
			}
		}
		if !slices.Equal(got.Keys(), slices.Sorted(maps.Keys(want))) || !slices.Equal(cloned.Keys(), clonedKeys) {
			t.Fatalf("seed %d: the keys differ", seed)
		}
	}
}
