package topic_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

func TestIndexAgreesWithANaiveMatcher(t *testing.T) {
	type pair struct {
		filter string
		value  int
	}
	rapid.Check(t, func(t *rapid.T) {
		var index, twin topic.Index[int]
		model := map[pair]bool{}
		// Few filters and runs of values, so that sets grow large and empty again.
		someFilter := rapid.SampledFrom(rapid.SliceOfN(rapid.SampledFrom(filters), 1, 12).Draw(t, "filters"))
		change := func(apply func(*topic.Index[int], string, int), present bool) func(*rapid.T) {
			return func(t *rapid.T) {
				filter, first := someFilter.Draw(t, "filter"), rapid.IntRange(0, 30).Draw(t, "first")
				for value := range rapid.IntRange(1, 40).Draw(t, "count") {
					apply(&index, filter, first+value)
					apply(&twin, filter, first+value)
					if delete(model, pair{filter, first + value}); present {
						model[pair{filter, first + value}] = true
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add":    change((*topic.Index[int]).Add, true),
			"remove": change((*topic.Index[int]).Remove, false),
			"": func(t *rapid.T) {
				name := rapid.SampledFrom(names).Draw(t, "name")
				var want []int
				for p := range model {
					if naiveMatch(p.filter, name) {
						want = append(want, p.value)
					}
				}
				got := index.AppendMatches(nil, name)
				if again := twin.AppendMatches(nil, name); !slices.Equal(got, again) {
					t.Fatalf("the same calls gave %v and %v", got, again)
				}
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) || index.Len() != len(model) {
					t.Fatalf("%q matches %v of %d, want %v of %d", name, got, index.Len(), want, len(model))
				}
			},
		})
	})
}

func TestEmptiedIndexHoldsNothing(t *testing.T) {
	var index, once topic.Index[int]
	for _, filter := range filters {
		index.Add(filter, 1)
	}
	for _, filter := range filters {
		index.Remove(filter, 1)
	}
	for _, filter := range []string{"a", "a/+"} { // leaves the two top-level maps made but empty
		once.Add(filter, 1)
		once.Remove(filter, 1)
	}
	if !reflect.DeepEqual(index, once) {
		t.Errorf("left behind: %+v", index)
	}
}

func fleet(devices int) *topic.Index[int] {
	var index topic.Index[int]
	for i := range devices / 2 {
		index.Add(fmt.Sprintf("site/%d/device/%d/command", i%100, i), i)
		index.Add(fmt.Sprintf("site/%d/device/%d/+", i%100, i), i)
	}
	index.Add("site/+/device/+/command", -1)
	return &index
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	index, found := fleet(100), make([]int, 0, 8)
	allocations := testing.AllocsPerRun(10, func() {
		found = index.AppendMatches(found[:0], "site/7/device/7/command")
		topic.Match("site/+/device/#", "site/7/device/7/command")
	})
	if allocations != 0 || len(found) != 3 {
		t.Errorf("%v allocations to find %v", allocations, found)
	}
}

func BenchmarkIndexOf100000Filters(b *testing.B) {
	index, found := fleet(100_000), make([]int, 0, 8)
	for b.Loop() {
		found = index.AppendMatches(found[:0], "site/7/device/4207/command")
	}
}
