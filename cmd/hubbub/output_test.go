package main

import "testing"

func TestSafeEscapesOnlyWhatATerminalWouldActOn(t *testing.T) {
	for text, want := range map[string]string{
		`plain "text" \ 温度`:      `plain "text" \ 温度`,
		"\x1b]0;title\a":         `\x1b]0;title\a`,
		"over\rwritten\n":        `over\rwritten\n`,
		"\x7f\u009b\u202e\u2028": `\x7f\u009b\u202e\u2028`,
		"stray \xff\x9b \ufffd":  "stray \\xff\\x9b \ufffd",
	} {
		if got := safe(text); got != want {
			t.Errorf("safe(%q) = %q, want %q", text, got, want)
		}
	}
}
