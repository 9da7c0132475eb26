package load

import (
	"cmp"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	livePairs = shape{layout: paired, publishers: 50, subscribers: 50}
	singles   = shape{layout: paired, publishers: 50, subscribers: 50, inFlight: 1}
	batches   = shape{layout: paired, publishers: 4, subscribers: 4, inFlight: batchSize}
	onePipe   = shape{publishers: 1, subscribers: 1}
)

var interfaceRows = []Row{
	{
		Name: "qos0", About: "50 QoS 0 publishers to a subscriber each",
		Entrants: atQoS0(rate, livePairs),
	},
	{
		Name: "qos2", About: "the qos1 row at QoS 2",
		Entrants: overMQTT(rate(mqtt{qos: 2, session: persistent}.protocol(), sessionPairs)),
	},
	{Name: "mqtt5-qos0", About: "the qos0 row in MQTT 5", Entrants: overMQTT5(mqtt{}, livePairs)},
	{Name: "mqtt5-qos1", About: "the qos1 row in MQTT 5", Entrants: overMQTT5(mqtt{qos: 1, session: persistent}, sessionPairs)},
	{Name: "mqtt5-qos2", About: "the qos2 row in MQTT 5", Entrants: overMQTT5(mqtt{qos: 2, session: persistent}, sessionPairs)},
	{
		Name: "mqtt5-shared", About: "4 QoS 1 publishers to a shared subscription of 4",
		Entrants: overMQTT5(mqtt{qos: 1, session: persistent, shared: true}, workQueue),
	},
	{
		Name: "mqtt-websocket", About: "the qos1 row over WebSocket", Setup: Setup{Private: true, WebSocket: true},
		Entrants: overMQTT(rate(qos1, sessionPairs)),
	},
	{
		Name: "tls", About: "the qos1 row over TLS", Setup: Setup{Private: true, TLS: true},
		Entrants: overMQTT(rate(qos1, sessionPairs)),
	},
	{
		Name: "websocket", About: "50 publishers, 16 in flight each, to a subscriber each",
		Entrants: overWebSocket(rate, sessionPairs),
	},
	{
		Name: "sse-fanout", About: "one acknowledged publisher to 100 event streams",
		Entrants: forBrowsers("SSE", func(d dialect) job { return rate(d.withEvents(), ackedFanOut) }),
	},
	{
		Name: "http-single", About: "50 publishers with one message per HTTP request, to a WebSocket each",
		Entrants: forBrowsers("HTTP", func(d dialect) job { return rate(d.withPosts(d.postOne), singles) }),
	},
	{
		Name: "http-batch", About: "4 publishers with 100 messages per HTTP request, to a WebSocket each",
		Entrants: forBrowsers("HTTP", func(d dialect) job { return rate(d.withPosts(d.postMany), batches) }),
	},
	{
		Name: "client-go", About: "one publisher to one subscriber, through the Go client",
		Entrants: []Entrant{{Hubbub, "Go client", rate(goClient, bulk)}, {Hubbub, "bare WebSocket", rate(webSockets, bulk)}},
	},
	{
		Name: "client-js", About: "one publisher to one subscriber, through hubbub.js in Node", Setup: Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "hubbub.js", rate(inPipes(node), onePipe)}},
	},
	{
		Name: "client-cli", About: "acknowledged lines, piped into pub and out of sub", Setup: Setup{Private: true},
		Entrants: []Entrant{{Hubbub, "CLI", rate(inPipes(hubbubCLI), onePipe)}, {Mosquitto, "CLI", rate(inPipes(mosquittoCLI), onePipe)}},
	},
	growth("console", "the console's calls, with 10,000 clients, 100,000 topics and 1,000 queues", 10_000, console),
	{
		Name: "latency-10k", About: "QoS 1 from 10 publishers to one session, at 10,000 a second",
		Entrants: overMQTT(latency(qos1, offering(10_000))),
	},
	{
		Name: "latency-100k", About: "QoS 1 from 10 publishers to one session, at 100,000 a second",
		Entrants: overMQTT(latency(qos1, offering(100_000))),
	},
	{
		Name: "latency-flooded", About: "QoS 1 from 10 publishers to one session, at 10,000 a second, while the qos0 row takes all that is left",
		Entrants: besideMosquitto(besideFlood(latency(qos1, offering(10_000)))),
	},
	{
		Name: "latency-websocket", About: "one acknowledged publisher to one subscriber, at 1,000 a second",
		Entrants: overWebSocket(latency, pacedQoS1),
	},
}

// overMQTT5 leaves out NATS, which has only 3.1.1.
func overMQTT5(m mqtt, s shape) []Entrant {
	m.v5 = true
	return besideMosquitto(rate(m.protocol(), s))
}

// offering spreads a rate over ten publishers, which each write once a millisecond.
func offering(perSecond int) shape {
	return shape{layout: broadcast, publishers: 10, subscribers: 1, inFlight: 1, interval: time.Millisecond, burst: perSecond / 10_000}
}

func besideFlood(run job) job {
	return func(t *trial) error {
		return t.within(func(flood *trial) error {
			flood.name = freshName()
			f, err := startFlow(flood, qos0, flood.sized(livePairs))
			if err != nil {
				return err
			}
			var stop atomic.Bool
			var flooding errgroup.Group
			flooding.Go(func() error { _, err := f.runUntil(flood, &stop); return err })
			err = run(t)
			stop.Store(true)
			return cmp.Or(err, flooding.Wait())
		})
	}
}
