package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestBenchMeasuresARunningHubAndLeavesNothingOnIt(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	out, err := h.Command("bench", "--mqtt", h.MQTTAddr, "--json",
		"--rows", "all", "--rounds", "1", "--duration", "20ms", "--clients", "3", "--scale", "0.001").Output()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var report load.Report
	if err := json.Unmarshal(out, &report); err != nil || len(report.Rows) != len(load.SharedRows()) {
		t.Fatalf("%v: rows are missing from %s", err, out)
	}
	for _, row := range report.Rows {
		if figures := row.Entrants[0].Figures; len(figures) == 0 || figures[0].Value <= 0 {
			t.Errorf("%s measured nothing: %v", row.Name, figures)
		}
	}

	for _, path := range []string{"/v1/queues", "/v1/sessions"} {
		hubbubtest.Eventually(t, "nothing of the benchmark's in "+path, func() bool {
			response, err := http.Get(h.URL + path)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			listing, err := io.ReadAll(response.Body)
			return err == nil && response.StatusCode == http.StatusOK && !bytes.Contains(listing, []byte("bench-"))
		})
	}
}
