package mqtt

import (
	"errors"
	"math"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// Settings are the limits that a [Server] advertises and enforces.
type Settings struct {
	// MaxKeepAlive replaces a longer keep-alive, or none, for version 5 clients.
	// Older ones cannot be told, and keep their own. Zero is no maximum.
	MaxKeepAlive time.Duration
	// HandshakeTimeout is the time for TLS, CONNECT and authentication.
	HandshakeTimeout time.Duration
	// SysInterval is the time between reports under $SYS. Zero is none.
	SysInterval time.Duration

	// ReceiveMaximum is how many unacknowledged messages a client may have sent.
	ReceiveMaximum uint16
	// MaxInflight is how many it is sent, unless it asks for fewer.
	MaxInflight uint16
	// TopicAliasMaximum is how many aliases a connection has in each direction.
	TopicAliasMaximum uint16
	// MaxPacketBytes is the largest packet taken. Zero fits the hub's largest message.
	MaxPacketBytes int
}

// DefaultSettings returns settings that suit most hubs.
func DefaultSettings() Settings {
	return Settings{
		HandshakeTimeout:  10 * time.Second,
		SysInterval:       10 * time.Second,
		ReceiveMaximum:    1024,
		MaxInflight:       1024,
		TopicAliasMaximum: 64,
	}
}

// Check reports a setting that MQTT cannot express.
func (s Settings) Check() error {
	switch {
	case s.MaxKeepAlive < 0 || s.MaxKeepAlive > math.MaxUint16*time.Second || s.MaxKeepAlive%time.Second != 0:
		return errors.New("the MQTT maximum keep-alive must be whole seconds up to 65535s, or 0 for none")
	case s.HandshakeTimeout <= 0:
		return errors.New("the MQTT handshake timeout must be above zero")
	case s.SysInterval != 0 && s.SysInterval < time.Second:
		return errors.New("the MQTT $SYS interval must be at least 1s, or 0 for none")
	case s.ReceiveMaximum == 0:
		return errors.New("the MQTT receive maximum must be at least 1")
	case s.MaxInflight == 0 || s.MaxInflight > hub.MaxSessionPacketID:
		return errors.New("the MQTT in-flight maximum must be from 1 to 32767")
	case s.MaxPacketBytes < 0 || s.MaxPacketBytes > wire.MaxPacketBytes:
		return errors.New("the MQTT maximum packet size must be at most 256MiB, or 0 to fit the largest message")
	}
	return nil
}

// packetBytesFor returns room for the largest message that limits allow.
func packetBytesFor(limits hub.Limits) int {
	return min(limits.BodyBytes+topic.MaxBytes+message.MaxHeaderBytes, wire.MaxPacketBytes)
}
