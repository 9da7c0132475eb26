package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// note tells the user something on standard error, where it stays out of a pipe's data.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, safe(fmt.Sprintf(format, args...)))
}

// hint is a note that a script has no use for.
func hint(format string, args ...any) {
	if isTerminal(os.Stderr) {
		note(format, args...)
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// controlsTerminal reports whether r could make a terminal do something, or make a line read as another.
func controlsTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// safe returns s on one line, with control characters and stray bytes written as escapes.
func safe(s string) string {
	var b strings.Builder
	for s != "" {
		r, width := utf8.DecodeRuneInString(s)
		text := s[:width]
		if controlsTerminal(r) || r == utf8.RuneError && width == 1 {
			text = strings.Trim(strconv.QuoteToASCII(text), `"`)
		}
		b.WriteString(text)
		s = s[width:]
	}
	return b.String()
}

var stdoutIsTerminal = sync.OnceValue(func() bool { return isTerminal(os.Stdout) })

// consent is the flag of a subcommand that destroys something.
type consent struct {
	Yes bool `short:"y" help:"Do not ask first. Only a terminal is ever asked."`
}

// ask returns an error unless the user agrees, or is a script.
func (c consent) ask(ctx context.Context, format string, args ...any) error {
	if c.Yes || !isTerminal(os.Stdin) {
		return nil
	}
	fmt.Fprint(os.Stderr, safe(fmt.Sprintf(format, args...)), " [y/N] ")
	answer, _ := bufio.NewReader(stdin(ctx)).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
