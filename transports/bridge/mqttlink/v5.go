package mqttlink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	// The user properties for what MQTT has no field for, as the hub's own MQTT port reads them.
	idProperty  = "hubbub-id"
	keyProperty = "hubbub-key"

	// ackInterval is how often the library sends the acknowledgements that are due.
	ackInterval = 10 * time.Millisecond
	// retainedIfNew keeps a reconnection from bringing all retained values again.
	retainedIfNew = 1
	firstFailure  = 0x80 // of the reason codes
)

type broker5 struct {
	client         *paho.Client
	session        *answers
	maxPacketBytes int64
}

// answers lets publishes be pipelined in order: the library waits for each
// answer or for none, and hands its session the channel on which one comes.
type answers struct {
	session.SessionManager
	newest <-chan packets.ControlPacket
}

func (a *answers) AddToSession(ctx context.Context, p session.Packet) (_ <-chan packets.ControlPacket, err error) {
	a.newest, err = a.SessionManager.AddToSession(ctx, p)
	return a.newest, err
}

func dial5(l *link.Life, b *link.Bridge, arrive func(link.Arrival)) (link.Broker, error) {
	conn, err := b.Dial(l)
	if err != nil {
		return nil, err
	}
	k := &broker5{session: &answers{SessionManager: state.NewInMemory()}, maxPacketBytes: math.MaxInt64}
	k.client = paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn), Session: k.session, PacketTimeout: link.AnswerTimeout,
		EnableManualAcknowledgment: true, SendAcksInterval: ackInterval,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			arrive(link.Arrival{Message: fromPublish(r.Packet), Ack: func() error { return r.Client.Ack(r.Packet) }})
			return true, nil
		}},
		OnClientError: func(err error) { l.End(fmt.Errorf("the link was cut: %w", err)) },
		OnServerDisconnect: func(d *paho.Disconnect) {
			l.End(fmt.Errorf("the broker closed the link: %s", d.Packet().Reason()))
		},
	})
	ctx, cancel := context.WithTimeout(l, link.HandshakeTimeout)
	defer cancel()
	connack, err := k.client.Connect(ctx, connectPacket(b))
	if err != nil && connack != nil {
		return nil, fmt.Errorf("the broker refuses the connection: %s", (&packets.Connack{ReasonCode: connack.ReasonCode}).Reason())
	} else if err != nil {
		return nil, fmt.Errorf(`no answer in MQTT 5 (for an older broker, set mqtt_version to "3.1.1"): %w`, err)
	}
	if err := k.agree(ctx, b, connack.Properties); err != nil {
		l.End(err)
		k.Close()
		return nil, err
	}
	return k, nil
}

func connectPacket(b *link.Bridge) *paho.Connect {
	c := &paho.Connect{
		ClientID: b.ClientID, KeepAlive: uint16(keepAlive.Seconds()), CleanStart: len(b.In) == 0,
		Username: b.Username, UsernameFlag: b.Username != "", Password: []byte(b.Token), PasswordFlag: b.Token != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(link.InboundWindow)), RequestProblemInfo: true},
	}
	if !c.CleanStart {
		c.Properties.SessionExpiryInterval = new(uint32(math.MaxUint32))
	}
	return c
}

// agree takes note of the broker's limits, and subscribes.
func (k *broker5) agree(ctx context.Context, b *link.Bridge, limits *paho.ConnackProperties) error {
	if limits != nil && limits.MaximumQoS != nil && *limits.MaximumQoS == 0 {
		return errors.New("the broker allows only QoS 0, which acknowledges nothing; let it allow QoS 1")
	}
	if limits != nil && limits.MaximumPacketSize != nil {
		k.maxPacketBytes = int64(*limits.MaximumPacketSize)
	}
	return resubscribe(ctx, b, k)
}

