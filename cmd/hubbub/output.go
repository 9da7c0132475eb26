package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// output chooses between printing for people and for programs.
type output struct {
	JSON bool `help:"Print JSON, one value per line."`
}

// show prints v as JSON, or else the table that fill makes of it.
func (o output) show(v any, fill func(*table)) error {
	if o.JSON {
		var data bytes.Buffer
		encoder := json.NewEncoder(&data) // printJSON's is faster, but knows no omitzero
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(v); err != nil {
			return err
		}
		return printJSON(json.RawMessage(bytes.TrimSpace(data.Bytes())))
	}
	t := &table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	fill(t)
	return t.columns.Flush()
}

// report prints v as JSON, or else a sentence about what was done.
func (o output) report(v any, format string, args ...any) error {
	return o.show(v, func(t *table) { t.row(fmt.Sprintf(format, args...)) })
}

// A table aligns rows of cells, whoever wrote their text.
type table struct{ columns *tabwriter.Writer }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = safe(cellText(cell))
	}
	_, _ = fmt.Fprintln(t.columns, strings.Join(texts, "\t")) // an error comes again from Flush
}

func cellText(cell any) string {
	var text string
	switch cell := cell.(type) {
	case bool:
		text = map[bool]string{true: "yes", false: "no"}[cell]
	case []string:
		text = strings.Join(cell, ", ")
	case time.Time:
		if !cell.IsZero() {
			text = cell.Local().Format(time.DateTime)
		}
	default:
		text = fmt.Sprint(cell)
	}
	return cmp.Or(text, "-")
}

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

// commands reports whether r could make a terminal do something, or make a line read as another.
func commands(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// safe returns s on one line, with control characters and stray bytes written as escapes.
func safe(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		text := s[:size]
		if commands(r) || r == utf8.RuneError && size == 1 {
			text = strings.Trim(strconv.QuoteToASCII(text), `"`)
		}
		b.WriteString(text)
		s = s[size:]
	}
	return b.String()
}

// printJSON prints v on one line. It escapes more than JSON must, so that it is safe for a terminal too.
func printJSON(v any) error {
	data, err := envelope.Append(nil, v)
	if err != nil {
		return err
	}
	var line []byte
	for _, r := range string(data) {
		if commands(r) {
			line = fmt.Appendf(line, `\u%04x`, r)
		} else {
			line = utf8.AppendRune(line, r)
		}
	}
	_, err = os.Stdout.Write(append(line, '\n'))
	return err
}

// counted returns "1 message" or "2 messages".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
