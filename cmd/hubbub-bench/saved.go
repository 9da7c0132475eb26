//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/hubbub-mq/hubbub/cmd/hubbub-bench/load"
)

func readReport(path string) (report load.Report, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return report, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&report); err != nil {
		return report, fmt.Errorf("%s holds something other than the benchmark's results; name another file: %w", path, err)
	}
	return report, nil
}

func (cmd *command) save(report load.Report) error {
	if cmd.JSON == "" {
		return nil
	}
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(cmd.JSON, text, 0o644)
}

// merge fills in the rows that were not run again. It takes each row whole, since only ratios of one run can be trusted.
func merge(saved, fresh load.Report) load.Report {
	merged, known := load.Report{Machine: fresh.Machine}, slices.Concat(fresh.Rows, saved.Rows)
	for _, row := range load.Rows() {
		if i := slices.IndexFunc(known, func(r load.RowResult) bool { return r.Name == row.Name }); i >= 0 {
			merged.Rows = append(merged.Rows, known[i])
		}
	}
	return merged
}
