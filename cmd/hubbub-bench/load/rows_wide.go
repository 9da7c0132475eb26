package load

import (
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const keyCount = 1000

var (
	keyedQueue    = shape{layout: competing, publishers: 4, subscribers: 4, inFlight: batchSize, keys: keyCount}
	filteredQueue = shape{layout: competing, publishers: 4, subscribers: 4, inFlight: batchSize, asJSON: true}
	singles       = shape{layout: paired, publishers: 50, subscribers: 50, inFlight: 1}
	fanIn         = shape{layout: broadcast, publishers: 1000, subscribers: 1, inFlight: 1}
)

var wideRows = []Row{
	{
		Name: "grants", About: "the qos1 row under a token with 20 grants each way", Setup: Setup{Private: true, Credentials: true},
		Entrants: []Entrant{{Hubbub, "grants", underGrants}, {Hubbub, "admin", rate(qos1, sessionPairs)}},
	},
	{
		Name: "mqtt5", About: "the qos1 row in MQTT 5",
		Entrants: overMQTT(rate(mqtt{qos: 1, v5: true, session: persistent}.protocol(), sessionPairs))[:2], // NATS has only 3.1.1
	},
	{
		Name: "qos2", About: "the qos1 row at QoS 2",
		Entrants: overMQTT(rate(mqtt{qos: 2, session: persistent}.protocol(), sessionPairs)),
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
		Name: "sse-fanout", About: "one acknowledged publisher to 100 event streams",
		Entrants: []Entrant{
			{Hubbub, "SSE", rate(hubbubJSON.withEvents(), ackedFanOut)},
			{Centrifugo, "SSE", rate(centrifugoJSON.withEvents(), ackedFanOut)},
		},
	},
	{
		Name: "http-single", About: "50 publishers with one message per HTTP request, to 50 WebSockets",
		Entrants: []Entrant{
			{Hubbub, "HTTP", rate(protocol{publish: postToHubbub, subscribe: hubbubJSON.subscriber}, singles)},
			{Centrifugo, "HTTP", rate(protocol{publish: postToCentrifugo, subscribe: centrifugoJSON.subscriber}, singles)},
		},
	},
	{
		Name: "keys", About: "the work-queue row with 1,000 keys per producer",
		Entrants: []Entrant{
			{Hubbub, "keys", rate(queue{batch: batchSize, keys: keyCount}.protocol(), keyedQueue)},
			{Hubbub, "no keys", rate(queue{batch: batchSize}.protocol(), workQueue)},
		},
	},
	{
		Name: "where", About: "a work queue, fed by MQTT, that filters on a field of each JSON body",
		Entrants: []Entrant{{Hubbub, "filter", filtered("body.total > 100")}, {Hubbub, "no filter", filtered("")}},
	},
	{
		Name: "filters", About: "50 QoS 0 pairs, each message on a new topic, beside 100,000 wildcard filters that it misses",
		Entrants: overMQTT(amongFilters),
	},
	{
		Name: "fan-in", About: "1,000 QoS 1 publishers, one in flight each, to one persistent session",
		Entrants: overMQTT(rate(qos1, fanIn)),
	},
}

func underGrants(t *trial) (err error) {
	var grants []string
	for i := range 19 {
		grants = append(grants, fmt.Sprintf("site/%d/+/{sub}/#", i))
	}
	grants = append(grants, t.name+"/+")
	claims := jwt.MapClaims{"sub": "device", "exp": time.Now().Add(24 * time.Hour).Unix(), "publish": grants, "subscribe": grants}
	if t.Token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(t.JWTSecret)); err != nil {
		return err
	}
	return rate(qos1, sessionPairs)(t)
}

func filtered(where string) func(*trial) error {
	p := queue{batch: batchSize, where: where}.protocol()
	p.publish = qos1.publish
	return rate(p, filteredQueue)
}

func amongFilters(t *trial) error {
	const perConnection = 100
	err := t.each(t.scaled(100_000/perConnection), func(i int) error {
		filters := make([]string, perConnection)
		for j := range filters {
			filters[j] = fmt.Sprintf("%s/+/other-%d-%d/#", t.name, i, j)
		}
		sub, err := qos0.subscribe(t, t.clientID("f", i), filters...)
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
	// New topics defeat any cache of matches.
	return rate(mqtt{suffix: distinct}.protocol(), shape{layout: paired, publishers: 50, subscribers: 50, wildcard: true})(t)
}
