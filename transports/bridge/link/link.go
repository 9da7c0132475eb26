// Package link is what all kinds of bridge have in common: the settings, the
// flow of messages out of the bridge's queue and into the hub, and the status.
//
// A link is one connection of a bridge. Whatever ends it loses nothing, since
// each side is acknowledged only after the other has the message.
package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/egress"
)

// Protocol names bridges among a hub's clients and in its traffic.
const Protocol = "bridge"

// A Network says how to reach the far side.
type Network struct {
	Destinations egress.Destinations
	// Proxy chooses the proxy for a link to another hub, as in [http.Transport].
	Proxy func(*http.Request) (*url.URL, error)
}

// A Bridge is what lasts from one link to the next. It has one link at a time.
type Bridge struct {
	Settings
	Network
	Name, Queue string
	Hub         *hub.Hub
	Journal     *Journal
	// Rights is an admin whose deny rules say what may not go out or come in.
	Rights access.Identity

	remoteIn []string
	suspects suspects
}

// New returns a bridge with settings that have passed their check.
func New(h *hub.Hub, name string, s Settings, n Network, j *Journal) *Bridge {
	s.ClientID = cmp.Or(s.ClientID, name+"-"+h.ID()[:8]) // so that sites with one configuration do not meet
	return &Bridge{
		Settings: s, Network: n, Name: name, Queue: QueueOf(name), Hub: h, Journal: j, remoteIn: s.RemoteIn(),
		Rights: access.Identity{Name: QueueOf(name), Admin: true},
	}
}

// QueueOf returns the name of the queue of a bridge's outgoing messages.
func QueueOf(name string) string { return "bridge:" + name }

// QueueSettings returns the settings of a bridge's queue.
func QueueSettings(filters []string) hub.QueueSettings {
	return hub.QueueSettings{Topics: filters, Relay: true}
}

// Connect returns the hub's own connection, for a bridge. If the hub ends it, it calls ended unless that is nil.
func Connect(h *hub.Hub, ended func(error)) (*hub.Conn, error) {
	return h.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: Protocol, Internal: true, OnClose: ended})
}

// Dial opens a connection to a broker, which is closed when ctx ends.
func (b *Bridge) Dial(ctx context.Context) (net.Conn, error) {
	config, err := b.TLS()
	if err != nil {
		return nil, err
	}
	socket, err := b.Destinations.DialContext(ctx, "tcp", b.Address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	if config == nil {
		return socket, nil
	}
	secured := tls.Client(socket, config)
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	return secured, secured.HandshakeContext(ctx)
}

// A Pace keeps to a number of bytes a second. Its zero value never waits.
type Pace struct{ limiter *rate.Limiter }

// NewPace returns a pace, which for zero is none.
func NewPace(bytesPerSecond int) Pace {
	if bytesPerSecond == 0 {
		return Pace{}
	}
	return Pace{rate.NewLimiter(rate.Limit(bytesPerSecond), bytesPerSecond/10)}
}

// Wait returns when so many more bytes may be sent.
func (p Pace) Wait(ctx context.Context, bytes int) error {
	for ; p.limiter != nil && bytes > 0; bytes -= p.limiter.Burst() {
		if err := p.limiter.WaitN(ctx, min(bytes, p.limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}
