package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestMetricsFollowWhatTheHubDoes(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer endpoint.Close()
	c := hubbubtest.Start(t).As("")
	c.Must("PUT", "/v1/queues/jobs", `{"topics":["secret/#"],"max_messages":2,"overflow":"drop_oldest"}`, nil)
	c.Must("PUT", "/v1/queues/hook", `{"topics":["secret/#"],"webhook":{"url":"`+endpoint.URL+`"}}`, nil)
	c.ClientID = "secret-device"
	device := c.Connect(hubbubtest.MQTT5, "$share/group/secret/other")
	for range 3 {
		device.Send("secret/topic", "x")
	}
	if c.Try("POST", "/v1/topics/$queue/missing", "x") == nil {
		t.Fatal("a missing queue took a message")
	}

	var page hubbubtest.Answer
	hubbubtest.Eventually(t, "the webhook's deliveries are counted", func() bool {
		page, _ = c.Do("GET", "/metrics", "")
		return strings.Contains(page.Body, `hubbub_webhook_requests_total{outcome="delivered",queue="hook"} 3`)
	})
	for _, line := range []string{
		`hubbub_connections{protocol="mqtt\S*"} 1`, `hubbub_messages_received_total{protocol="mqtt\S*"} 3`,
		`hubbub_messages_dropped_total{reason="overflowed"} 1`, `hubbub_refusals_total{code="unknown_queue"} 1`,
		`hubbub_queue_messages{queue="jobs",state="ready"} 2`, `hubbub_queue_events_total{event="added",queue="jobs"} 3`,
		`hubbub_webhook_breaker_open{queue="hook"} 0`, `hubbub_ready 1`, `hubbub_commit_duration_seconds_count [1-9]\d*`,
		`hubbub_state_bytes [1-9].*`, `go_goroutines \d+`,
	} {
		if !regexp.MustCompile("(?m)^" + line + "$").MatchString(page.Body) {
			t.Errorf("no line is %s", line)
		}
	}
	if leak := regexp.MustCompile(".*secret.*").FindString(page.Body); leak != "" {
		t.Errorf("a label names a topic or a client: %s", leak)
	}
}

func TestTraceparentCrossesEveryProtocol(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c := hubbubtest.Start(t).As("")
	type arrival struct{ by, trace string }
	arrivals := make(chan arrival, 100)

	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrivals <- arrival{"webhook " + r.URL.Path, r.Header.Get("Traceparent")}
	}))
	defer endpoint.Close()
	formats := []string{"raw", "envelope", "cloudevents-binary", "cloudevents-structured"}
	for _, format := range formats {
		c.Must("PUT", "/v1/queues/"+format, fmt.Sprintf(`{"topics":["t"],"webhook":{"url":"%s/%s","format":%[2]q}}`, endpoint.URL, format), nil)
	}
	c.Must("PUT", "/v1/queues/pulled", `{"topics":["t"]}`, nil)

	conn, err := net.Dial("tcp", c.MQTTAddr)
	check(err)
	defer conn.Close()
	device := paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn), PacketTimeout: hubbubtest.Patience,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			arrivals <- arrival{"MQTT 5", r.Packet.Properties.User.Get("traceparent")}
			return true, nil
		}},
	})
	_, err = device.Connect(t.Context(), &paho.Connect{CleanStart: true})
	check(err)
	_, err = device.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "t", QoS: 1}}})
	check(err)

	socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(c.URL, "http")+"/v1/ws", nil)
	check(err)
	defer response.Body.Close()
	defer socket.Close()
	type envelope struct{ Headers struct{ Traceparent string } }
	var frame envelope
	check(socket.WriteJSON(json.RawMessage(`{"op":"subscribe","ref":1,"topic":"t"}`)))
	check(socket.ReadJSON(&frame))

	for from, publish := range map[string]func() error{
		"HTTP": func() error { return c.Try("POST", "/v1/topics/t", "x", "Traceparent", trace) },
		"WebSocket": func() error {
			return socket.WriteJSON(json.RawMessage(`{"op":"publish","ref":2,"topic":"t","headers":{"traceparent":"` + trace + `"}}`))
		},
		"MQTT 5": func() error {
			_, err := device.Publish(t.Context(), &paho.Publish{Topic: "t", QoS: 1, Properties: &paho.PublishProperties{User: paho.UserProperties{{Key: "traceparent", Value: trace}}}})
			return err
		},
	} {
		check(publish())
		var pulled struct{ Messages [1]envelope }
		c.Must("POST", "/v1/queues/pulled/receive?lease=1h", "", &pulled)
		arrivals <- arrival{"HTTP", pulled.Messages[0].Headers.Traceparent}
		check(socket.SetReadDeadline(time.Now().Add(hubbubtest.Patience)))
		for frame = (envelope{}); frame.Headers.Traceparent != trace; {
			check(socket.ReadJSON(&frame))
		}
		for range len(formats) + 2 {
			select {
			case a := <-arrivals:
				if a.trace != trace {
					t.Errorf("from %s to %s the traceparent is %q", from, a.by, a.trace)
				}
			case <-time.After(hubbubtest.Patience):
				t.Fatalf("the message from %s did not arrive everywhere", from)
			}
		}
	}
}