func (k *broker5) subscribe(ctx context.Context, filter string) error {
	suback, err := k.client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{
		{Topic: filter, QoS: 1, NoLocal: true, RetainAsPublished: true, RetainHandling: retainedIfNew},
	}})
	if err != nil && suback != nil {
		return fmt.Errorf("the broker refuses it: %s", (&packets.Suback{Reasons: suback.Reasons}).Reason(0))
	}
	return err
}

func (k *broker5) unsubscribe(ctx context.Context, filter string) error {
	unsuback, err := k.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{filter}})
	if unsuback != nil {
		return nil // a broker refuses for a filter that the bridge could not subscribe to either
	}
	return err
}

func (k *broker5) Send(ctx context.Context, m *message.Message) link.Confirm {
	p := toPublish(m)
	// No field takes more than thrice its share of a message's size.
	if int64(3*m.Size()+128) > k.maxPacketBytes {
		if size, _ := p.Packet().WriteTo(io.Discard); size > k.maxPacketBytes {
			return link.Answered(link.Refusal("it takes %d bytes and the limit is %d", size, k.maxPacketBytes))
		}
	}
	_, err := k.client.PublishWithOptions(ctx, p, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend})
	if errors.Is(err, paho.ErrInvalidArguments) {
		return link.Answered(link.Refusal("%v", err))
	} else if err != nil {
		return link.Answered(err)
	}
	answer := k.session.newest
	return func(ctx context.Context) error {
		select {
		case packet := <-answer:
			return outcome(packet)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func outcome(packet packets.ControlPacket) error {
	ack, ok := packet.Content.(*packets.Puback)
	switch {
	case !ok:
		return errors.New("the link was cut")
	case ack.ReasonCode < firstFailure:
		return nil
	}
	reason := ack.Reason()
	if ack.Properties != nil && ack.Properties.ReasonString != "" {
		reason = ack.Properties.ReasonString
	}
	if ack.ReasonCode == packets.PubackQuotaExceeded {
		return link.Busy(reason)
	}
	return link.Refusal("%s (0x%02X)", reason, ack.ReasonCode)
}

func (k *broker5) Close() {
	_ = k.client.Disconnect(&paho.Disconnect{}) // the socket is closing
	<-k.client.Done()
	_ = k.session.Close()
}

func toPublish(m *message.Message) *paho.Publish {
	p := &paho.PublishProperties{ContentType: m.ContentType, ResponseTopic: m.ReplyTo, CorrelationData: m.CorrelationID}
	if m.UTF8 {
		p.PayloadFormat = new(byte(1))
	}
	if m.TTL > 0 {
		p.MessageExpiry = new(uint32(min((m.TTL+time.Second-1)/time.Second, math.MaxUint32)))
	}
	for _, h := range m.Headers {
		if h.Name != idProperty && h.Name != keyProperty {
			p.User.Add(h.Name, h.Value)
		}
	}
	if p.User.Add(idProperty, m.ID); m.Key != "" {
		p.User.Add(keyProperty, m.Key)
	}
	return &paho.Publish{Topic: m.Topic, Payload: m.Body, QoS: 1, Retain: m.Retain, Properties: p}
}

func fromPublish(publish *paho.Publish) message.Message {
	p := publish.Properties
	m := message.Message{
		Topic: publish.Topic, Body: publish.Payload, Retain: publish.Retain, Volatile: publish.QoS == 0,
		ContentType: p.ContentType, ReplyTo: p.ResponseTopic, CorrelationID: p.CorrelationData, UTF8: p.PayloadFormat != nil && *p.PayloadFormat == 1,
	}
	if p.MessageExpiry != nil {
		m.TTL = max(time.Duration(*p.MessageExpiry)*time.Second, time.Millisecond)
	}
	for _, u := range p.User {
		switch u.Key {
		case idProperty:
			m.ID = u.Value
		case keyProperty:
			m.Key = u.Value
		default:
			m.Headers = append(m.Headers, message.Header{Name: u.Key, Value: u.Value})
		}
	}
	return m
}
