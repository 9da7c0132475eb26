package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"
)

const (
	// maxRequestHeadBytes has room for a topic and a message's headers, percent-encoded.
	maxRequestHeadBytes = 256 << 10
	idleTimeout         = 2 * time.Minute
	// drainTimeout is how long requests under way get to finish when the hub stops.
	drainTimeout = 3 * time.Second
)

// listen opens every port, and only then serves any, so that a port in use
// stops the hub before a client has seen it.
func (s *Server) listen(ctx context.Context) error {
	var certs *certificates
	if s.config.TLSCert != "" {
		var err error
		if certs, err = newCertificates(&s.config); err != nil {
			return err
		}
	}
	for _, e := range s.config.endpoints() {
		port, err := new(net.ListenConfig).Listen(ctx, "tcp", e.address)
		if errors.Is(err, syscall.EADDRINUSE) {
			err = fmt.Errorf("%s is already in use; stop the program that has it, or choose another port with --%s", e.address, e.scheme)
		} else if err != nil {
			err = fmt.Errorf("%w; choose an address of this machine, and a free port that this user may open", err)
		}
		if err != nil {
			return Mistakes{{Setting: e.scheme, Err: err}}
		}
		s.onClose(func() { _ = port.Close() }) // its server may have done so
		// The MQTT adapter bounds what strangers send, and is faster on a bare socket.
		listener := s.lobby.guard(port, strings.HasPrefix(e.scheme, "http"))
		switch {
		case e.scheme == "https":
			listener = tls.NewListener(listener, certs.offering("h2", "http/1.1"))
		case e.scheme == "mqtts":
			listener = tls.NewListener(listener, certs.offering())
		case e.exposed():
			s.config.Logger.Warn("credentials cross the network in the clear, unless a proxy adds TLS", "listener", e.scheme, "address", e.address)
		}
		s.listeners[e.scheme] = listener
	}
	s.serve()
	return nil
}

func (s *Server) serve() {
	web := &http.Server{
		Handler:           unmeterHijacks(joinWrites(s.router)),
		ConnContext:       withConn,
		ReadHeaderTimeout: time.Duration(s.config.HandshakeTimeout),
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxRequestHeadBytes,
		ErrorLog:          log.New(httpLog{s.config.Logger}, "", 0),
	}
	for scheme, listener := range s.listeners {
		serve := s.mqtt.Serve
		if strings.HasPrefix(scheme, "http") {
			serve = web.Serve
		}
		s.run(scheme+" listener", func() error {
			if err := serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
				return err
			}
			return nil
		})
	}
	s.onClose(func() {
		s.closeAdapters()
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if web.Shutdown(ctx) != nil {
			_ = web.Close()
		}
	})
}

// URL returns where clients on this machine reach the listener of a scheme
// ("http", "https", "mqtt" or "mqtts"), or "" if it is off.
func (s *Server) URL(scheme string) string {
	listener := s.listeners[scheme]
	if listener == nil {
		return ""
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + "://" + address.String()
}

// httpLog passes on what net/http logs. Any port scanner fails handshakes, so those are for debugging.
type httpLog struct{ logger *slog.Logger }

func (l httpLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	if strings.Contains(text, "TLS handshake error") {
		level = slog.LevelDebug
	}
	l.logger.Log(context.Background(), level, text)
	return len(line), nil
}
