package mqtt

import (
	"sync"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// keptHeaders is the capacity for user properties that a connection keeps between messages.
const keptHeaders = 16

// inbound takes a client's publishes to the hub, and acknowledges them in order.
type inbound struct {
	*conn

	// These belong to the reading goroutine.
	message     message.Message // the one being handled; a field, so that it is not allocated
	aliases     inboundAliases
	knownQueues map[string]struct{}

	unanswered fifo[wire.Ack] // the PUBACK or PUBREC that each publish is waiting for
	answering  sync.WaitGroup // counts those
	releasing  fifo[uint16]
	open       openExchanges

	onStored   func(hub.Published, error)
	onVolatile func(hub.Published, error)
	onReleased func(known bool, err error)
}

func (in *inbound) init(c *conn) {
	in.conn = c
	in.onStored, in.onVolatile, in.onReleased = in.stored, in.volatile, in.released
}

func (in *inbound) publish(f wire.Frame) error {
	m := &in.message
	err := in.route(f, m)

	// The message points into the read buffer, which goes back to a pool.
	headers := m.Headers
	clear(headers)
	if *m = (message.Message{}); cap(headers) <= keptHeaders {
		m.Headers = headers[:0]
	}
	return err
}

func (in *inbound) route(f wire.Frame, m *message.Message) error {
	var p wire.Publish
	if err := wire.DecodePublish(in.dialect.Version, f, &p, m); err != nil {
		return err
	}
	config := &in.server.config
	if p.Alias != 0 {
		if err := in.aliases.resolve(p.Alias, &m.Topic, config.TopicAliasMaximum); err != nil {
			return err
		}
	}
	ack := wire.Ack{PacketID: p.PacketID}
	switch p.QoS {
	case 1:
		ack.Type = wire.PUBACK
	case 2:
		ack.Type = wire.PUBREC
		if in.dialect.Version == wire.V5 && in.open.add(p.PacketID) > int(config.ReceiveMaximum) {
			return wire.ReceiveMaxExceeded.Errorf("more than %d QoS 2 messages are waiting for their PUBREL", config.ReceiveMaximum)
		}
	}

	switch err := applyHubProperties(m); {
	case err != nil:
		in.answering.Wait()
		return in.refuse(ack, m, err)
	case !in.canRefuse(ack) && in.doubtful(m):
		return in.publishOrPark(ack, m)
	case p.QoS == 0:
		in.hub.Publish(m, in.onVolatile)
	default:
		in.answering.Add(1)
		in.unanswered.push(ack)
		in.submit(ack, m, in.onStored)
	}
	return nil
}

func (in *inbound) submit(ack wire.Ack, m *message.Message, done func(hub.Published, error)) {
	if ack.Type == wire.PUBREC {
		in.session.PublishOnce(ack.PacketID, m, done)
	} else {
		in.hub.Publish(m, done)
	}
}

func (in *inbound) stored(p hub.Published, err error) {
	in.conclude(in.unanswered.pop(), p, err)
	in.answering.Done()
}

func (in *inbound) volatile(p hub.Published, err error) {
	if err != nil {
		in.conclude(wire.Ack{}, p, err)
	}
}

// canRefuse reports whether ack, which has no type at QoS 0, can say no.
func (in *inbound) canRefuse(ack wire.Ack) bool {
	return ack.Type != 0 && in.dialect.Version == wire.V5
}

// conclude tells the client what became of its publish.
func (in *inbound) conclude(ack wire.Ack, p hub.Published, err error) {
	detail := ""
	switch {
	case err == nil:
		if p.Unheard {
			ack.Reason = wire.NoMatchingSubscribers
		}
	case in.canRefuse(ack) && refused(err):
		ack.Reason, detail = reasonIn(wire.PUBACK, err), err.Error()
		if ack.Type == wire.PUBREC {
			in.open.remove(ack.PacketID) // [MQTT-4.3.3-9]
		}
		in.warn("refused an MQTT message", err)
	case code.Of(err) == code.InvalidMessage:
		in.warn(parkedText, err) // by the hub itself
	default:
		in.end(err) // unacknowledged, so the client still has it
		return
	}
	if ack.Type != 0 {
		in.acknowledge(ack, detail)
	}
}

// release handles PUBREL.
func (in *inbound) release(packetID uint16) {
	in.open.remove(packetID)
	in.releasing.push(packetID)
	in.session.ReleaseInbound(packetID, in.onReleased)
}

func (in *inbound) released(known bool, err error) {
	ack := wire.Ack{Type: wire.PUBCOMP, PacketID: in.releasing.pop()}
	if err != nil {
		in.end(err)
		return
	}
	if !known {
		ack.Reason = wire.PacketIDNotFound
	}
	in.acknowledge(ack, "")
}

// openExchanges are the QoS 2 packet ids that count against our Receive Maximum.
//
// QoS 1 is not counted. Several clients ignore the limit, and get away with it
// on brokers that acknowledge before storing. Here back-pressure slows them.
type openExchanges struct {
	mu  sync.Mutex
	ids map[uint16]struct{}
}

// add returns how many are open with id.
func (o *openExchanges) add(id uint16) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ids == nil {
		o.ids = map[uint16]struct{}{}
	}
	o.ids[id] = struct{}{}
	return len(o.ids)
}

func (o *openExchanges) remove(id uint16) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.ids, id)
}
