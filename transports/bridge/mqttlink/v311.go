package mqttlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	level311 = 4
	// levelBridge is Mosquitto's way to ask for no echo, which MQTT 3.1.1 itself has none for.
	levelBridge = level311 | 0x80
)

type broker311 struct{ client paho.Client }

func dial311(l *link.Life, b *link.Bridge, arrive func(link.Arrival)) (link.Broker, error) {
	conn, err := b.Dial(l)
	if err != nil {
		return nil, err
	}
	options := paho.NewClientOptions().AddBroker("tcp://" + b.Address()).SetProtocolVersion(level311).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return conn, nil }).
		SetClientID(b.ClientID).SetCleanSession(len(b.In) == 0).SetKeepAlive(keepAlive).SetPingTimeout(keepAlive).
		SetAutoReconnect(false).SetAutoAckDisabled(true).SetConnectTimeout(link.HandshakeTimeout).SetWriteTimeout(link.AnswerTimeout).
		SetConnectionLostHandler(func(_ paho.Client, err error) { l.End(fmt.Errorf("the link was cut: %w", err)) }).
		SetDefaultPublishHandler(func(_ paho.Client, p paho.Message) {
			m := message.Message{Topic: p.Topic(), Body: p.Payload(), Retain: p.Retained(), Volatile: p.Qos() == 0}
			arrive(link.Arrival{Message: m, Ack: func() error { p.Ack(); return nil }})
		})
	if b.Username+b.Token != "" { // there is no password without a name
		options.SetUsername(cmp.Or(b.Username, b.ClientID)).SetPassword(b.Token)
	}
	hint := ""
	if echoes(b) {
		options.SetProtocolVersion(levelBridge)
		hint = " (as out and in overlap, it must know Mosquitto's bridge extension)"
	}
	k := broker311{paho.NewClient(options)}
	if err := wait(l, k.client.Connect()); err != nil {
		return nil, fmt.Errorf("the broker refuses the connection%s: %w", hint, err)
	}
	if err := resubscribe(l, b, k); err != nil {
		l.End(err)
		k.Close()
		return nil, err
	}
	return k, nil
}

// echoes reports whether the bridge subscribes to any of what it publishes.
func echoes(b *link.Bridge) bool {
	return slices.ContainsFunc(b.Out, func(out string) bool {
		return slices.ContainsFunc(b.In, func(in string) bool { return topic.Overlaps(out, in) })
	})
}

func (k broker311) subscribe(ctx context.Context, filter string) error {
	token, err := start(ctx, func() paho.Token { return k.client.Subscribe(filter, 1, nil) })
	if err == nil {
		err = wait(ctx, token)
	}
	if err == nil && token.(*paho.SubscribeToken).Result()[filter] >= firstFailure {
		return errors.New("the broker refuses it")
	}
	return err
}

func (k broker311) unsubscribe(ctx context.Context, filter string) error {
	token, err := start(ctx, func() paho.Token { return k.client.Unsubscribe(filter) })
	if err != nil {
		return err
	}
	return wait(ctx, token)
}

// start makes a call that hands the library a packet. If the connection is lost meanwhile, such a
// call blocks until its write timeout and nothing can wake it. It is left to that, so that the link can end.
func start(ctx context.Context, call func() paho.Token) (paho.Token, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	started := make(chan paho.Token, 1)
	go func() { started <- call() }()
	select {
	case token := <-started:
		return token, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func wait(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k broker311) Send(ctx context.Context, m *message.Message) link.Confirm {
	token, err := start(ctx, func() paho.Token { return k.client.Publish(m.Topic, 1, m.Retain, m.Body) })
	if err != nil {
		return link.Answered(err)
	}
	return func(ctx context.Context) error { return wait(ctx, token) }
}

func (k broker311) Close() {
	const patienceMillis = 1000
	k.client.Disconnect(patienceMillis)
}
