package websocket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const (
	maxAuthFrameBytes   = 64 << 10 // the most that we read from a stranger
	maxPooledFrameBytes = 256 << 10
)

// A conn is one client. One goroutine at a time, the reader, performs its ops
// and in the end releases it. Anyone may end it.
type conn struct {
	server      *Server
	credentials access.Credentials // of the handshake, less any secret
	compress    bool
	ctx         context.Context // its cause is why the connection ended
	cancel      context.CancelCauseFunc
	started     atomic.Bool

	ws     *gorilla.Conn
	socket socket
	hub    atomic.Pointer[hub.Conn] // nil until the client has authenticated

	answerBytes atomic.Int64 // queued since the outbox last had room
	keepalive   keepalive
	goodbye     sync.Once

	requests     sync.WaitGroup
	requestCount atomic.Int32

	mu            sync.Mutex
	subscriptions map[ref]*subscription
}

func newConn(s *Server, r *http.Request) *conn {
	presented := rest.Credentials(r)
	c := &conn{
		server:        s,
		credentials:   access.Credentials{Certificate: presented.Certificate, RemoteAddr: presented.RemoteAddr},
		subscriptions: map[ref]*subscription{},
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// start takes over from the HTTP handler.
func (c *conn) start() {
	c.started.Store(true)
	c.keepalive.start(c)
	go c.read()
}

// end makes the reader close the connection. The first cause counts. It does
// not block, and may come before the upgrade.
func (c *conn) end(cause error) {
	c.cancel(cause)
	if c.started.Load() {
		c.sayGoodbye()
	}
}

var frameBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// read performs ops until the connection ends.
func (c *conn) read() {
	for c.waitToAnswer() == nil {
		limit := c.frameLimit()
		c.ws.SetReadLimit(limit)
		kind, frame, err := c.ws.NextReader()
		if err != nil {
			c.end(err)
			break
		}
		if c.ctx.Err() == nil && !c.receive(kind, frame, limit) {
			// The op has grown this goroutine's stack, and the client may now be
			// quiet for hours. A new goroutine waits with a fraction of the memory.
			go c.read()
			return
		}
	}
	c.close()
}

func (c *conn) frameLimit() int64 {
	if c.hub.Load() == nil {
		return maxAuthFrameBytes
	}
	return c.server.maxFrameBytes
}

// receive reads one frame and performs it. It reports whether more is likely to follow soon.
func (c *conn) receive(kind int, frame io.Reader, limit int64) (busy bool) {
	buffer := frameBuffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Reset(); buffer.Cap() <= maxPooledFrameBytes {
			frameBuffers.Put(buffer)
		}
	}()
	// Gorilla's own limit counts the bytes before they are inflated.
	size, err := buffer.ReadFrom(io.LimitReader(frame, limit+1))
	switch {
	case err != nil:
		c.end(err)
	case size > limit:
		c.end(gorilla.ErrReadLimit)
	case kind != gorilla.TextMessage:
		c.refuse(noRef, code.BadRequest.Errorf("send JSON in text frames, with any binary body as body_base64"))
	default:
		return c.perform(buffer.Bytes())
	}
	return true
}

// refuse answers an op that failed. A client that has yet to authenticate gets no second try.
func (c *conn) refuse(r ref, err error) {
	if c.hub.Load() == nil {
		c.end(strangerError{err, r})
		return
	}
	c.fail(r, err)
}

func (c *conn) onRoom() {
	c.answerBytes.Store(0)
	if h := c.hub.Load(); h != nil {
		h.Wake()
	}
}

// waitToAnswer holds back a client that asks faster than it reads. Deliveries
// can keep the outbox full for long, and must not stop us from hearing an ack
// or a new token, so only answers count.
func (c *conn) waitToAnswer() error {
	const maxAnswerBytes = 1 << 20
	if c.answerBytes.Load() >= maxAnswerBytes {
		if err := c.socket.WaitRoom(c.ctx); err != nil {
			c.end(err)
		}
		c.answerBytes.Store(0)
	}
	return c.ctx.Err()
}

// close runs once the context has ended.
func (c *conn) close() {
	c.sayGoodbye()
	c.keepalive.stop()
	c.leaveHub()
	if _, said := errors.AsType[*gorilla.CloseError](context.Cause(c.ctx)); !said {
		c.linger()
	}
	_ = c.socket.Close()
	c.server.forget(c)
}

func (c *conn) leaveHub() {
	c.requests.Wait()
	if h := c.hub.Load(); h != nil {
		h.Close()
	}
}
