package load

// A job is what an entrant does in a trial.
type job func(*trial) error

// A measure makes a job of traffic: [rate], [latency] or [idle].
type measure func(protocol, shape) job

// rate measures deliveries per second.
func rate(p protocol, s shape) job {
	return func(t *trial) error {
		f, err := startFlow(t, p, t.sized(s))
		if err != nil {
			return err
		}
		if err := f.measureRate(t); err != nil || p.verify == nil {
			return err
		}
		return p.verify(t)
	}
}

func (f *flow) warmUp(t *trial) error {
	_, err := f.runFor(t, t.Duration/4)
	f.latencies = f.latencies[:0]
	return err
}

func (f *flow) measureRate(t *trial) error {
	if err := f.warmUp(t); err != nil {
		return err
	}
	return t.throughput(func() (int, error) { return f.runFor(t, t.Duration) })
}

// latency measures the time from a publisher's write to a subscriber's read.
func latency(p protocol, s shape) job {
	return func(t *trial) error {
		f, err := startFlow(t, p, s)
		if err != nil {
			return err
		}
		if err := f.warmUp(t); err != nil {
			return err
		}
		c, err := t.costOf(func() error { _, err := f.runFor(t, t.Duration); return err })
		if err == nil {
			t.recordLatencies(f.latencies, s.perSecond())
			t.recordBusy(c)
		}
		return err
	}
}

// idle measures how much resident memory a subscriber adds.
func idle(p protocol, s shape) job {
	return func(t *trial) error {
		before, err := t.Usage()
		if err != nil {
			return err
		}
		f, err := startSubscribers(t, p, t.sized(s))
		if err != nil {
			return err
		}
		if err := t.sleep(t.Duration); err != nil {
			return err
		}
		after, err := t.Usage()
		t.record("memory", float64(after.ResidentBytes-before.ResidentBytes)/1e3/float64(f.subscribers), kilobytes)
		return err
	}
}
