//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

// against is a row in which hubbub's one figure is held against Mosquitto's.
func against(name, figure, unit string, ours, theirs float64) load.RowResult {
	entrant := func(broker string, value float64) load.Result {
		return load.Result{Broker: broker, Label: "MQTT", Figures: []load.Figure{{Name: figure, Value: value, Unit: unit}}}
	}
	return load.RowResult{
		Name: name, Group: "main", About: "this & <that>",
		Entrants: []load.Result{entrant(load.Hubbub, ours), entrant(load.Mosquitto, theirs), {Broker: load.NATS, Label: "MQTT", Error: "EOF"}},
		Ratios:   []load.Figure{{Name: figure, Value: ours / theirs, Unit: "x"}},
	}
}

func TestPiecesOfARunAddUpToOneTableThatMarksLosses(t *testing.T) {
	cmd := command{JSON: filepath.Join(t.TempDir(), "results.json")}
	first := load.Report{Rows: []load.RowResult{against("idle-mqtt", "memory", "KB", 12, 1), against("qos1", "rate", "/s", 1, 1)}}
	if err := cmd.save(first); err != nil {
		t.Fatal(err)
	}
	saved, err := readReport(cmd.JSON)
	if err != nil {
		t.Fatal(err)
	}
	page := markdown(merge(saved, load.Report{Rows: []load.RowResult{against("qos1", "rate", "/s", 4000, 1000)}}))
	want := "|---|\n" +
		"| `qos1` | this & <that> | 4,000/s | mosquitto, MQTT: 1,000/s (nats, MQTT FAILED) | 4x |\n" +
		"| `idle-mqtt` | this & <that> | memory 12 KB | mosquitto, MQTT: memory 1 KB (nats, MQTT FAILED) | **12x** the memory |\n"
	if !strings.HasSuffix(page, want) {
		t.Errorf("got\n%s\nwant it to end with\n%s", page, want)
	}
}

func TestAFileOfSomethingElseIsNotTakenForResults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "package.json")
	if err := os.WriteFile(path, []byte(`{"name":"mine"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readReport(path); err == nil {
		t.Error("it would have been overwritten")
	}
}

func TestChartDrawsBarsInProportion(t *testing.T) {
	svg, err := chart(load.Report{Rows: []load.RowResult{against("qos1", "rate", "/s", 4000, 1000), against("idle-mqtt", "memory", "KB", 1, 2)}})
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Bars []struct {
			Width int `xml:"width,attr"`
		} `xml:"g>g>rect"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil {
		t.Fatal(err)
	}
	var widths []int
	for _, bar := range drawn.Bars {
		widths = append(widths, bar.Width)
	}
	if want := []int{longestBar, longestBar / 4, longestBar / 2, longestBar}; !slices.Equal(widths, want) {
		t.Errorf("got bars of %v, want %v", widths, want)
	}
}
