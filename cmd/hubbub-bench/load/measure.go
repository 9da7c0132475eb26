package load

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// A Figure is one measured value.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// Units. More is better only for a rate, and neither more nor less for a share of a core.
const (
	perSecond = "/s"
	ofCore    = "%"
	micros    = "µs"
	seconds   = "s"
	kilobytes = "KB"
	megabytes = "MB"
	times     = "x"
)

const loadBusy = "load busy"

func (t *trial) record(name string, value float64, unit string) {
	*t.figures = append(*t.figures, Figure{name, value, unit})
}

// timed runs the part of a trial that counts, which is also the part that is profiled.
func (t *trial) timed(work func() error) (time.Duration, error) {
	if t.OnMeasure != nil {
		t.OnMeasure()
	}
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// throughput records the rate and cost of work, which returns how many messages it moved.
func (t *trial) throughput(work func() (int, error)) error {
	before, err := t.Usage()
	if err != nil {
		return err
	}
	loadBefore, messages := ownCPU(), 0
	took, err := t.timed(func() (err error) {
		messages, err = work()
		return err
	})
	load := ownCPU() - loadBefore
	after, usageErr := t.Usage()
	if err := cmp.Or(err, usageErr); err != nil {
		return err
	}
	cpu := (after.CPU - before.CPU).Seconds()
	t.record("rate", float64(messages)/took.Seconds(), perSecond)
	t.record("CPU/message", 1e6*cpu/float64(max(1, messages)), micros)
	t.record("broker busy", 100*cpu/took.Seconds(), ofCore)
	if !math.IsNaN(load) {
		t.record(loadBusy, 100*load/took.Seconds(), ofCore)
	}
	return nil
}

// ownCPU returns the seconds of CPU that the load has used, or NaN on a system without /proc.
func ownCPU() float64 {
	self, err := procfs.Self()
	if err != nil {
		return math.NaN()
	}
	stat, err := self.Stat()
	if err != nil {
		return math.NaN()
	}
	return stat.CPUTime()
}

// recordLatencies takes them in order of arrival. A long run would hide a bad moment, so it also gives
// the highest p99 of any thousand in a row, which at the paced rate is a second.
func (t *trial) recordLatencies(all []time.Duration) {
	worst := 0.0
	for thousand := range slices.Chunk(all, 1000) {
		if len(thousand) == min(1000, len(all)) {
			worst = max(worst, percentile(thousand, 99))
		}
	}
	t.record("p50", percentile(all, 50), micros)
	t.record("p99", percentile(all, 99), micros)
	t.record("worst p99", worst, micros)
}

// percentile is in microseconds.
func percentile(all []time.Duration, percent int) float64 {
	return 1e6 * slices.Sorted(slices.Values(all))[len(all)*percent/100].Seconds()
}

func (t *trial) recordMemory(name string) error {
	u, err := t.Usage()
	t.record(name, float64(u.ResidentBytes)/1e6, megabytes)
	return err
}

// crash records the broker's memory, kills it, and records what it takes to come back.
func (t *trial) crash() error {
	if err := t.recordMemory("memory"); err != nil {
		return err
	}
	took, err := t.Restart()
	if err != nil {
		return err
	}
	t.record("start after kill -9", took.Seconds(), seconds)
	return t.recordMemory("memory then")
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
