package egress

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var start = time.Unix(0, 0)

// play feeds a breaker a story in which "a" is a failure of message a, "+a" its success, and "-" a failure to connect.
func play(story string) *Breaker {
	b := new(Breaker)
	for step := range strings.FieldsSeq(story) {
		if id, ok := strings.CutPrefix(step, "+"); ok {
			b.Succeeded(id)
		} else if step == "-" {
			b.Unreached(start)
		} else {
			b.Failed(step, start)
		}
	}
	return b
}

func TestBreakerOpensOnlyWhenTheDestinationIsToBlame(t *testing.T) {
	for story, open := range map[string]bool{
		"a b c d":                          false,
		"a b c d e":                        true,
		"a b c a b":                        true,
		"- - - -":                          false,
		"- - - - -":                        true,
		"a a a a a a a a":                  false,
		"a b a b a b a b":                  false,
		"a b c d +x e f g h":               false,
		"a b c d e +x":                     false,
		"a b c d e +x a b c d e a b c d e": false,
		"a b c d e +x f g h i j":           true,
		"a b c +a +b +c a b c a b":         true,
	} {
		if got := play(story).Open(); got != open {
			t.Errorf("after %q: open = %v, want %v", story, got, open)
		}
	}
}

func TestProbesDoubleFromASecondToAMinute(t *testing.T) {
	b := play("a b c d e f g h") // the last three were already in flight
	var waits []int
	for now := start; len(waits) < 8; b.Failed("a", now) {
		waits = append(waits, int(b.ProbeAt().Sub(now).Seconds()))
		now = b.ProbeAt()
	}
	if want := []int{1, 2, 4, 8, 16, 32, 60, 60}; !slices.Equal(waits, want) {
		t.Errorf("waited %v seconds, want %v", waits, want)
	}
	if b.Hurry(); b.ProbeAt().After(start) || !b.Open() {
		t.Errorf("hurried: open = %v, probe at %v", b.Open(), b.ProbeAt())
	}
}

func TestWindowRampsUpAfterAnOutage(t *testing.T) {
	for story, want := range map[string]int{
		"":                            4,
		"+a":                          4,
		"a b c d e":                   0,
		"a b c d e +a":                1,
		"a b c d e +a +b":             2,
		"a b c d e +a +b +c +d +e +f": 4,
	} {
		if got := play(story).Window(4); got != want {
			t.Errorf("after %q: window = %d, want %d", story, got, want)
		}
	}
}

func TestBreakerRemembersABoundedNumberOfMessages(t *testing.T) {
	var b Breaker
	for i := range 3*maxRemembered + 1 {
		b.Failed(strconv.Itoa(i), start)
	}
	if len(b.failedAt) > maxRemembered {
		t.Errorf("remembers %d messages", len(b.failedAt))
	}
}
