// Package mqtt serves MQTT 3.1, 3.1.1 and 5.0 over TCP, TLS and WebSocket.
//
// The hub owns all that outlives a connection: sessions, subscriptions,
// retained values, wills and QoS 2 state. This package owns what does not:
// packets, keep-alive, topic aliases and flow control.
//
// A publish is acknowledged only once the hub has stored it. When the hub
// could not and the protocol has no way to say so, the connection closes
// instead, so that the client still has the message.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// acceptPause is the wait after a failed Accept, as when descriptors have run out.
const acceptPause = 50 * time.Millisecond

var errStopping = wire.ServerShuttingDown.Errorf("the hub is stopping")

// Config is what a [Server] needs.
type Config struct {
	Hub    *hub.Hub
	Auth   *access.Authenticator
	Logger *slog.Logger

	Version string // reported under $SYS
	Node    string // this node's name under $SYS; empty unless in a cluster

	Settings
}

// A Server connects MQTT clients to a hub.
type Server struct {
	config Config
	log    *throttledLog
	sys    sysReporter

	largeConnects chan struct{} // a token for each being read

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	conns map[*conn]struct{} // nil once closed
}

// New returns a server that has no listener yet. The caller must Close it.
func New(config Config) (*Server, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.MaxPacketBytes = cmp.Or(config.MaxPacketBytes, packetBytesFor(config.Hub.Limits()))
	s := &Server{
		config: config,
		log:    newThrottledLog(cmp.Or(config.Logger, slog.New(slog.DiscardHandler))),
		conns:  map[*conn]struct{}{},

		largeConnects: make(chan struct{}, maxLargeConnects),
	}
	s.sys = newSysReporter(&s.config)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if config.SysInterval > 0 {
		own, err := config.Hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: sysProtocol, Internal: true})
		if err != nil {
			s.cancel()
			return nil, err
		}
		s.running.Go(func() {
			defer own.Close()
			s.sys.run(s.ctx, own)
		})
	}
	return s, nil
}

// Serve accepts connections from ln, which may be a [tls.NewListener], until
// Close. It then closes ln and returns nil.
func (s *Server) Serve(ln net.Listener) error {
	defer context.AfterFunc(s.ctx, func() { _ = ln.Close() })()
	for {
		socket, err := ln.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case s.ctx.Err() != nil:
			_ = ln.Close() // in case that has not run yet
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.log.warn("cannot accept MQTT connections", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// Close disconnects every client, and waits until their sessions are handed back to the hub.
func (s *Server) Close() {
	s.mu.Lock()
	conns := s.conns
	s.conns = nil
	s.mu.Unlock()

	for c := range conns {
		c.end(errStopping)
	}
	s.cancel()
	s.running.Wait()
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	if s.conns == nil {
		s.mu.Unlock()
		_ = socket.Close()
		return
	}
	defer s.mu.Unlock()
	c := newConn(s, socket)
	s.conns[c] = struct{}{}
	s.running.Go(c.run)
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

// credentials returns what the connection itself proves. Its TLS handshake must be over.
func credentials(socket net.Conn) access.Credentials {
	c := access.Credentials{RemoteAddr: socket.RemoteAddr().String()}
	switch socket := socket.(type) {
	case *webSocket:
		c.Certificate = socket.certificate
	case *tls.Conn:
		if chains := socket.ConnectionState().VerifiedChains; len(chains) > 0 {
			c.Certificate = chains[0][0]
		}
	}
	return c
}
