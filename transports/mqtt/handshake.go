package mqtt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

const (
	// maxConnectBytes is room for the largest will body, and as much again.
	maxConnectBytes = 128 << 10
	// A CONNECT of more than plainConnectBytes waits to be one of maxLargeConnects.
	plainConnectBytes = 8 << 10
	maxLargeConnects  = 128
	// maxClientIDBytes bounds what a session keeps in memory, and each of its events repeats.
	maxClientIDBytes = 1 << 10
)

// handshake takes the connection from its first byte to CONNACK, and starts deliveries.
func (c *conn) handshake(packets *wire.Reader) error {
	config := &c.server.config
	ctx, cancel := context.WithTimeout(c.server.ctx, config.HandshakeTimeout)
	defer cancel()

	f, err := c.firstPacket(ctx, packets)
	if err != nil {
		return err
	}
	connect, err := wire.DecodeConnect(f)
	c.mu.Lock()
	c.dialect, c.clientID = connect.Dialect, connect.ClientID
	c.mu.Unlock()
	if err != nil {
		return err
	}
	if len(c.clientID) > maxClientIDBytes {
		return wire.ClientIDNotValid.Errorf("the client id has %d bytes and the limit is %d", len(c.clientID), maxClientIDBytes) // [MQTT-3.1.3-8]
	}
	identity, err := c.authenticate(ctx, connect)
	if err != nil {
		return err
	}
	if err := c.openSession(identity, connect); err != nil {
		return err
	}
	if err := c.accept(c.negotiate(connect)); err != nil {
		return err
	}
	c.outbound.resume(c.session.Releasing)
	c.session.Start()
	return nil
}

// firstPacket bounds the memory that strangers can hold with unfinished packets.
func (c *conn) firstPacket(ctx context.Context, packets *wire.Reader) (wire.Frame, error) {
	// Another protocol's second byte is no length, and the rest may never come.
	if first, err := packets.NextType(); first != wire.CONNECT {
		return wire.Frame{Type: first}, err
	}
	limit := min(maxConnectBytes, c.server.config.MaxPacketBytes)
	f, err := packets.Next(min(limit, plainConnectBytes))
	if fault, ok := errors.AsType[*wire.Error](err); !ok || fault.Reason != wire.PacketTooLarge {
		return f, err
	}
	select {
	case c.server.largeConnects <- struct{}{}:
		defer func() { <-c.server.largeConnects }()
		return packets.Next(limit)
	case <-ctx.Done():
		return f, fmt.Errorf("too many clients at once are sending a CONNECT of over %d bytes", plainConnectBytes)
	}
}

func (c *conn) authenticate(ctx context.Context, connect *wire.Connect) (*access.Identity, error) {
	presented := credentials(c.out.Conn)
	presented.Username, presented.Password = connect.Username, connect.Password
	identity, err := c.server.config.Auth.Authenticate(ctx, presented)
	if code.Of(err) == code.Unauthorized && connect.Password != "" {
		return nil, wire.BadUserNameOrPassword.Errorf("%v", err)
	}
	return identity, err
}

func (c *conn) openSession(identity *access.Identity, connect *wire.Connect) (err error) {
	if c.clientID == "" {
		c.clientID = "auto-" + rand.Text()[:18] // [MQTT-3.1.3-6], in the 23 bytes that every client takes
	}
	c.persistent = connect.SessionExpiry > 0
	c.bridge = connect.Bridge
	c.inbound.init(c)
	if err := c.outbound.init(c, connect); err != nil {
		return err
	}
	if connect.Will != nil {
		if err := applyHubProperties(connect.Will); err != nil {
			return err
		}
	}

	c.hub, err = c.server.config.Hub.Connect(hub.ConnOptions{
		Identity:   identity,
		Protocol:   protocol,
		RemoteAddr: c.out.RemoteAddr().String(),
		OnClose:    c.end,
	})
	if err != nil {
		return err
	}
	c.session, err = c.hub.OpenSession(c.server.ctx, hub.SessionOptions{
		ClientID:   c.clientID,
		CleanStart: connect.CleanStart,
		Expiry:     sessionExpiry(connect.SessionExpiry),
		Will:       connect.Will,
		WillDelay:  connect.WillDelay,
		Prefetch:   c.outbound.window.limit,
		Undated:    c.outbound.wanted == nil,

		ClosesOnRefusal: connect.Version != wire.V5,
	}, &c.outbound)
	return err
}

func sessionExpiry(interval time.Duration) time.Duration {
	if interval == wire.NeverExpires {
		return hub.Forever
	}
	return interval
}

// negotiate settles the keep-alive, and returns what to tell the client.
func (c *conn) negotiate(connect *wire.Connect) *wire.Connack {
	config := &c.server.config
	connack := &wire.Connack{
		SessionPresent:    c.session.Present,
		ReceiveMaximum:    config.ReceiveMaximum,
		TopicAliasMaximum: config.TopicAliasMaximum,
		MaxPacketBytes:    config.MaxPacketBytes,
	}
	if connect.ClientID == "" {
		connack.AssignedClientID = c.clientID // [MQTT-3.2.2-16]
	}
	if connect.WantsResponseInfo {
		connack.ResponseInfo = c.hub.ReplyPrefix() // [MQTT-3.1.2-28]
	}
	keepAlive := connect.KeepAlive
	if most := config.MaxKeepAlive; most > 0 && connect.Version == wire.V5 && (keepAlive == 0 || keepAlive > most) {
		keepAlive, connack.KeepAlive = most, most // [MQTT-3.2.2-21]
	}
	c.silence = keepAlive * 3 / 2
	_ = c.out.SetReadDeadline(time.Time{}) // or else reading fails
	return connack
}

// accept sends CONNACK, unless the connection has ended meanwhile.
func (c *conn) accept(connack *wire.Connack) error {
	packet := c.dialect.AppendConnack(nil, connack)
	if len(packet) == 0 {
		return wire.PacketTooLarge.Errorf("CONNACK does not fit the client's own Maximum Packet Size")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.out.Write(packet) // a failure is c.cause, or comes with the next read
	c.accepted = true
	return c.cause
}
