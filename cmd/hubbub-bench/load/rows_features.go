package load

import (
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const keyCount = 1000

var (
	keyedQueue = shape{layout: competing, publishers: 4, subscribers: 4, inFlight: batchSize, keys: keyCount}
	jsonQueue  = shape{layout: competing, publishers: 4, subscribers: 4, inFlight: batchSize, asJSON: true}
	jsonPairs  = shape{layout: paired, publishers: 50, subscribers: 50, inFlight: 16, asJSON: true}
)

// No peer does this work, so each row holds hubbub against itself.
var featureRows = []Row{
	{
		Name: "grants", About: "the qos1 row under a token with 20 grants each way", Setup: Setup{Private: true, Credentials: true},
		Entrants: []Entrant{{Hubbub, "grants", underGrants}, {Hubbub, "admin", rate(qos1, sessionPairs)}},
	},
	{
		Name: "keys", About: "the work-queue row with 1,000 keys per producer",
		Entrants: []Entrant{{Hubbub, "keys", rate(queue{batch: batchSize, keys: keyCount}.protocol(), keyedQueue)}, {Hubbub, "no keys", overHTTPQueue}},
	},
	{
		Name: "ack-apart", About: "the work-queue row with a request of its own for each batch's acknowledgement",
		Entrants: []Entrant{{Hubbub, "ack, then receive", rate(queue{batch: batchSize, ackApart: true}.protocol(), workQueue)}, {Hubbub, "in one request", overHTTPQueue}},
	},
	growth("keys-backlog", "draining 200,000 messages that wait behind 100 keys", 200_000, keyedBacklog),
	{
		Name: "where", About: "a work queue, fed by MQTT, that filters on a field of each JSON body",
		Entrants: []Entrant{{Hubbub, "filter", filtered("body.total > 100")}, {Hubbub, "no filter", filtered("")}},
	},
	growth("where-many", "the where row beside 1,000 queues whose filters turn each message down", 1000, amongQueues),
	{
		Name: "schema", About: "the qos1 row with a JSON Schema checked on each body",
		Entrants: []Entrant{{Hubbub, "schema", underSchema}, {Hubbub, "no schema", rate(qos1, jsonPairs)}},
	},
	{
		Name: "transactions", About: "4 workers pass a queue's messages on to a topic, in batches of 100",
		Entrants: []Entrant{{Hubbub, "one commit", relayed(true)}, {Hubbub, "publish, then ack", relayed(false)}},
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

func keyedBacklog(t *trial, n int) error {
	s := bulk
	s.keys = batchSize
	f, err := storeAll(t, queue{batch: batchSize, keys: s.keys}.protocol(), s, n)
	if err != nil {
		return err
	}
	return t.throughput(func() (int, error) { return f.drain(t) })
}

func filtered(where string) job {
	p := queue{batch: batchSize, where: where}.protocol()
	p.publish = qos1.publish
	return rate(p, jsonQueue)
}

func amongQueues(t *trial, n int) error {
	err := t.each(n, func(i int) error {
		return t.create("/v1/queues/"+t.clientID("q", i), queue{where: fmt.Sprint("body.total == ", 1000+i)}.settings(t))
	})
	if err != nil {
		return err
	}
	return filtered("body.total > 100")(t)
}

func underSchema(t *trial) error {
	err := t.create("/v1/channels/"+t.name, `{"topic":"`+t.name+`/#","schema":{"type":"object","required":["total","note"],
		"properties":{"total":{"type":"number","minimum":0},"note":{"type":"string"}},"additionalProperties":false}}`)
	if err != nil {
		return err
	}
	return rate(qos1, jsonPairs)(t)
}

// relayed has one subscriber listen to the topic on which a queue's workers publish what they receive.
func relayed(atomically bool) job {
	q := queue{batch: batchSize}
	p := q.protocol()
	p.subscribe = func(t *trial, id string, _ ...string) (subscriber, error) {
		out := t.name + "-out"
		for range workQueue.subscribers {
			w, err := q.worker(t)
			if err != nil {
				return nil, err
			}
			t.repeat(func() error { return w.relay(out, atomically) })
		}
		return webSockets.subscribe(t, id, out)
	}
	s := workQueue
	s.layout, s.subscribers, s.unordered = broadcast, 1, true
	return rate(p, s)
}
