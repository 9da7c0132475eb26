package topic_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

func TestSkipMovesOnAndPassesNoMatch(t *testing.T) {
	path := func(levels ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(levels), 1, 3), func(l []string) string { return strings.Join(l, "/") })
	}
	names := path("", "a", "a-", "a0", "b", "$a")
	rapid.Check(t, func(t *rapid.T) {
		filter := path("", "a", "a-", "b", "+", "+").Draw(t, "filter") + rapid.SampledFrom([]string{"", "/#"}).Draw(t, "end")
		all := rapid.SliceOfN(names, 60, 60).Draw(t, "names")
		for _, name := range all {
			if topic.Match(filter, name) {
				continue
			}
			next := topic.Skip(filter, name)
			if next != "" && next <= name {
				t.Fatalf("Skip(%q, %q) goes back to %q", filter, name, next)
			}
			for _, other := range all {
				if other > name && (next == "" || other < next) && topic.Match(filter, other) {
					t.Fatalf("Skip(%q, %q) = %q passes over %q", filter, name, next, other)
				}
			}
		}
	})
}
