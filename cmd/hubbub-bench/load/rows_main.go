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
	pacedQoS0    = shape{publishers: 1, subscribers: 1, interval: time.Millisecond, burst: 1}
	pacedQoS1    = shape{publishers: 1, subscribers: 1, inFlight: 1, interval: time.Millisecond, burst: 1}
	crowd        = shape{layout: paired, publishers: 10_000, subscribers: 10_000}

	overHTTPQueue = rate(queue{batch: batchSize}.protocol(), workQueue)
)

var mainRows = []Row{
	{
		Name: "qos1", About: "50 QoS 1 publishers, 16 in flight each, to 50 persistent sessions",
		Entrants: overMQTT(rate(qos1, sessionPairs)),
	},
	{
		Name: "qos0-fanout", About: "QoS 0, one publisher to 100 subscribers",
		Entrants: atQoS0(rate, fanOut),
	},
	{
		Name: "websocket-fanout", About: "one acknowledged publisher to 100 subscribers, history on",
		Entrants: overWebSocket(rate, ackedFanOut),
	},
	{
		Name: "work-queue", About: "4 producers and 4 workers, in batches of 100",
		Entrants: []Entrant{
			{Hubbub, "HTTP", overHTTPQueue},
			{NATS, "JetStream", rate(jetStream{}.protocol(), workQueue)},
			{NATS, "JetStream, async writes", rate(jetStream{async: true}.protocol(), workQueue)},
			{RabbitMQ, "quorum queue", rate(quorumQueue, workQueue)},
		},
	},
	{
		Name: "qos1-pairs", About: "1,000 QoS 1 pairs with one message in flight each",
		Entrants: overMQTT(rate(qos1, shape{layout: paired, publishers: 1000, subscribers: 1000, inFlight: 1})),
	},
	{
		Name: "qos0-latency", About: "QoS 0 from publisher to subscriber, at 1,000 a second",
		Entrants: atQoS0(latency, pacedQoS0),
	},
	{
		Name: "qos1-latency", About: "from publisher to disk to subscriber, at 1,000 a second",
		Entrants: throughDisk(pacedQoS1),
	},
	{
		Name: "idle-mqtt", About: "memory of an idle subscriber, of 10,000", Setup: Setup{Private: true},
		Entrants: overMQTT(idle(qos0, crowd)),
	},
	{
		Name: "idle-websocket", About: "memory of an idle subscriber, of 10,000", Setup: Setup{Private: true},
		Entrants: overWebSocket(idle, crowd),
	},
}

// throughDisk holds QoS 1 against the least that an fsynced message can cost.
func throughDisk(s shape) []Entrant {
	return []Entrant{{Hubbub, "MQTT", latency(qos1, s)}, {NATSFsync, "bare append", latency(jetStreamAppend, s)}}
}
