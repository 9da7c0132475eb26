package topic

import "strings"

// Match reports whether filter matches name. It does not allocate.
func Match(filter, name string) bool {
	return Covers(filter, name) // a name is the filter that matches only itself
}

// Covers reports whether outer matches every name that inner matches.
func Covers(outer, inner string) bool {
	if hidden(inner, outer) {
		return false
	}
	if inner == "#" {
		inner = "+/#" // the same names, as none has zero levels
	}
	for {
		o, outerRest, outerMore := cutLevel(outer)
		if o == "#" {
			return true
		}
		i, innerRest, innerMore := cutLevel(inner)
		switch {
		case i == "#", o != i && o != "+":
			return false
		case !innerMore:
			return !outerMore || outerRest == "#"
		case !outerMore:
			return false
		}
		outer, inner = outerRest, innerRest
	}
}

// Overlaps reports whether some name matches both filters.
func Overlaps(a, b string) bool {
	if hidden(a, b) || hidden(b, a) {
		return false
	}
	for {
		x, aRest, aMore := cutLevel(a)
		y, bRest, bMore := cutLevel(b)
		switch {
		case x == "#" || y == "#":
			return true
		case x != y && x != "+" && y != "+":
			return false
		case !aMore || !bMore:
			return aMore == bMore || aRest == "#" || bRest == "#"
		}
		a, b = aRest, bRest
	}
}

// Prefix returns a literal that starts every name that filter matches. It is
// filter itself if that has no wildcard.
func Prefix(filter string) string {
	switch i := strings.IndexAny(filter, "+#"); {
	case i < 0:
		return filter
	case filter[i] == '#':
		return strings.TrimSuffix(filter[:i], "/") // "a/#" matches "a"
	default:
		return filter[:i]
	}
}

// hidden reports whether s is a "$" name or filter that filter cannot reach.
func hidden(s, filter string) bool {
	return reserved(s) && filter != "" && (filter[0] == '+' || filter[0] == '#')
}

func reserved(s string) bool { return s != "" && s[0] == '$' }
