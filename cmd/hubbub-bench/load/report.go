package load

import (
	"runtime"
	"slices"
)

// A Report is all that a run found, in the form in which it is written as JSON.
type Report struct {
	Machine string      `json:"machine,omitempty"`
	Rows    []RowResult `json:"rows"`
}

// A RowResult compares a row's entrants.
type RowResult struct {
	Name     string   `json:"name"`
	Group    string   `json:"group"`
	About    string   `json:"about"`
	Options  string   `json:"options"` // in words
	Entrants []Result `json:"entrants"`
	Ratios   []Figure `json:"ratios,omitempty"` // of the first entrant's figures to the best of the others'
}

// A Result is one entrant's medians, or why it has none.
type Result struct {
	Broker        string     `json:"broker"`
	Label         string     `json:"label"`
	Figures       []Figure   `json:"figures,omitempty"`
	Rounds        [][]Figure `json:"rounds,omitempty"`
	LoadSaturated bool       `json:"load_saturated,omitempty"` // the broker may be able to do more
	Error         string     `json:"error,omitempty"`
	Skipped       bool       `json:"skipped,omitempty"` // the error is that a program is not installed
}

// Title names the entrant.
func (r Result) Title() string { return r.Broker + ", " + r.Label }

// Outcome says in a word why the entrant has no figures.
func (r Result) Outcome() string {
	if r.Skipped {
		return "skipped"
	}
	return "FAILED"
}

// Rival returns whichever entrant after the first did best by the row's first figure.
func (r RowResult) Rival() (Result, bool) {
	if len(r.Entrants[0].Figures) == 0 {
		return Result{}, false
	}
	rival, _, ok := best(r.Entrants[1:], r.Entrants[0].Figures[0])
	return rival, ok
}

const saturatedPercent = 90

func summarize(row Row, results []Result) RowResult {
	for i := range results {
		r := &results[i]
		r.Figures = medians(r.Rounds)
		load, _ := find(r.Figures, loadBusy)
		broker, _ := find(r.Figures, brokerBusy)
		r.LoadSaturated = load.Value >= saturatedPercent*float64(runtime.GOMAXPROCS(0)) && load.Value > broker.Value
	}
	summary := RowResult{Name: row.Name, About: row.About, Entrants: results}
	if results[0].Broker == Hubbub {
		summary.Ratios = ratios(results[0].Figures, results[1:])
	}
	return summary
}

func find(figures []Figure, name string) (Figure, bool) {
	for _, f := range figures {
		if f.Name == name {
			return f, true
		}
	}
	return Figure{}, false
}

func medians(rounds [][]Figure) []Figure {
	if len(rounds) == 0 {
		return nil
	}
	figures := slices.Clone(rounds[0])
	for i := range figures {
		var values []float64
		for _, round := range rounds {
			if f, ok := find(round, figures[i].Name); ok {
				values = append(values, f.Value)
			}
		}
		figures[i].Value = median(values)
	}
	return figures
}

func ratios(ours []Figure, others []Result) (found []Figure) {
	for _, f := range ours {
		if _, theirs, ok := best(others, f); ok && f.Compares() {
			found = append(found, Figure{f.Name, f.Value / theirs, times})
		}
	}
	return found
}

// best returns the entrant with the best figure of f's kind, and that figure.
func best(entrants []Result, f Figure) (winner Result, value float64, ok bool) {
	for _, e := range entrants {
		if g, has := find(e.Figures, f.Name); has && g.Value > 0 && (!ok || (g.Value > value) == f.IsRate()) {
			winner, value, ok = e, g.Value, true
		}
	}
	return winner, value, ok
}
