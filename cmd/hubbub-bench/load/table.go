package load

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

func (r RowResult) write(w io.Writer) error {
	var columns, notes []string
	for _, e := range r.Entrants {
		for _, f := range e.Figures {
			if !slices.Contains(columns, f.Name) {
				columns = append(columns, f.Name)
			}
		}
	}
	const width = 34
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', tabwriter.AlignRight)
	line := func(title string, figures []Figure) {
		fmt.Fprintf(table, "%-*s\t", width, title)
		for _, name := range columns {
			if f, ok := find(figures, name); ok {
				fmt.Fprint(table, f)
			}
			fmt.Fprint(table, "\t")
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "%s: %s\n", r.Name, r.About)
	if len(columns) > 0 {
		fmt.Fprintf(table, "%*s\t%s\t\n", width, "", strings.Join(columns, "\t"))
	}
	for _, e := range r.Entrants {
		title := e.Title()
		if e.Error != "" {
			notes = append(notes, fmt.Sprintf("   %s %s: %s\n", title, e.Outcome(), e.Error))
			continue
		}
		if e.LoadSaturated {
			notes = append(notes, fmt.Sprintf("   %s: the load was saturated, so the broker may do more; compare CPU/message\n", title))
		}
		line(title, e.Figures)
	}
	if len(r.Ratios) > 0 {
		line("first / best of the rest", r.Ratios)
	}
	fmt.Fprintln(table, strings.Join(notes, ""))
	return table.Flush()
}

// String gives three significant digits, which is more than repeats from run to run.
func (f Figure) String() string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", f.Value), 64) // it reads what was just written
	if f.Unit == ofCore {
		rounded = math.Round(f.Value)
	}
	text := humanize.Commaf(rounded)
	if f.Unit == perSecond || f.Unit == ofCore || f.Unit == times || f.Unit == "" {
		return text + f.Unit
	}
	return text + " " + f.Unit
}

// List writes a line about each row.
func List(w io.Writer, rows []Row) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "GROUP\tROW\tWORK")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.Group, r.Name, r.About)
	}
	return table.Flush()
}
