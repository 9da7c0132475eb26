package load

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	bothCores = Setup{Private: true, BothCores: true}
	slowDisk  = Setup{Private: true, FsyncDelay: 5 * time.Millisecond}
)

var shapeRows = slices.Concat(
	series("size", "the qos1 row with messages of %s bytes", []int{16, 1_000, 10_000, 100_000, 1 << 20}, func(n int) []Entrant {
		return overMQTT(ofSize(n, rate(qos1, sessionPairs)))
	}),
	series("websocket-size", "the websocket-fanout row with messages of %s bytes", []int{10_000, 100_000, 1 << 20}, func(n int) []Entrant {
		return forBrowsers("WebSocket", func(d dialect) job { return ofSize(n, rate(d.protocol(), ackedFanOut)) })
	}),
	// NATS is left out of these two: with many MQTT clients it is far behind Mosquitto, as qos1-pairs shows.
	series("clients", "%s QoS 1 clients in pairs, 16 messages in flight each", []int{2, 10, 100, 1_000, 10_000}, func(n int) []Entrant {
		return besideMosquitto(rate(qos1, shape{layout: paired, publishers: n / 2, subscribers: n / 2, inFlight: 16}))
	}),
	series("fan-in", "%s QoS 1 publishers, one message in flight each, to one session", []int{100, 1_000, 10_000}, func(n int) []Entrant {
		return besideMosquitto(rate(qos1, shape{layout: broadcast, publishers: n, subscribers: 1, inFlight: 1}))
	}),
	series("fan-out", "one acknowledged publisher to %s subscribers", []int{1_000, 10_000}, func(n int) []Entrant {
		return overWebSocket(rate, shape{layout: broadcast, publishers: 1, subscribers: n, inFlight: 32})
	}),
	series("filters", "the qos0 row on ever new topics, beside %s wildcard filters that match none", []int{10_000, 100_000}, func(n int) []Entrant {
		return append(overMQTT(amongFilters(n, mqtt{suffix: distinct}.protocol())), Entrant{NATS, "core", amongFilters(n, natsOnNewSubjects)})
	}),
	[]Row{
		{Name: "cores-qos1", About: "the qos1 row with the broker on both cores", Setup: bothCores, Entrants: overMQTT(rate(qos1, sessionPairs))},
		{Name: "cores-fanout", About: "the qos0-fanout row with the broker on both cores", Setup: bothCores, Entrants: atQoS0(rate, fanOut)},
		{
			Name: "cores-queue", About: "the work-queue row with the broker on both cores", Setup: bothCores,
			Entrants: []Entrant{{Hubbub, "HTTP", overHTTPQueue}, {NATS, "JetStream, async writes", rate(jetStream{async: true}.protocol(), workQueue)}},
		},
		{
			Name: "slow-disk-qos1", About: "the qos1 row with 5 ms added to each fsync", Setup: slowDisk,
			Entrants: []Entrant{{Hubbub, "MQTT", rate(qos1, sessionPairs)}, {NATSFsync, "atomic batches", rate(atomicAppend, sessionPairs)}},
		},
		{
			Name: "slow-disk-queue", About: "the work-queue row with 5 ms added to each fsync", Setup: slowDisk,
			Entrants: []Entrant{
				{Hubbub, "HTTP", overHTTPQueue},
				{NATSFsync, "atomic batches", rate(jetStream{atomic: true}.protocol(), workQueue)},
				{RabbitMQ, "quorum queue", rate(quorumQueue, workQueue)},
			},
		},
		{
			Name: "slow-disk-latency", About: "the qos1-latency row at 50 a second, with 5 ms added to each fsync", Setup: slowDisk,
			Entrants: throughDisk(shape{publishers: 1, subscribers: 1, inFlight: 1, interval: 20 * time.Millisecond, burst: 1}),
		},
	},
)

// series makes a row for each step. The steps are about ten times apart, so that a cliff shows.
func series(name, about string, steps []int, entrants func(n int) []Entrant) (rows []Row) {
	for _, n := range steps {
		rows = append(rows, Row{Name: fmt.Sprintf("%s-%d", name, n), About: fmt.Sprintf(about, humanize.Comma(int64(n))), Entrants: entrants(n)})
	}
	return rows
}

func ofSize(bytes int, run job) job {
	return func(t *trial) error {
		t.Size = bytes
		return run(t)
	}
}

// amongFilters wants a protocol that puts each message on a new topic, which defeats any cache of matches.
func amongFilters(n int, p protocol) job {
	const perConnection = 100
	return func(t *trial) error {
		err := t.each(t.scaled(n/perConnection), func(i int) error {
			filters := make([]string, perConnection)
			for j := range filters {
				filters[j] = fmt.Sprintf("%s/+/other-%d-%d/#", t.name, i, j)
			}
			sub, err := p.subscribe(t, t.clientID("f", i), filters...)
			if err == nil {
				t.repeat(func() error {
					return sub.next(func([]byte) error { return fmt.Errorf("filters like %s got a message", filters[0]) })
				})
			}
			return err
		})
		if err != nil {
			return err
		}
		s := livePairs
		s.wildcard = true
		return rate(p, s)(t)
	}
}
