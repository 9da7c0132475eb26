package hubbubtest

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	mqtt3 "github.com/eclipse/paho.mqtt.golang"
	packets3 "github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	failure       = 0x80
	badPassword   = 0x86
	notAuthorized = 0x87
)

func (c Client) brokerURL() string {
	if c.TLS != nil {
		return "tls://" + c.MQTTAddr
	}
	return "tcp://" + c.MQTTAddr
}

// user returns a name to go with the token, since MQTT 3.1.1 has no password without one.
func (c Client) user() string {
	if c.Token == "" {
		return c.Username
	}
	return cmp.Or(c.Username, "anyone")
}

func (c Client) dialMQTT3(p *Peer, url string) error {
	options := mqtt3.NewClientOptions().AddBroker(url).SetProtocolVersion(4).SetTLSConfig(c.TLS).
		SetClientID(c.ClientID).SetCleanSession(!c.Persistent).SetUsername(c.user()).SetPassword(c.Token).
		SetAutoReconnect(false).SetKeepAlive(0).SetConnectTimeout(Patience).
		SetConnectionLostHandler(func(mqtt3.Client, error) { p.end() }).
		SetDefaultPublishHandler(func(_ mqtt3.Client, m mqtt3.Message) { p.receive(Message{m.Topic(), string(m.Payload())}) })
	if c.WillTopic != "" {
		options.SetWill(c.WillTopic, "gone", 1, false)
	}
	client := mqtt3.NewClient(options)
	wait := func(token mqtt3.Token) error {
		select {
		case <-token.Done():
			return token.Error()
		case <-p.life.Done():
			return net.ErrClosed
		}
	}
	p.Close = sync.OnceFunc(func() {
		p.end()
		client.Disconnect(uint(Patience.Milliseconds()))
	})
	p.Publish = func(topic, body string) error { return wait(client.Publish(topic, 1, false, body)) }
	p.Subscribe = func(filter string) error {
		token := client.Subscribe(filter, 1, nil).(*mqtt3.SubscribeToken)
		err := wait(token)
		for _, reason := range token.Result() {
			if reason == failure {
				return code.Forbidden // or anything else: this version has one way to say no
			}
		}
		return err
	}
	err := wait(client.Connect())
	if errors.Is(err, packets3.ErrorRefusedBadUsernameOrPassword) || errors.Is(err, packets3.ErrorRefusedNotAuthorised) {
		return code.Unauthorized.Errorf("%w", err)
	}
	return err
}

func (c Client) dialMQTT5(p *Peer) error {
	conn, err := net.Dial("tcp", c.MQTTAddr)
	if err != nil {
		return err
	}
	if c.TLS != nil {
		conn = tls.Client(conn, c.TLS)
	}
	client := paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn), PacketTimeout: Patience,
		OnClientError:      func(error) { p.end() },
		OnServerDisconnect: func(*paho.Disconnect) { p.end() },
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			p.receive(Message{r.Packet.Topic, string(r.Packet.Payload)})
			return true, nil
		}},
	})
	p.Close = sync.OnceFunc(func() {
		p.end()
		_ = client.Disconnect(&paho.Disconnect{}) // the hub may have gone first
	})
	p.Publish = func(topic, body string) error {
		ack, err := client.Publish(p.life, &paho.Publish{Topic: topic, QoS: 1, Payload: []byte(body)})
		if ack != nil && ack.ReasonCode == notAuthorized {
			return code.Forbidden
		}
		return err
	}
	p.Subscribe = func(filter string) error {
		ack, err := client.Subscribe(p.life, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 1}}})
		if ack != nil && ack.Reasons[0] == notAuthorized {
			return code.Forbidden
		}
		return err
	}

	connect := &paho.Connect{
		ClientID: c.ClientID, CleanStart: !c.Persistent,
		Username: c.Username, UsernameFlag: c.Username != "", Password: []byte(c.Token), PasswordFlag: c.Token != "",
	}
	if c.Persistent {
		connect.Properties = &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600)), RequestProblemInfo: true}
	}
	if c.WillTopic != "" {
		connect.WillMessage = &paho.WillMessage{Topic: c.WillTopic, Payload: []byte("gone"), QoS: 1}
	}
	ack, err := client.Connect(p.life, connect)
	if ack != nil && (ack.ReasonCode == badPassword || ack.ReasonCode == notAuthorized) {
		return code.Unauthorized.Errorf("%w", err)
	}
	return err
}
