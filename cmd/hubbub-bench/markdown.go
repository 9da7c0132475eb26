//go:build linux

package main

import (
	"fmt"
	"strings"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

// markdown gives a table for each group of rows, and starts another where the options change.
func markdown(report load.Report) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s.\n", report.Machine)
	var last load.RowResult
	for _, row := range report.Rows {
		if row.Group != last.Group || row.Options != last.Options {
			fmt.Fprintf(&page, "\nGroup `%s`: %s.\n\n| Row | Work | hubbub | Best of the rest | Ratio |\n|---|---|---|---|---|\n", row.Group, row.Options)
		}
		last = row
		ours, theirs, ratio := cell(row.Entrants[0]), "", ""
		if rival, ok := row.Rival(); ok {
			theirs, ratio = rival.Title()+": "+cell(rival), row.Ratios[0].String()
			if rival.Broker == load.Hubbub {
				theirs = rival.Label + ": " + cell(rival)
			} else if advantage(row) < 1 {
				ratio = "**" + ratio + "**"
			}
			if lead := row.Entrants[0].Figures[0]; !lead.IsRate() {
				ratio += " the " + lead.Name
			}
		}
		for _, e := range row.Entrants[1:] {
			if e.Error != "" {
				theirs += fmt.Sprintf(" (%s %s)", e.Title(), e.Outcome())
			}
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", row.Name, row.About, ours, strings.TrimSpace(theirs), ratio)
	}
	return page.String()
}

// advantage is how many times better hubbub's first figure is than that of the row's rival.
func advantage(row load.RowResult) float64 {
	if row.Entrants[0].Figures[0].IsRate() {
		return row.Ratios[0].Value
	}
	return 1 / row.Ratios[0].Value
}

func cell(r load.Result) string {
	if r.Error != "" {
		return r.Outcome()
	}
	var parts []string
	for _, f := range r.Figures {
		if f.IsRate() {
			parts = append(parts, f.String())
		} else if f.Compares() {
			parts = append(parts, f.Name+" "+f.String())
		}
	}
	if r.LoadSaturated {
		parts = append(parts, "limited by the load")
	}
	return strings.Join(parts, ", ")
}
