//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"text/template"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// In pixels.
const (
	chartTop, chartBottom = 76, 12
	pairHeight            = 66
	longestBar            = 420
)

// A pair is a row's two bars, on a scale of their own.
type pair struct {
	Top         int
	Name, About string
	Bars        [2]bar
	Ratio, Of   string
	Ahead       bool
}

type bar struct {
	Length        int
	Figure, Title string
}

func (cmd *command) draw(report load.Report) error {
	if cmd.Chart == "" {
		return nil
	}
	svg, err := chart(report)
	if err != nil {
		return err
	}
	return os.WriteFile(cmd.Chart, svg, 0o644)
}

// chart draws each of the main rows against its best peer.
func chart(report load.Report) ([]byte, error) {
	var pairs []pair
	for _, row := range report.Rows {
		if rival, ok := row.Rival(); ok && row.Group == "main" {
			pairs = append(pairs, newPair(row, rival, chartTop+len(pairs)*pairHeight))
		}
	}
	if len(pairs) == 0 {
		return nil, errors.New("there is nothing to chart: run some of the main rows, with a peer installed")
	}
	var svg bytes.Buffer
	err := template.Must(template.New("").Parse(chartTemplate)).Execute(&svg, map[string]any{
		"Height": chartTop + len(pairs)*pairHeight + chartBottom, "Machine": report.Machine, "Pairs": pairs,
	})
	return svg.Bytes(), err
}

func newPair(row load.RowResult, rival load.Result, top int) pair {
	ours, theirs := row.Entrants[0].Figures[0], rival.Figures[0]
	newBar := func(f load.Figure, title string) bar {
		return bar{max(2, int(longestBar*f.Value/max(ours.Value, theirs.Value))), f.String(), title}
	}
	p := pair{
		Top: top, Name: row.Name, About: row.About,
		Bars:  [2]bar{newBar(ours, load.Hubbub), newBar(theirs, rival.Title())},
		Ratio: fmt.Sprintf("%#.2g×", row.Ratios[0].Value), Of: "the rate", Ahead: advantage(row) >= 1,
	}
	if row.Ratios[0].Value >= 9.95 {
		p.Ratio = fmt.Sprintf("%.0f×", row.Ratios[0].Value)
	}
	if !ours.IsRate() {
		p.About, p.Of = p.About+" (shorter is better)", "the "+ours.Name
	}
	return p
}
