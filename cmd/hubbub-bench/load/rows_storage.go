package load

import (
	"errors"
	"time"
)

// bulk fills a broker as fast as one connection can.
var bulk = shape{publishers: 1, subscribers: 1, inFlight: 1000}

var shortHistory = Setup{Private: true, HubFlags: []string{"--history-size", "1MiB"}}

var storageRows = []Row{
	{
		Name: "backlog", About: "10 million messages owed to an offline session: memory, a crash, and draining them",
		Setup:    Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "MQTT", backlog(10_000_000, (*trial).crash)}},
	},
	{
		Name: "drain", About: "200,000 messages owed to an offline session",
		Setup:    Setup{Private: true},
		Entrants: overMQTT(backlog(200_000, func(t *trial) error { return t.recordMemory("memory") })),
	},
	growth("topics", "a million distinct topics", 1_000_000, acrossCrash(topics)),
	growth("retained", "a million retained values", 1_000_000, acrossCrash(retained)),
	growth("sessions", "100,000 offline sessions", 100_000, acrossCrash(sessions)),
	{
		Name: "depth", About: "receiving one message from a deep queue and from a shallow one",
		Setup: Setup{Private: true},
		Entrants: []Entrant{
			{Hubbub, "10 million deep", func(t *trial) error { return depth(t, t.scaled(10_000_000)) }},
			{Hubbub, "10 deep", func(t *trial) error { return depth(t, 10) }},
		},
	},
	{
		Name: "reclaim-latency", About: "QoS 1 at 1,000 a second, while checkpoints are written and space is reclaimed",
		Setup:    shortHistory,
		Entrants: []Entrant{{Hubbub, "reclaiming", reclaimLatency}, {Hubbub, "quiet", quietLatency}},
	},
	{
		Name: "reclaim-sessions", About: "the reclaim-latency row beside 100,000 stored sessions",
		Setup:    shortHistory,
		Entrants: []Entrant{{Hubbub, "reclaiming", amongSessions(reclaimLatency)}, {Hubbub, "quiet", amongSessions(quietLatency)}},
	},
	{
		Name: "soak", About: "20 minutes of new clients, keys and topics; growth is the last third's peak over the middle's",
		Setup:    Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "MQTT, WebSocket, HTTP", soak}},
	},
}

func backlog(n int, whileOwed job) job {
	return func(t *trial) error {
		if err := leaveSessions(t, bulk); err != nil {
			return err
		}
		f, err := storeAll(t, mqtt{qos: 1, session: resumed}.protocol(), bulk, t.scaled(n))
		if err != nil {
			return err
		}
		if err := whileOwed(t); err != nil {
			return err
		}
		return t.throughput(func() (int, error) { return f.drain(t) })
	}
}

// acrossCrash fills a hub, kills it, and reads all back.
func acrossCrash(fill func(t *trial, n int) (readBack func() error, err error)) func(*trial, int) error {
	return func(t *trial, n int) error {
		readBack, err := fill(t, n)
		if err != nil {
			return err
		}
		if err := t.crash(); err != nil {
			return err
		}
		took, err := t.timed(readBack)
		t.record("read back", took.Seconds(), seconds)
		return err
	}
}

func topics(t *trial, n int) (func() error, error) {
	cursor, err := t.cursor()
	if err != nil {
		return nil, err
	}
	s, p := bulk, resuming(cursor)
	s.wildcard, p.publish = true, mqtt{qos: 1, suffix: distinct}.publisher
	return storeToReadBack(t, p, s, n)
}

func retained(t *trial, n int) (func() error, error) {
	s := bulk
	s.wildcard, s.unordered = true, true
	return storeToReadBack(t, mqtt{qos: 1, suffix: distinct, retain: true}.protocol(), s, n)
}

func storeToReadBack(t *trial, p protocol, s shape, n int) (func() error, error) {
	f, err := storeAll(t, p, s, n)
	return func() error { _, err := f.drain(t); return err }, err
}

// sessions leaves n sessions, each with a topic of its own. Reading back resumes each.
func sessions(t *trial, n int) (func() error, error) {
	visit := func(state session) error {
		return t.each(n, func(i int) error {
			return t.within(func(t *trial) error {
				_, err := mqtt{qos: 1, session: state}.subscriber(t, t.clientID("d", i), t.topic(i))
				return err
			})
		})
	}
	return func() error { return visit(resumed) }, visit(left)
}

// depth holds a queue at n messages, and times the receive of each turn of send, receive and acknowledge.
func depth(t *trial, n int) error {
	q := queue{batch: 1, ackApart: true}
	f, err := storeAll(t, q.protocol(), bulk, n)
	if err != nil {
		return err
	}
	if err := f.connectPublishers(t); err != nil {
		return err
	}
	w, err := q.worker(t)
	if err != nil {
		return err
	}
	var latencies []time.Duration
	s, see := f.senders[0], f.listener(0, t.Size)
	err = t.throughput(func() (int, error) {
		for end := time.Now().Add(t.Duration); time.Now().Before(end); {
			if err := s.write(1); err != nil {
				return 0, err
			}
			if _, err := s.confirmed(); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := w.next(func(batch []byte) error {
				latencies = append(latencies, time.Since(start))
				return see(batch)
			}); err != nil {
				return 0, err
			}
		}
		if f.tally().arrived != len(latencies) {
			return 0, errors.New("a receive came back empty from a queue that holds messages")
		}
		return len(latencies), nil
	})
	if err == nil {
		t.recordLatencies(latencies, max(1, int(float64(len(latencies))/t.Duration.Seconds())))
	}
	return err
}
