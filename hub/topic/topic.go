// Package topic checks, matches and indexes topic names and filters.
//
// The syntax is MQTT's: "/" separates levels, "+" stands for one level and a
// final "#" for any number of them, none included. All else is literal. A
// filter that starts with a wildcard matches no name that starts with "$".
//
// Apart from the checks, functions assume that their arguments are valid.
package topic

import (
	"strings"
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// The limits on a name or a filter.
const (
	MaxBytes  = 4096
	MaxLevels = 64
)

// CheckName reports why t cannot be published to, as a [code.BadTopic].
func CheckName(t string) error {
	if err := checkText("topic", t); err != nil {
		return err
	}
	if hasWildcard(t) {
		return code.BadTopic.Errorf("topic %q holds a wildcard; + and # belong in filters, so publish to one plain topic", t)
	}
	return nil
}

// CheckFilter reports why f cannot be subscribed to, as a [code.BadTopic].
func CheckFilter(f string) error {
	if err := checkText("filter", f); err != nil {
		return err
	}
	for rest, more := f, true; more; {
		var level string
		level, rest, more = cutLevel(rest)
		switch {
		case level == "#" && more:
			return code.BadTopic.Errorf("filter %q goes on after #, which must come last; use + for one level", f)
		case len(level) > 1 && hasWildcard(level):
			if err := CheckSpelling(f); err != nil {
				return err
			}
			return code.BadTopic.Errorf("filter %q has a wildcard inside the level %q; + and # stand alone between slashes, as in site/+/alarm", f, level)
		}
	}
	return nil
}

// CheckSpelling refuses a filter in the style of NATS, AMQP or Solace, which
// would otherwise be taken literally and silently match nothing.
func CheckSpelling(f string) error {
	separator, ours := ".", f == "#" || f == "+"
	if strings.Contains(f, "/") {
		separator, ours = "/", true
	}
	if !strings.ContainsAny(f, "*>") && (ours || !hasWildcard(f)) {
		return nil
	}
	words, foreign := strings.Split(f, separator), false
	for i, word := range words {
		switch {
		case word == "*" || word == "+" && !ours:
			words[i], foreign = "+", true
		case (word == ">" || word == "#" && !ours) && i == len(words)-1:
			words[i], foreign = "#", true
		}
	}
	if !foreign {
		return nil
	}
	return code.BadTopic.Errorf("filter %q is in another broker's style; write %q: / separates levels, + is one level and # is the rest", f, strings.Join(words, "/"))
}

func checkText(what, s string) error {
	switch {
	case s == "":
		return code.BadTopic.Errorf("the %s is empty; give one, such as site/7/alarm", what)
	case len(s) > MaxBytes:
		return code.BadTopic.Errorf("the %s is %d bytes long; the limit is %d", what, len(s), MaxBytes)
	case len(s) >= MaxLevels && strings.Count(s, "/") >= MaxLevels:
		return code.BadTopic.Errorf("the %s has %d levels; the limit is %d", what, strings.Count(s, "/")+1, MaxLevels)
	case strings.IndexByte(s, 0) >= 0:
		return code.BadTopic.Errorf("%s %q holds a NUL character; remove it", what, s)
	case !utf8.ValidString(s):
		return code.BadTopic.Errorf("%s %q is not valid UTF-8", what, s)
	}
	return nil
}

func hasWildcard(s string) bool {
	return strings.IndexByte(s, '+') >= 0 || strings.IndexByte(s, '#') >= 0
}

// cutLevel splits off the first level of s, and reports whether another follows.
func cutLevel(s string) (level, rest string, more bool) {
	if i := strings.IndexByte(s, '/'); i >= 0 {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}
