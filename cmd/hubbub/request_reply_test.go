package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/client"
)

func TestRequestsAndRepliesCrossEveryPairOfProtocols(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	responders := map[string]func(*testing.T, *hubbubtest.Hub, string){
		"http": respondOverHTTP, "websocket": respondOverWebSocket, "mqtt": respondOverMQTT,
	}
	requesters := map[string]func(*testing.T, *hubbubtest.Hub, string, []byte) []byte{
		"http": requestOverHTTP, "websocket": requestOverWebSocket, "mqtt": requestOverMQTT,
	}
	for to, respond := range responders {
		topic := "echo/" + to
		respond(t, h, topic)
		for from, request := range requesters {
			t.Run(from+" to "+to, func(t *testing.T) {
				question := []byte(from + "\x00\xff")
				if got := request(t, h, topic, question); !bytes.Equal(got, answerTo(question)) {
					t.Fatalf("the reply is %q", got)
				}
			})
		}
	}
}

func answerTo(question []byte) []byte { return append([]byte("re: "), question...) }

// respondUntilCleanup runs a responder's loop for the rest of the test.
func respondUntilCleanup(t *testing.T, loop func() error) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := loop(); t.Context().Err() == nil {
			t.Error("the responder ended:", err)
		}
	})
	t.Cleanup(running.Wait)
}

// The Go client's worker receives and commits over HTTP.
func respondOverHTTP(t *testing.T, h *hubbubtest.Hub, topic string) {
	c, ctx := goClient(t, h, client.Config{})
	if _, err := c.PutQueue(ctx, "echo", client.QueueSettings{Topics: []string{topic}}); err != nil {
		t.Fatal(err)
	}
	respondUntilCleanup(t, func() error {
		return c.Work(ctx, "echo", client.WorkOptions{}, func(_ context.Context, job *client.Job) error {
			job.Reply(client.Message{Body: answerTo(job.Body)})
			return nil
		})
	})
}

// Its subscriptions, publishes and requests go over WebSocket.
func respondOverWebSocket(t *testing.T, h *hubbubtest.Hub, topic string) {
	c, ctx := goClient(t, h, client.Config{})
	sub, err := c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{topic}})
	if err != nil {
		t.Fatal(err)
	}
	respondUntilCleanup(t, func() error {
		for {
			request, err := sub.Next(ctx)
			if err == nil {
				_, err = c.Publish(ctx, request.Answer(client.Message{Body: answerTo(request.Body)}))
			}
			if err != nil {
				return err
			}
		}
	})
}

func respondOverMQTT(t *testing.T, h *hubbubtest.Hub, topic string) {
	device := dialPahoDevice(t, h, "responder")
	device.listen(t, topic)
	respondUntilCleanup(t, func() error {
		for {
			select {
			case <-t.Context().Done():
				return nil
			case request := <-device.inbox:
				if _, err := device.Publish(t.Context(), &paho.Publish{
					Topic: request.Properties.ResponseTopic, QoS: 1, Payload: answerTo(request.Payload),
					Properties: &paho.PublishProperties{CorrelationData: request.Properties.CorrelationData},
				}); err != nil {
					return err
				}
			}
		}
	})
}

func requestOverHTTP(t *testing.T, h *hubbubtest.Hub, topic string, question []byte) []byte {
	response, err := http.Post(h.URL+"/v1/request/"+topic+"?timeout=1m", "application/octet-stream", bytes.NewReader(question))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatal(response.Status, string(reply), err)
	}
	return reply
}

var binaryCorrelation = []byte{0xff, 0, 7}

func requestOverWebSocket(t *testing.T, h *hubbubtest.Hub, topic string, question []byte) []byte {
	c, ctx := goClient(t, h, client.Config{})
	reply, err := c.Request(ctx, client.Message{Topic: topic, Body: question, CorrelationID: binaryCorrelation})
	if err != nil || !bytes.Equal(reply.CorrelationID, binaryCorrelation) {
		t.Fatalf("got %+v, %v", reply, err)
	}
	return reply.Body
}

func requestOverMQTT(t *testing.T, h *hubbubtest.Hub, topic string, question []byte) []byte {
	device := dialPahoDevice(t, h, "asking "+topic)
	replyTo := device.replyPrefix + "1"
	device.listen(t, replyTo)
	if _, err := device.Publish(t.Context(), &paho.Publish{
		Topic: topic, QoS: 1, Payload: question,
		Properties: &paho.PublishProperties{ResponseTopic: replyTo, CorrelationData: binaryCorrelation},
	}); err != nil {
		t.Fatal(err)
	}
	hubbubtest.Eventually(t, "the reply comes", func() bool { return len(device.inbox) > 0 })
	reply := <-device.inbox
	if !bytes.Equal(reply.Properties.CorrelationData, binaryCorrelation) {
		t.Fatalf("the reply's correlation data is %q", reply.Properties.CorrelationData)
	}
	return reply.Payload
}

// A pahoDevice is an MQTT 5 client with a persistent session.
type pahoDevice struct {
	*paho.Client
	inbox       chan *paho.Publish
	replyPrefix string
}

func dialPahoDevice(t *testing.T, h *hubbubtest.Hub, id string) *pahoDevice {
	t.Helper()
	conn, err := net.Dial("tcp", h.MQTTAddr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	device := &pahoDevice{inbox: make(chan *paho.Publish, 16)}
	device.Client = paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), PacketTimeout: hubbubtest.Patience})
	device.AddOnPublishReceived(func(received paho.PublishReceived) (bool, error) {
		device.inbox <- received.Packet
		return true, nil
	})
	accepted, err := device.Connect(t.Context(), &paho.Connect{
		ClientID: id, KeepAlive: 600,
		Properties: &paho.ConnectProperties{RequestResponseInfo: true, SessionExpiryInterval: new(uint32(3600))},
	})
	if err != nil {
		t.Fatal(err)
	}
	device.replyPrefix = accepted.Properties.ResponseInfo
	return device
}

func (d *pahoDevice) listen(t *testing.T, filter string) {
	t.Helper()
	if _, err := d.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 1}}}); err != nil {
		t.Fatal(err)
	}
}
