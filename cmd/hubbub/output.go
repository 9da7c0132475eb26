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
	"unicode/utf8"

	"github.com/dustin/go-humanize"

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

// printJSON prints v on one line. It escapes more than JSON must, so that it is safe for a terminal too.
func printJSON(v any) error {
	data, err := envelope.Append(nil, v)
	if err != nil {
		return err
	}
	var line []byte
	for _, r := range string(data) {
		if controlsTerminal(r) {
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

// unlessZero returns a cell that is empty for a setting that is not in use.
func unlessZero[T comparable](v T) any {
	if v == *new(T) {
		return ""
	}
	return v
}

// excerpt returns as much of text as suits a table's cell.
func excerpt(text string) string {
	const maxRunes = 60
	start := fmt.Sprintf("%.*s", maxRunes, text)
	if len(start) < len(text) {
		return start + "…"
	}
	return text
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
