package mqtt

import (
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const closeFrameTimeout = time.Second

var upgrader = websocket.Upgrader{
	Subprotocols: []string{"mqtt", "mqttv3.1"}, // [MQTT-6.0.0-4]
	// A Read returns no more than this holds, and a short one tells the packet reader that the
	// burst is over. Reading on instead could hold back a packet until the next fragment came.
	ReadBufferSize:  4 << 10,
	WriteBufferPool: new(sync.Pool),
	// A page on any origin may connect with a credential, which is never a
	// cookie. In local mode the router has refused foreign origins already.
	CheckOrigin: func(*http.Request) bool { return true },
}

// ServeHTTP serves MQTT over WebSocket. It returns once the connection is
// upgraded, so that an idle client does not keep the HTTP server's buffers.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	offered := func(name string) bool { return slices.Contains(upgrader.Subprotocols, name) }
	if !slices.ContainsFunc(websocket.Subprotocols(r), offered) {
		http.Error(w, `this is MQTT over WebSocket: connect with the subprotocol "mqtt", or use /v1/ws for JSON`, http.StatusBadRequest)
		return
	}
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	s.start(&webSocket{Conn: ws.NetConn(), ws: ws, certificate: rest.Credentials(r).Certificate})
}

// A webSocket is a stream of bytes in binary messages. Packets need not line up
// with those [MQTT-6.0.0-2], so an outbox on top puts many into one.
type webSocket struct {
	net.Conn
	ws            *websocket.Conn
	certificate   *x509.Certificate // nil too if a browser showed it for a page on another origin
	message       io.Reader
	writeDeadline atomic.Pointer[time.Time]
	closing       sync.Once
}

func (s *webSocket) Read(p []byte) (int, error) {
	for {
		if s.message == nil {
			kind, message, err := s.ws.NextReader()
			if err != nil {
				return 0, streamError(err)
			}
			if kind != websocket.BinaryMessage {
				return 0, wire.MalformedPacket.Errorf("MQTT travels in binary WebSocket messages, not text") // [MQTT-6.0.0-1]
			}
			s.message = message
		}
		n, err := s.message.Read(p)
		if errors.Is(err, io.EOF) {
			s.message, err = nil, nil
		}
		if n > 0 || err != nil {
			return n, streamError(err)
		}
	}
}

func (s *webSocket) Write(p []byte) (int, error) {
	if deadline := s.writeDeadline.Load(); deadline != nil {
		_ = s.ws.SetWriteDeadline(*deadline) // it only takes a note
	}
	if err := s.ws.WriteMessage(websocket.BinaryMessage, p); err != nil {
		return 0, streamError(err)
	}
	return len(p), nil
}

// SetWriteDeadline reaches both the write under way, and the next, for which
// the library sets a deadline of its own.
func (s *webSocket) SetWriteDeadline(t time.Time) error {
	s.writeDeadline.Store(&t)
	return s.Conn.SetWriteDeadline(t)
}

func (s *webSocket) Close() error {
	s.closing.Do(func() {
		goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
		_ = s.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(closeFrameTimeout)) // a courtesy
	})
	return s.Conn.Close()
}

// streamError turns the library's errors into those of a plain connection.
func streamError(err error) error {
	if err == nil {
		return nil
	}
	if _, closed := errors.AsType[*websocket.CloseError](err); closed || errors.Is(err, websocket.ErrCloseSent) {
		return io.EOF
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return os.ErrDeadlineExceeded
	}
	return err
}
