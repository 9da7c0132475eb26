// Package websocket serves the JSON protocol of docs/websocket.md at /v1/ws.
//
// Gorilla does the handshake and reads frames. Data frames are written here,
// straight into the connection's outbox, so that a message is encoded once for
// all its subscribers and many leave in one system call.
//
// An idle connection is one small goroutine and one timer: the HTTP handler
// returns after the upgrade, and buffers are borrowed only while in use.
package websocket

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// Config is what a [Server] needs.
type Config struct {
	Hub  *hub.Hub
	Auth *access.Authenticator

	// PingInterval is the time between pings. A client that is silent for two
	// intervals is dropped. The default, 25 s, is within what proxies allow.
	PingInterval time.Duration
	// AuthTimeout is the time for a first auth op to arrive. The default is 10 s.
	AuthTimeout time.Duration
}

// A Server owns the WebSocket connections of one router.
type Server struct {
	config        Config
	router        *rest.Router
	maxFrameBytes int64
	open          sync.WaitGroup // counts conns

	mu      sync.Mutex
	conns   map[*conn]struct{}
	stopped bool
}

// Register serves /v1/ws on router until [Server.Close].
func Register(router *rest.Router, config Config) *Server {
	config.PingInterval = cmp.Or(config.PingInterval, 25*time.Second)
	config.AuthTimeout = cmp.Or(config.AuthTimeout, 10*time.Second)
	// JSON can spend six bytes on one byte of a body.
	maxFrameBytes := max(8<<20, 6*int64(config.Hub.Limits().BodyBytes)+2<<20)
	s := &Server{config: config, router: router, maxFrameBytes: maxFrameBytes, conns: map[*conn]struct{}{}}
	router.Public("GET /v1/ws", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.accept(w, r); err != nil {
			router.Fail(w, r, err)
		}
	}))
	return s
}

var errStopping = code.Unavailable.Errorf("the hub is stopping; reconnect and resume")

// Close tells every client to come back later, and waits until they have gone.
func (s *Server) Close() {
	s.mu.Lock()
	s.stopped = true
	for c := range s.conns {
		c.end(errStopping)
	}
	s.mu.Unlock()
	s.open.Wait()
}

// admit counts in a connection, unless the server has stopped.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return errStopping
	}
	s.conns[c] = struct{}{}
	s.open.Add(1)
	return nil
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.open.Done()
}

// accept turns a request into a running connection, or says why not.
func (s *Server) accept(w http.ResponseWriter, r *http.Request) error {
	query := rest.Query(r)
	authLater, compress := query.Has("auth"), query.Bool("compress")
	if authLater && query.String("auth") != "op" {
		query.Refuse("auth", code.BadRequest.Errorf(`its only value is "op"; a token goes in ?token=`))
	}
	if err := query.Err(); err != nil {
		return err
	}
	c := newConn(s, r)
	if err := s.admit(c); err != nil {
		return err
	}
	c.compress = compress && acceptDeflate(r.Header)
	var err error
	if !authLater {
		err = c.joinAs(r)
	}
	if err == nil {
		err = c.upgrade(w, r)
	}
	if c.ws == nil {
		c.leaveHub()
		s.forget(c)
		return err
	}
	c.start()
	return nil
}

// noWriteBuffers keeps gorilla from giving each connection a write buffer. It
// writes only control frames, which need none.
var noWriteBuffers sync.Pool

// upgrade sets c.ws. Its error is for the client, and so is nil if the client has gone.
func (c *conn) upgrade(w http.ResponseWriter, r *http.Request) (refusal error) {
	upgrader := gorilla.Upgrader{
		ReadBufferSize:    idleReadBytes,
		WriteBufferPool:   &noWriteBuffers,
		EnableCompression: c.compress,
		CheckOrigin:       func(*http.Request) bool { return true }, // the router has
		Error: func(w http.ResponseWriter, _ *http.Request, _ int, reason error) {
			w.Header().Set("Sec-WebSocket-Version", "13")
			refusal = code.BadRequest.Errorf("open /v1/ws with a WebSocket client, and let any proxy pass the Upgrade header: %w", reason)
		},
	}
	c.ws, _ = upgrader.Upgrade(c.socket.hijacking(w, c.onRoom), r, nil)
	return refusal
}
