package hubbubtest

import (
	"context"
	"testing"
	"time"
)

// A Protocol is a way to reach the hub, with a client library that others wrote.
type Protocol string

// The protocols.
const (
	MQTT3         Protocol = "MQTT 3.1.1"          // by paho.mqtt.golang
	MQTT5         Protocol = "MQTT 5"              // by paho.golang
	MQTTWebSocket Protocol = "MQTT over WebSocket" // by paho.mqtt.golang
	WebSocket     Protocol = "WebSocket"
	HTTP          Protocol = "HTTP" // POST and server-sent events
)

// Protocols lists them all.
var Protocols = []Protocol{MQTT3, MQTT5, MQTTWebSocket, WebSocket, HTTP}

// A Message is a topic and the bytes of a body.
type Message struct{ Topic, Body string }

// A Peer is a connection over any protocol, for one goroutine. Its errors wrap
// the hub's code where the protocol tells it.
type Peer struct {
	// Publish returns once the hub has acknowledged the message.
	Publish   func(topic, body string) error
	Subscribe func(filter string) error
	Close     func()

	t     testing.TB
	inbox chan Message
	life  context.Context // ends with the connection
	end   context.CancelFunc
}

// Dial connects until the test ends.
func (c Client) Dial(protocol Protocol) (*Peer, error) {
	p := &Peer{t: c.T, inbox: make(chan Message, 100)}
	p.life, p.end = context.WithCancel(c.T.Context())
	connect := map[Protocol]func(*Peer) error{
		MQTT3:         func(p *Peer) error { return c.dialMQTT3(p, c.brokerURL()) },
		MQTTWebSocket: func(p *Peer) error { return c.dialMQTT3(p, c.socketURL("/mqtt")) },
		MQTT5:         c.dialMQTT5,
		WebSocket:     c.dialWebSocket,
		HTTP:          c.dialHTTP,
	}[protocol]
	if err := connect(p); err != nil {
		return nil, err
	}
	c.T.Cleanup(p.Close)
	return p, nil
}

// Connect is a Dial that has to succeed, followed by subscriptions that have to.
func (c Client) Connect(protocol Protocol, filters ...string) *Peer {
	c.T.Helper()
	p, err := c.Dial(protocol)
	for _, filter := range filters {
		if err == nil {
			err = p.Subscribe(filter)
		}
	}
	if err != nil {
		c.T.Fatalf("%s: %v", protocol, err)
	}
	return p
}

// Send is a Publish that has to succeed.
func (p *Peer) Send(topic, body string) {
	p.t.Helper()
	if err := p.Publish(topic, body); err != nil {
		p.t.Fatalf("publishing to %q: %v", topic, err)
	}
}

// Next waits for a message.
func (p *Peer) Next() Message {
	p.t.Helper()
	select {
	case m := <-p.inbox:
		return m
	case <-p.life.Done():
		p.t.Fatal("the connection ended before a message came")
	case <-time.After(Patience):
		p.t.Fatal("no message came")
	}
	return Message{}
}

// Want fails the test unless this is the next message.
func (p *Peer) Want(topic, body string) {
	p.t.Helper()
	if got := p.Next(); got != (Message{topic, body}) {
		p.t.Fatalf("got %.200q, want %.200q", got, Message{topic, body})
	}
}

// WantEnded waits until the hub has ended the connection, with no message unread.
func (p *Peer) WantEnded() {
	p.t.Helper()
	Eventually(p.t, "the hub has ended the connection", func() bool { return p.life.Err() != nil })
	if len(p.inbox) > 0 {
		p.t.Fatalf("%.200q came before the end", <-p.inbox)
	}
}

func (p *Peer) receive(m Message) {
	select {
	case p.inbox <- m:
	case <-p.life.Done():
	}
}
