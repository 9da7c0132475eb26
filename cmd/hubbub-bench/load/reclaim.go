package load

import (
	"errors"
	"sync/atomic"
	"time"
)

// amongSessions first leaves enough sessions to make a checkpoint heavy.
func amongSessions(run job) job {
	return func(t *trial) error {
		return t.within(func(part *trial) error {
			part.name = "offline"
			if _, err := sessions(part, t.scaled(100_000)); err != nil {
				return err
			}
			return run(t)
		})
	}
}

// quietLatency runs about as long as reclaiming takes, so that the two have a like chance of a bad moment.
func quietLatency(t *trial) error {
	t.Duration *= 5
	return latency(qos1, pacedQoS1)(t)
}

// reclaimLatency lets go of a large backlog, of which a sleeping queue is still owed a thousandth,
// and measures until half of its space is back.
func reclaimLatency(t *trial) error {
	const least = 200_000 // or the store is too small to be worth reclaiming
	if err := t.create("/v1/queues/sleeping", `{"topics":["backlog/+/rare"]}`); err != nil {
		return err
	}
	f, err := startFlow(t, qos1, pacedQoS1)
	if err != nil {
		return err
	}
	empty, full := t.DiskBytes(), int64(0)
	err = t.within(func(t *trial) error {
		t.name = "backlog"
		_, err := storeAll(t, protocol{prepare: queue{}.create, publish: withRareTopic}, bulk, max(least, t.scaled(5_000_000)))
		full = t.DiskBytes()
		return err
	})
	if err != nil {
		return err
	}
	var reclaimed atomic.Bool
	deadline := time.Now().Add(3 * time.Minute)
	t.repeat(func() error {
		reclaimed.Store(t.DiskBytes() <= (empty+full)/2)
		if !reclaimed.Load() && time.Now().After(deadline) {
			return errors.New("the space of a deleted queue did not come back")
		}
		return t.sleep(time.Second / 4)
	})
	took, err := t.timed(func() error { _, err := f.runUntil(t, &reclaimed); return err })
	if err == nil {
		t.recordLatencies(f.latencies, f.perSecond())
		t.record("half the space back", took.Seconds(), seconds)
	}
	return err
}

func withRareTopic(t *trial, id, topic string) (publisher, error) {
	return mqtt{qos: 1, suffix: func(topic []byte, n int) []byte {
		if n%1000 == 0 {
			return append(topic, "/rare"...)
		}
		return topic
	}}.publisher(t, id, topic)
}
