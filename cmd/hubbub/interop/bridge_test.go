//go:build interop

package interop

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	rabbit "github.com/rabbitmq/amqp091-go"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/bridge/uplink"
)

const bridged = 500 // messages each way

// A bridgedHub has a queue "got" of all under down/, and a line to a broker.
type bridgedHub struct {
	hubbubtest.Client
	process *hubbubtest.Hub
	line    *uplink.Uplink
}

func startBridgedHub(t *testing.T, broker string) bridgedHub {
	line, err := uplink.Start(broker, 0)
	ok(t, err)
	t.Cleanup(func() { _ = line.Close() })
	h := hubbubtest.Start(t)
	h.As("").Must("PUT", "/v1/queues/got", `{"topics":["down/#"]}`, nil)
	return bridgedHub{h.As(""), h, line}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h bridgedHub) put(scheme, fields string) {
	h.Must("PUT", "/v1/bridges/b", fmt.Sprintf(`{"url":"%s://%s", %s}`, scheme, h.line.Addr, fields), nil)
}

func (h bridgedHub) await(what string, holds func(bridge.Description) bool) {
	h.T.Helper()
	var b bridge.Description
	defer func() {
		if h.T.Failed() {
			h.T.Logf("%+v", b)
		}
	}()
	hubbubtest.Eventually(h.T, what, func() bool {
		h.Must("GET", "/v1/bridges/b", "", &b)
		return holds(b)
	})
}

func isConnected(b bridge.Description) bool { return b.State == link.Connected }

// outage publishes numbers on up/n and has the broker's side do likewise while the line is cut, and then crashes the hub.
func (h bridgedHub) outage(publishThere func()) {
	h.await("it is connected", isConnected)
	h.line.Cut()
	var items []string
	for n := range strings.FieldsSeq(numbers()) {
		items = append(items, `{"topic":"up/n","body":"`+n+`"}`)
	}
	h.Must("POST", "/v1/commit", `{"publish":[`+strings.Join(items, ",")+`]}`, nil)
	publishThere()
	h.process.Kill()
	h.line.Mend()
	h.process.Restart()
	h.await("all has crossed", func(b bridge.Description) bool { return b.Sent == bridged && b.Received == bridged })
	var got strings.Builder
	for _, m := range h.Take("got") {
		if fmt.Fprintln(&got, m.Body); m.Topic != "down/n" {
			h.T.Fatalf("a message came on %s", m.Topic)
		}
	}
	if got.String() != numbers() {
		h.T.Fatalf("the hub got:\n%s", &got)
	}
}

func numbers() string {
	var lines strings.Builder
	for n := range bridged {
		fmt.Fprintln(&lines, n)
	}
	return lines.String()
}

func TestABridgeToMosquittoCarriesBothWays(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			address := startMosquitto(t, "max_packet_size 10000")
			h := startBridgedHub(t, address)
			run := func(input, tool string, args ...string) string {
				return mosquittoClient(t, address, input, tool, append(args, "-q", "1")...)
			}
			reader := []string{"-c", "-i", "reader", "-t", "site/up/#"}
			run("", "mosquitto_sub", append(reader, "-E")...)
			h.put("mqtt", `"out":["#"], "in":["#"], "remote_prefix":"site/", "mqtt_version":"`+version+`"`)
			h.outage(func() { run(numbers(), "mosquitto_pub", "-l", "-t", "site/down/n") })

			h.Must("POST", "/v1/topics/up/large", strings.Repeat("x", 20_000), nil)
			h.Must("POST", "/v1/topics/up/n", "last", nil)
			h.await("the large one is parked, and none has echoed", func(b bridge.Description) bool {
				return b.Invalid == 1 && b.Backlog == 0 && b.Received == bridged
			})
			if got := run("", "mosquitto_sub", append(reader, "-C", strconv.Itoa(bridged+1))...); got != numbers()+"last\n" {
				t.Errorf("Mosquitto got:\n%s", got)
			}
		})
	}
}

func TestABridgeToRabbitMQCarriesBothWays(t *testing.T) {
	t.Parallel()
	address, secureAddress, certificate := startRabbitMQ(t)
	conn, err := rabbit.Dial("amqp://guest:guest@" + address)
	ok(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	ok(t, err)
	for _, queue := range []string{"up", "down"} {
		_, err = channel.QueueDeclare(queue, true, false, false, false, nil)
		ok(t, err)
		ok(t, channel.QueueBind(queue, queue+".n", "amq.topic", false, nil))
	}
	deliveries, err := channel.Consume("up", "", true, false, false, false, nil)
	ok(t, err)
	next := func(body string) (d rabbit.Delivery) {
		select {
		case d = <-deliveries:
		case <-time.After(hubbubtest.Patience):
		}
		if string(d.Body) != body {
			t.Fatalf("RabbitMQ got %q in place of %q", d.Body, body)
		}
		return d
	}

	h := startBridgedHub(t, address)
	const settings = `"out":["up/#"], "in":["down/#"], "username":"guest", `
	h.put("amqp", settings+`"token":"wrong", "source":"/queues/down"`)
	h.await("the password is refused", func(b bridge.Description) bool { return strings.Contains(b.LastError, "refuses the connection") })
	h.put("amqp", settings+`"token":"guest", "source":"/queues/missing"`)
	h.await("the source is refused", func(b bridge.Description) bool { return strings.Contains(b.LastError, "no queue 'missing'") })
	h.put("amqp", settings+`"token":"guest", "source":"/queues/down"`)
	h.outage(func() {
		for n := range strings.FieldsSeq(numbers()) {
			ok(t, channel.Publish("amq.topic", "down.n", false, false, rabbit.Publishing{Body: []byte(n)}))
		}
	})
	for n := range strings.FieldsSeq(numbers()) {
		next(n)
	}

	h.Must("POST", "/v1/topics/up/unbound", "lonely", nil)
	h.Must("POST", "/v1/commit", `{"publish":[{"topic":"up/n", "body":"rich", "id":"7", "content_type":"text/plain", "headers":{"unit":"C"}, "ttl":"1h"}]}`, nil)
	if d := next("rich"); d.MessageId != "7" || d.ContentType != "text/plain" || d.Headers["unit"] != "C" || d.Expiration == "" || d.DeliveryMode != rabbit.Persistent {
		t.Errorf("%+v", d)
	}
	h.await("what no queue took is parked", func(b bridge.Description) bool { return b.Invalid == 1 && b.Backlog == 0 })

	secure := `{"url":"amqps://guest:guest@` + secureAddress + `", "out":["up/#"], "target":"/queues/up", "in":["down/#"], "source":"/queues/down", "ca":%q}`
	h.Must("PUT", "/v1/bridges/b", fmt.Sprintf(secure, ""), nil)
	h.await("the certificate is not trusted", func(b bridge.Description) bool { return strings.Contains(b.LastError, "unknown authority") })
	h.Must("PUT", "/v1/bridges/b", fmt.Sprintf(secure, certificate), nil)
	h.Must("POST", "/v1/topics/up/n", "direct", nil)
	next("direct")
	ok(t, channel.Publish("amq.topic", "down.n", false, false, rabbit.Publishing{}))
	h.await("one has come in over TLS", func(b bridge.Description) bool { return b.Received == bridged+1 })
	if q, err := channel.QueueDeclarePassive("down", true, false, false, false, nil); err != nil || q.Messages > 0 {
		t.Errorf("RabbitMQ still holds %d messages that the hub has: %v", q.Messages, err)
	}
}
