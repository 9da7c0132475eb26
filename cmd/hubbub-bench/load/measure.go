package load

import (
	"cmp"
	"os"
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

// IsRate reports whether more is better.
func (f Figure) IsRate() bool { return f.Unit == perSecond }

// Compares is false for a share of a core, of which neither more nor less is better.
func (f Figure) Compares() bool { return f.Unit != ofCore }

// Units.
const (
	perSecond = "/s"
	ofCore    = "%"
	micros    = "µs"
	seconds   = "s"
	kilobytes = "KB"
	megabytes = "MB"
	times     = "x"
)

const brokerBusy, loadBusy = "broker busy", "load busy"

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

// A cost is what the timed part of a trial took: by the clock, and in CPU.
type cost struct{ took, broker, load time.Duration }

func (t *trial) costOf(work func() error) (cost, error) {
	before, err := t.Usage()
	if err != nil {
		return cost{}, err
	}
	loadBefore := ownCPU()
	took, err := t.timed(work)
	load := ownCPU() - loadBefore
	after, usageErr := t.Usage()
	return cost{took, after.CPU - before.CPU, load}, cmp.Or(err, usageErr)
}

// throughput records the rate and cost of work, which returns how many messages it moved.
func (t *trial) throughput(work func() (int, error)) error {
	messages := 0
	c, err := t.costOf(func() (err error) {
		messages, err = work()
		return err
	})
	if err == nil {
		t.record("rate", float64(messages)/c.took.Seconds(), perSecond)
		t.record("CPU/message", 1e6*c.broker.Seconds()/float64(max(1, messages)), micros)
		t.recordBusy(c)
	}
	return err
}

func (t *trial) recordBusy(c cost) {
	t.record(brokerBusy, 100*c.broker.Seconds()/c.took.Seconds(), ofCore)
	if c.load > 0 {
		t.record(loadBusy, 100*c.load.Seconds()/c.took.Seconds(), ofCore)
	}
}

// ownCPU is that of the load and the client programs that it runs, or zero on a system without /proc.
// Brokers are its children too, but each leads a group of its own.
func ownCPU() time.Duration {
	self := os.Getpid()
	u, _ := UsageOf(func(p procfs.ProcStat) bool { return p.PID == self || p.PPID == self && p.PGRP != p.PID })
	return u.CPU
}

// UsageOf sums up some of this machine's processes.
func UsageOf(counts func(procfs.ProcStat) bool) (sum Usage, err error) {
	all, err := procfs.AllProcs()
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && counts(stat) {
			sum.CPU += time.Duration(stat.CPUTime() * float64(time.Second))
			sum.ResidentBytes += int64(stat.ResidentMemory())
		}
	}
	return sum, err
}

// recordLatencies takes them in order of arrival. A long run would hide a bad moment, so it also gives
// the highest p99 of any second's worth.
func (t *trial) recordLatencies(all []time.Duration, perSecond int) {
	worst := 0.0
	for second := range slices.Chunk(all, perSecond) {
		if len(second) == min(perSecond, len(all)) {
			worst = max(worst, percentile(second, 99))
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
