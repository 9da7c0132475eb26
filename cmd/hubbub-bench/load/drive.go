package load

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// runFor sends for a time and waits until all has arrived. It returns the number of deliveries.
func (f *flow) runFor(t *trial, d time.Duration) (int, error) {
	var stop atomic.Bool
	defer time.AfterFunc(d, func() { stop.Store(true) }).Stop()
	return f.runUntil(t, &stop)
}

func (f *flow) runUntil(t *trial, stop *atomic.Bool) (int, error) {
	return f.drive(t, func(s *sender) error {
		if f.interval > 0 {
			return s.pace(t, f.interval, f.burst, stop)
		}
		return s.send(t, math.MaxInt32, stop)
	})
}

// send has each publisher send n more messages, and waits until the connected subscribers, if any, have all so far.
func (f *flow) send(t *trial, n int) (int, error) {
	return f.drive(t, func(s *sender) error { return s.send(t, n, new(atomic.Bool)) })
}

// storeAll makes a flow whose publishers connect, send n messages each, and disconnect.
func storeAll(t *trial, p protocol, s shape, n int) (*flow, error) {
	f, err := newFlow(t, p, s)
	if err != nil {
		return nil, err
	}
	return f, t.within(func(t *trial) error {
		if err := f.connectPublishers(t); err != nil {
			return err
		}
		_, err := f.send(t, n)
		return err
	})
}

// drain connects the subscribers, and waits until they have all that was stored.
func (f *flow) drain(t *trial) (int, error) {
	if err := f.connectSubscribers(t); err != nil {
		return 0, err
	}
	_, err := f.send(t, 0)
	return f.tally().arrived, err
}

// drive runs work for every sender, and fails the trial if the broker stops making progress.
func (f *flow) drive(t *trial, work func(*sender) error) (int, error) {
	before := f.tally()
	var group errgroup.Group
	for _, s := range f.senders {
		group.Go(func() error {
			err := work(s)
			if err != nil {
				t.fail(err) // or the other senders would carry on
			}
			return err
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	for last := before; ; {
		select {
		case err := <-done:
			return f.tally().arrived - before.arrived, err
		case <-time.After(patience):
			now := f.tally()
			if now == last {
				t.fail(fmt.Errorf("lost or stuck: %d were sent and %d of %d deliveries arrived, then nothing for %s",
					now.sent, now.arrived, now.owed, patience))
			}
			last = now
		}
	}
}

type tally struct{ sent, owed, arrived int }

func (f *flow) tally() (sum tally) {
	for _, s := range f.senders {
		sent := int(s.sent.Load())
		sum.sent += sent
		for _, k := range s.tracks {
			sum.owed += sent
			sum.arrived += int(k.arrived.Load())
		}
	}
	return sum
}
