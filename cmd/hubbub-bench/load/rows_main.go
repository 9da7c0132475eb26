package load

import "time"

var (
	qos0       = mqtt{}.protocol()
	qos1       = mqtt{qos: 1, session: persistent}.protocol()
	webSockets = hubbubJSON.protocol()

	sessionPairs = shape{layout: paired, publishers: 50, subscribers: 50, inFlight: 16}
	fanOut       = shape{layout: broadcast, publishers: 1, subscribers: 100}
	ackedFanOut  = shape{layout: broadcast, publishers: 1, subscribers: 100, inFlight: 256}
	workQueue    = shape{layout: competing, publishers: 4, subscribers: 4, inFlight: batchSize}
	pacedQoS0    = shape{publishers: 1, subscribers: 1, interval: time.Millisecond}
	pacedQoS1    = shape{publishers: 1, subscribers: 1, inFlight: 1, interval: time.Millisecond}
)

var mainRows = []Row{
	{
		Name: "qos1", About: "50 QoS 1 publishers, 16 in flight each, to 50 persistent sessions",
		Entrants: overMQTT(rate(qos1, sessionPairs)),
	},
	{
		Name: "qos0-fanout", About: "QoS 0, one publisher to 100 subscribers",
		Entrants: append(overMQTT(rate(qos0, fanOut)), Entrant{NATS, "core", rate(natsCore, fanOut)}),
	},
	{
		Name: "websocket-fanout", About: "one acknowledged publisher to 100 subscribers, history on",
		Entrants: []Entrant{
			{Hubbub, "WebSocket", rate(webSockets, ackedFanOut)},
			{Centrifugo, "WebSocket", rate(centrifugoJSON.protocol(), ackedFanOut)},
		},
	},
	{
		Name: "work-queue", About: "4 producers and 4 workers, in batches of 100",
		Entrants: []Entrant{
			{Hubbub, "HTTP", rate(queue{batch: batchSize}.protocol(), workQueue)},
			{NATS, "JetStream", rate(jetStreamQueue("default"), workQueue)},
			{NATS, "JetStream, async writes", rate(jetStreamQueue("async"), workQueue)},
			{RabbitMQ, "quorum queue", rate(quorumQueue, workQueue)},
		},
	},
	{
		Name: "qos1-pairs", About: "1,000 QoS 1 pairs with one message in flight each",
		Entrants: overMQTT(rate(qos1, shape{layout: paired, publishers: 1000, subscribers: 1000, inFlight: 1})),
	},
	{
		Name: "qos0-latency", About: "QoS 0 from publisher to subscriber, at 1,000 a second",
		Entrants: append(overMQTT(latency(qos0, pacedQoS0)), Entrant{NATS, "core", latency(natsCore, pacedQoS0)}),
	},
	{
		Name: "qos1-latency", About: "from publisher to disk to subscriber, at 1,000 a second",
		Entrants: []Entrant{
			{Hubbub, "MQTT", latency(qos1, pacedQoS1)},
			{NATSFsync, "bare append", latency(jetStreamAppend, pacedQoS1)},
		},
	},
	{
		Name: "idle-mqtt", About: "memory of an idle subscriber, of 10,000", Setup: Setup{Private: true},
		Entrants: overMQTT(idle(qos0)),
	},
	{
		Name: "idle-websocket", About: "memory of an idle subscriber, of 10,000", Setup: Setup{Private: true},
		Entrants: []Entrant{
			{Hubbub, "WebSocket", idle(webSockets)},
			{Centrifugo, "WebSocket", idle(centrifugoJSON.protocol())},
		},
	},
}

// overMQTT enters every broker that speaks MQTT.
func overMQTT(run func(*trial) error) []Entrant {
	return []Entrant{{Hubbub, "MQTT", run}, {Mosquitto, "MQTT", run}, {NATS, "MQTT", run}}
}

// rate measures deliveries per second.
func rate(p protocol, s shape) func(*trial) error {
	return func(t *trial) error {
		sized := s
		for _, n := range []*int{&sized.publishers, &sized.subscribers} {
			if *n > 1 {
				*n = t.clients(*n)
			}
		}
		f, err := startFlow(t, p, sized)
		if err != nil {
			return err
		}
		return f.measureRate(t)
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
func latency(p protocol, s shape) func(*trial) error {
	return func(t *trial) error {
		f, err := startFlow(t, p, s)
		if err != nil {
			return err
		}
		if err := f.warmUp(t); err != nil {
			return err
		}
		if _, err := t.timed(func() error { _, err := f.runFor(t, t.Duration); return err }); err != nil {
			return err
		}
		t.recordLatencies(f.latencies)
		return nil
	}
}

// idle measures how much resident memory a subscriber adds.
func idle(p protocol) func(*trial) error {
	return func(t *trial) error {
		before, err := t.Usage()
		if err != nil {
			return err
		}
		n := t.clients(10_000)
		f, err := newFlow(t, p, shape{layout: paired, publishers: n, subscribers: n})
		if err != nil {
			return err
		}
		if err := f.connectSubscribers(t); err != nil {
			return err
		}
		if err := t.sleep(t.Duration); err != nil {
			return err
		}
		after, err := t.Usage()
		t.record("memory/connection", float64(after.ResidentBytes-before.ResidentBytes)/1e3/float64(n), kilobytes)
		return err
	}
}
