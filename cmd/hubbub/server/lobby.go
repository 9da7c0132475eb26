package server

import (
	"bufio"
	"container/list"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// plainLoginBytes is room for a TLS handshake and an ordinary request. Only
	// maxLargeLogins strangers may have sent more, since the HTTP server keeps
	// an unfinished request's headers in memory.
	plainLoginBytes = 16 << 10
	maxLargeLogins  = 128
)

// A lobby bounds the connections that have yet to authenticate. When it is full
// it closes the oldest: refusing the newest would let stalled sockets shut
// everyone out.
//
// It is not told of those that hang up. They stay in line until they are the oldest.
type lobby struct {
	limit  int
	logger *slog.Logger
	warn   rate.Sometimes

	mu         sync.Mutex
	all, large list.List // of *stranger, oldest first
	byAddress  map[string][]*stranger
}

// A stranger is a connection that has been in the lobby. Reading from it counts against its stay.
type stranger struct {
	*net.TCPConn
	lobby   *lobby
	address string
	bytes   int // the reader's own
	left    atomic.Bool
	joined  *bufio.Writer // the writer's own, while it gathers an answer

	inAll, inLarge *list.Element // guarded by lobby.mu
}

func newLobby(limit int, logger *slog.Logger) *lobby {
	return &lobby{limit: limit, logger: logger, warn: rate.Sometimes{Interval: time.Minute}, byAddress: map[string][]*stranger{}}
}

// guard returns a TCP listener whose connections enter the lobby. Unless metered, their bytes are not counted.
func (l *lobby) guard(port net.Listener, metered bool) net.Listener {
	return guardedListener{port, l, metered}
}

type guardedListener struct {
	net.Listener
	lobby   *lobby
	metered bool
}

func (g guardedListener) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &stranger{TCPConn: conn.(*net.TCPConn), lobby: g.lobby, address: conn.RemoteAddr().String()}
	g.lobby.turnOut(g.lobby.enter(s), "too many connections have yet to authenticate (max-strangers)", g.lobby.limit)
	if g.metered {
		return s, nil
	}
	return conn, nil
}

func (s *stranger) Read(p []byte) (int, error) {
	n, err := s.TCPConn.Read(p)
	if s.bytes <= plainLoginBytes && !s.left.Load() {
		if s.bytes += n; s.bytes > plainLoginBytes {
			s.lobby.turnOut(s.lobby.grow(s), "too many connections have sent over 16 KiB without authenticating", maxLargeLogins)
		}
	}
	return n, err
}

// enter returns who had to make room for s, if anyone did.
func (l *lobby) enter(s *stranger) *stranger {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.inAll, l.byAddress[s.address] = l.all.PushBack(s), append(l.byAddress[s.address], s)
	return l.overflow(&l.all, l.limit)
}

// grow is enter for a stranger that has become large.
func (l *lobby) grow(s *stranger) *stranger {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !s.left.Load() {
		s.inLarge = l.large.PushBack(s)
	}
	return l.overflow(&l.large, maxLargeLogins)
}

func (l *lobby) overflow(line *list.List, limit int) *stranger {
	if line.Len() <= limit {
		return nil
	}
	oldest := line.Front().Value.(*stranger)
	l.remove(oldest)
	return oldest
}

// admit lets the connection from an address out of the lobby for good.
func (l *lobby) admit(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.byAddress[address]) > 0 { // there are several if a port was used again
		l.remove(l.byAddress[address][0])
	}
}

func (l *lobby) remove(s *stranger) {
	s.left.Store(true)
	if l.all.Remove(s.inAll); s.inLarge != nil {
		l.large.Remove(s.inLarge)
	}
	l.byAddress[s.address] = slices.DeleteFunc(l.byAddress[s.address], func(other *stranger) bool { return other == s })
	if len(l.byAddress[s.address]) == 0 {
		delete(l.byAddress, s.address)
	}
}

// turnOut closes s, which may be nil or have hung up long ago.
func (l *lobby) turnOut(s *stranger, why string, limit int) {
	if s != nil && s.Close() == nil {
		l.warn.Do(func() { l.logger.Warn(why+"; closing the oldest", "limit", limit, "address", s.address) })
	}
}

// unmeterHijacks gives a handler that takes over an authenticated connection
// the bare socket, on which an outbox is faster.
func unmeterHijacks(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.TLS == nil {
			w = unmetering{w}
		}
		next.ServeHTTP(w, r)
	})
}

type unmetering struct{ http.ResponseWriter }

func (u unmetering) Unwrap() http.ResponseWriter { return u.ResponseWriter }

func (u unmetering) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if s, ok := conn.(*stranger); ok && s.left.Load() {
		conn = s.TCPConn
	}
	return conn, buffers, err
}
