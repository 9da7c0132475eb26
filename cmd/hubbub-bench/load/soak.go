package load

import (
	"cmp"
	"slices"
	"time"
)

// churn is one turn of the soak. Each flow runs under a fresh name, so its clients, topics and keys are new.
var churn = []struct {
	protocol
	shape
}{
	{qos1, sessionPairs},
	{mqtt{qos: 1, suffix: distinct}.protocol(), shape{publishers: 1, subscribers: 1, inFlight: 16, wildcard: true}},
	{webSockets, ackedFanOut},
	{queue{batch: batchSize, keys: keyCount}.protocol(), keyedQueue},
}

func soak(t *trial) error {
	var memory, goroutines, disk []float64
	end := time.Now().Add(time.Duration(t.Scale * float64(20*time.Minute)))
	for len(memory) < 3 || time.Now().Before(end) {
		for _, c := range churn {
			err := t.within(func(t *trial) error {
				t.name = freshName()
				f, err := startFlow(t, c.protocol, c.shape)
				if err == nil {
					_, err = f.runFor(t, t.Duration/4)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		usage, usageErr := t.Usage()
		running, err := t.metric("go_goroutines")
		if err := cmp.Or(usageErr, err); err != nil {
			return err
		}
		memory = append(memory, float64(usage.ResidentBytes)/1e6)
		goroutines = append(goroutines, running)
		disk = append(disk, float64(t.DiskBytes())/1e6)
	}
	t.recordTrend("memory", memory, megabytes)
	t.recordTrend("goroutines", goroutines, "")
	t.recordTrend("disk", disk, megabytes)
	return nil
}

// recordTrend leaves out the first third, in which the history and the caches fill.
func (t *trial) recordTrend(name string, samples []float64, unit string) {
	third := len(samples) / 3
	middle, last := slices.Max(samples[third:2*third]), slices.Max(samples[2*third:])
	t.record(name, last, unit)
	t.record(name+" growth", last/middle, times)
}
