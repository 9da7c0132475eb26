package load

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// metric reads one of hubbub's metrics that has no labels.
func (t *trial) metric(name string) (float64, error) {
	page, err := t.call("GET", "/metrics", "")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(page)) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the hub's /metrics has no %s", name)
}

func (t *trial) cursor() (string, error) {
	answer, err := t.call("GET", "/v1/cursor", "")
	if err != nil {
		return "", err
	}
	var now struct{ Cursor string }
	err = json.Unmarshal(answer, &now)
	return now.Cursor, err
}

// create puts a queue or a channel at a path, until the trial ends.
func (t *trial) create(path, settings string) error {
	_, err := t.call("PUT", path, settings)
	if err == nil {
		t.afterwards(func() error { _, err := t.call("DELETE", path, ""); return err })
	}
	return err
}

// ReportedCPU is a [Target.Usage] for a hub that somebody else started. It asks the hub.
func (target Target) ReportedCPU() (Usage, error) {
	cpu, err := (&trial{Target: target}).metric("process_cpu_seconds_total")
	return Usage{CPU: time.Duration(cpu * float64(time.Second))}, err
}

// Profile returns the hub's CPU profile over the coming time, in whole seconds from 1 to 20.
func (target Target) Profile(length time.Duration) ([]byte, error) {
	path := fmt.Sprint("/debug/pprof/profile?seconds=", min(max(1, int(length.Seconds())), 20))
	return (&trial{Target: target}).call("GET", path, "")
}
