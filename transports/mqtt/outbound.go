package mqtt

import (
	"sync"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

// outbound is the session's [hub.Receiver]. It sends deliveries within the
// client's limits, and takes their acknowledgements back to the hub.
type outbound struct {
	*conn
	shared     *sharedEncoding // nil if this client's packets are like no other's
	wanted     wantedFields
	receiving  fifo[uint16] // the ids whose PUBREC the hub is storing
	onReceived func(error)

	sending sync.Mutex // held while writing, so that an alias is sent before it is used
	window  window
	aliases outboundAliases
}

// A sharedEncoding makes a QoS 0 packet that serves all plain subscribers of one version.
type sharedEncoding struct {
	name   hub.Encoding
	encode func(dst []byte, d *hub.Delivery) []byte
}

var sharedV3, sharedV5 = newSharedEncoding(hub.EncodingMQTT3, wire.V311), newSharedEncoding(hub.EncodingMQTT5, wire.V5)

func newSharedEncoding(name hub.Encoding, v wire.Version) *sharedEncoding {
	dialect := wire.Dialect{Version: v, MaxPacketBytes: wire.MaxPacketBytes}
	return &sharedEncoding{name, func(dst []byte, d *hub.Delivery) []byte {
		return dialect.AppendPublish(dst, &wire.Publish{}, &d.Message)
	}}
}

func (o *outbound) init(c *conn, connect *wire.Connect) (err error) {
	config := &c.server.config
	o.conn, o.onReceived = c, o.received
	o.window = newWindow(int(min(connect.ReceiveMaximum, config.MaxInflight)))
	o.aliases.maximum = int(min(connect.TopicAliasMaximum, config.TopicAliasMaximum))
	o.wanted, err = parseWantedFields(connect.UserProperties)
	switch {
	case connect.Version != wire.V5:
		o.shared = sharedV3
	case o.aliases.maximum == 0 && o.wanted == nil:
		o.shared = sharedV5
	}
	return err
}

// resume sends PUBREL again for the exchanges that the last connection left there [MQTT-4.4.0-1].
func (o *outbound) resume(packetIDs []uint16) {
	for _, id := range packetIDs {
		o.window.put(id, flight{awaits: wire.PUBCOMP})
		o.acknowledge(wire.Ack{Type: wire.PUBREL, PacketID: id}, "")
	}
}

// Deliver implements [hub.Receiver].
func (o *outbound) Deliver(d *hub.Delivery) bool {
	if !o.out.HasRoom() {
		return false
	}
	if o.shared != nil && d.MQTT.QoS == 0 && !d.MQTT.Retain && len(d.MQTT.SubscriptionIDs) == 0 {
		if packet, lasting := d.Shared(o.shared.name, o.shared.encode); len(packet) <= o.dialect.MaxPacketBytes {
			return o.out.Deliver(d, nil, outbox.Piece{Bytes: packet, Lasting: lasting}, nil)
		}
	}
	if o.ended.Load() {
		return false
	}

	o.sending.Lock()
	if d.MQTT.QoS > 0 && o.window.full() { // [MQTT-3.3.4-9]
		o.sending.Unlock()
		return false
	}
	fits := o.send(d)
	o.sending.Unlock()
	if !fits {
		o.session.Discard(d.Receipt) // [MQTT-3.1.2-25]
	}
	return true
}

// send writes a packet made for this client, unless it is too large for it.
func (o *outbound) send(d *hub.Delivery) (fits bool) {
	p := wire.Publish{
		QoS: d.MQTT.QoS, Retain: d.MQTT.Retain, Duplicate: d.MQTT.Duplicate,
		PacketID: d.MQTT.PacketID, SubscriptionIDs: d.MQTT.SubscriptionIDs,
	}
	if p.QoS > 0 && p.PacketID == 0 {
		p.PacketID = o.window.freeLocalID()
	}
	p.Alias, p.OmitTopic = o.aliases.offer(d.Topic)
	m := &d.Message
	if o.wanted != nil {
		own := *m
		own.Headers, m = o.wanted.headers(d), &own
	}

	fits = true // also if the connection has ended, and the message is the next one's
	o.out.Deliver(d, func(dst []byte) []byte {
		packet := o.dialect.AppendPublish(dst, &p, m)
		if len(packet) == 0 && p.Alias != 0 { // the alias may be what is too much
			p.Alias, p.OmitTopic = 0, false
			packet = o.dialect.AppendPublish(dst, &p, m)
		}
		fits = len(packet) > 0
		return packet
	}, outbox.Piece{}, nil)
	if fits && p.Alias != 0 && !p.OmitTopic {
		o.aliases.bind(d.Topic, p.Alias)
	}
	if fits && p.QoS > 0 {
		o.window.put(p.PacketID, flight{d.Receipt, [...]wire.Type{1: wire.PUBACK, 2: wire.PUBREC}[p.QoS]})
	}
	return fits
}

// settle handles PUBACK, PUBREC and PUBCOMP.
func (o *outbound) settle(ack wire.Ack) error {
	received := ack.Type == wire.PUBREC && !ack.Reason.Failed()

	o.sending.Lock()
	f, known := o.window.flights.Get(uint64(ack.PacketID))
	wasFull, awaited := o.window.full(), f.awaits == ack.Type
	switch {
	case awaited && received:
		o.window.put(ack.PacketID, flight{awaits: wire.PUBCOMP})
	case awaited:
		o.window.flights.Take(uint64(ack.PacketID))
	}
	o.sending.Unlock()

	switch {
	case !known && received && !o.session.Present:
		o.acknowledge(wire.Ack{Type: wire.PUBREL, Reason: wire.PacketIDNotFound, PacketID: ack.PacketID}, "")
	case !known, received && f.awaits == wire.PUBCOMP:
		// Left over from an earlier connection, or said twice. If the message is
		// still owed it comes again, and a PUBREL now could make that a duplicate.
	case !awaited:
		return wire.ProtocolError.Errorf("%s came for packet %d, which awaits %s", ack.Type, ack.PacketID, f.awaits)
	case received && f.receipt.IsZero(): // nothing to store
		o.acknowledge(wire.Ack{Type: wire.PUBREL, PacketID: ack.PacketID}, "")
	case received:
		o.receiving.push(ack.PacketID)
		o.session.Received(f.receipt, o.onReceived)
	case ack.Type == wire.PUBCOMP:
		o.session.Completed(ack.PacketID)
	default:
		o.session.Ack(f.receipt) // also if the client refused it [MQTT-4.4.0-2]
	}
	if wasFull {
		o.hub.Wake()
	}
	return nil
}

func (o *outbound) received(err error) {
	packetID := o.receiving.pop()
	if err != nil {
		o.end(err)
		return
	}
	o.acknowledge(wire.Ack{Type: wire.PUBREL, PacketID: packetID}, "")
}

// Gap implements [hub.Receiver]. Disconnecting is MQTT's only way to tell.
func (o *outbound) Gap() {
	o.end(code.Gap.Errorf("the client fell further behind than the history reaches, and has missed messages; a persistent session misses none"))
}

// Position implements [hub.Receiver]. MQTT clients keep no position.
func (o *outbound) Position(hub.Cursor) {}

// Ended implements [hub.Receiver]. Disconnecting is MQTT's only way to tell.
func (o *outbound) Ended(err error) { o.end(err) }
