package topic_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

// naiveMatch is section 4.7 of the MQTT specification, word for word.
func naiveMatch(filter, name string) bool {
	f, n := strings.Split(filter, "/"), strings.Split(name, "/")
	if strings.HasPrefix(name, "$") && (f[0] == "+" || f[0] == "#") {
		return false
	}
	for i, level := range f {
		if level == "#" {
			return true
		}
		if i == len(n) || level != "+" && level != n[i] {
			return false
		}
	}
	return len(f) == len(n)
}

// every returns each valid path of at most depth levels.
func every(depth int, check func(string) error, levels ...string) []string {
	paths, longest := slices.Clone(levels), levels
	for range depth - 1 {
		var longer []string
		for _, path := range longest {
			for _, level := range levels {
				longer = append(longer, path+"/"+level)
			}
		}
		paths, longest = append(paths, longer...), longer
	}
	return slices.DeleteFunc(paths, func(path string) bool { return check(path) != nil })
}

// The names go one level deeper than the filters and use a word that no filter
// has, so they hold a witness for every way in which two filters can differ.
var (
	filters = every(3, topic.CheckFilter, "a", "", "$s", "+", "#")
	names   = every(4, topic.CheckName, "a", "", "$s", "other")
)

func TestMatchAndPrefixAgreeWithTheSpecification(t *testing.T) {
	for _, filter := range filters {
		for _, name := range names {
			want := naiveMatch(filter, name)
			if topic.Match(filter, name) != want {
				t.Fatalf("Match(%q, %q) = %v", filter, name, !want)
			}
			if want && !strings.HasPrefix(name, topic.Prefix(filter)) {
				t.Fatalf("%q matches %q but lacks its prefix %q", name, filter, topic.Prefix(filter))
			}
		}
	}
	for filter, want := range map[string]string{"a/b/#": "a/b", "a/+/c": "a/", "a/b": "a/b", "#": ""} {
		if got := topic.Prefix(filter); got != want {
			t.Errorf("Prefix(%q) = %q, want %q", filter, got, want)
		}
	}
}

func TestCoversNeverAdmitsATopicOutsideTheGrant(t *testing.T) {
	for _, asked := range filters {
		reached := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !naiveMatch(asked, name) })
		for _, grant := range filters {
			outside := slices.IndexFunc(reached, func(name string) bool { return !naiveMatch(grant, name) })
			switch covers := topic.Covers(grant, asked); {
			case covers && outside >= 0:
				t.Fatalf("%q is said to cover %q, which also matches %q", grant, asked, reached[outside])
			case !covers && outside < 0 && asked != "/#": // whose parent is the empty name, which is not valid
				t.Fatalf("%q should cover %q", grant, asked)
			}
		}
	}
}

func TestOverlapsFindsEverySharedTopic(t *testing.T) {
	for _, a := range filters {
		reached := slices.DeleteFunc(append(slices.Clone(names), ""), func(name string) bool { return !naiveMatch(a, name) })
		for _, b := range filters {
			want := slices.ContainsFunc(reached, func(name string) bool { return naiveMatch(b, name) })
			if topic.Overlaps(a, b) != want {
				t.Fatalf("Overlaps(%q, %q) = %v", a, b, !want)
			}
		}
	}
}
