// Package message defines what travels through the hub, the same on every
// protocol. Clients can import it without the hub itself.
package message

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Header is one name and value. Names may repeat, and order is kept.
type Header struct{ Name, Value string }

// A Message is bytes and headers on a topic.
type Message struct {
	Topic string
	Body  []byte

	// ID makes retries harmless: the same ID from the same sender on the same
	// topic within ten minutes is stored once.
	ID            string
	ContentType   string
	Headers       []Header
	ReplyTo       string
	CorrelationID []byte

	// Key orders messages: a queue leases one message of a key at a time.
	Key string

	// TTL is how long the message is worth delivering; zero is forever.
	// On a delivered message it is the time that is left.
	TTL time.Duration
	// Delay holds the message back. Its TTL starts when it is due.
	Delay time.Duration

	Retain      bool // keep as the topic's value; an empty body clears it
	Volatile    bool // deliver from memory where possible: MQTT's QoS 0
	ExactlyOnce bool // MQTT's QoS 2
	UTF8        bool // MQTT 5's payload format indicator

	// The hub sets Sender, and Time unless a bridge brought the message.
	Sender string
	Time   time.Time
	// Via lists the hubs that the message has passed through, so that bridges make no loop.
	Via []string
}

// QoS returns the message's quality of service in MQTT's terms.
func (m *Message) QoS() uint8 {
	switch {
	case m.Volatile:
		return 0
	case m.ExactlyOnce:
		return 2
	}
	return 1
}

// HeaderBytes returns the size of everything but the topic and the body.
func (m *Message) HeaderBytes() int {
	n := len(m.ID) + len(m.ContentType) + len(m.ReplyTo) + len(m.CorrelationID) + len(m.Key)
	for _, h := range m.Headers {
		n += len(h.Name) + len(h.Value) + 2 // so that empty headers are not free
	}
	for _, hub := range m.Via {
		n += len(hub) + 1
	}
	return n
}

// Size returns about how many bytes the message takes to store.
func (m *Message) Size() int { return len(m.Topic) + len(m.Body) + m.HeaderBytes() }

// Detach moves m's bytes and text into a buffer of their own, so that m
// no longer keeps alive, or depends on, the one that it was read from.
func (m *Message) Detach() {
	w := codec.Writer(make([]byte, 0, m.Size()+64))
	m.Code(&w)
	r := codec.Reader(w.Buffer())
	m.Code(&r)
}

// Code writes or reads the stored form. A message that is read shares the
// reader's buffer.
func (m *Message) Code(c *codec.Coder) {
	if c.Reading() {
		*m = Message{}
	}
	// Most messages are a topic and a body, and pay one byte for all the rest.
	detailed := m.HeaderBytes() > 0 || m.TTL != 0 || m.Delay != 0
	signed, dated := m.Sender != "", !m.Time.IsZero()
	c.Flags(&m.Retain, &m.Volatile, &m.ExactlyOnce, &m.UTF8, &detailed, &signed, &dated)
	c.StringView(&m.Topic)
	c.View(&m.Body)
	if signed {
		c.StringView(&m.Sender)
	}
	if dated {
		micros := m.Time.UnixMicro()
		if codec.Int(c, &micros); c.Reading() {
			m.Time = time.UnixMicro(micros).UTC()
		}
	}
	if detailed {
		m.codeDetails(c)
	}
}

func (m *Message) codeDetails(c *codec.Coder) {
	c.StringView(&m.ID)
	c.StringView(&m.ContentType)
	c.StringView(&m.ReplyTo)
	c.View(&m.CorrelationID)
	c.StringView(&m.Key)
	codec.Int(c, &m.TTL)
	codec.Int(c, &m.Delay)
	codec.Slice(c, &m.Headers, func(c *codec.Coder, h *Header) {
		c.StringView(&h.Name)
		c.StringView(&h.Value)
	})
	codec.Slice(c, &m.Via, (*codec.Coder).StringView)
}
