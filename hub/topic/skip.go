package topic

import "strings"

// Skip serves a scan of names in sorted order. Given one that does not match
// filter, it returns a later string before which no further name matches, or
// "" if none does at all.
func Skip(filter, name string) string {
	for at := 0; ; { // name[:at] is the levels that have matched, with their slashes
		want, restOfFilter, moreWanted := strings.Cut(filter, "/")
		level, _, moreLevels := strings.Cut(name[at:], "/")
		switch {
		case want == "#":
			return name + "\x00"
		case want != "+" && level != want && name[at:] < want:
			return name[:at] + want
		case want != "+" && level != want && name[at:] < want+"/":
			return name[:at] + want + "/"
		case want != "+" && level != want && at == 0:
			return ""
		case want != "+" && level != want:
			return name[:at-1] + afterSlash
		case !moreLevels:
			return name + "\x00"
		case !moreWanted:
			return name[:at+len(level)] + afterSlash
		}
		filter, at = restOfFilter, at+len(level)+1
	}
}

// afterSlash sorts just after "/", and so after all that is below a level.
const afterSlash = "0"

// SkipAfter is how many names in a row should fail to match before a scan calls
// [Skip]. Stepping over a few is cheaper than seeking.
const SkipAfter = 16
