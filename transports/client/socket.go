package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/outbox"
)

const (
	// silenceTimeout outlasts two of the pings that the hub sends on a quiet link.
	silenceTimeout = time.Minute

	maxFrameBytes         = 8 << 20 // what every hub takes
	maxIncomingFrameBytes = 64 << 20
)

// A frame is anything that the hub says over WebSocket.
type frame struct {
	envelope.Envelope
	Op        string    `json:"op"`
	Ref       uint64    `json:"ref"`
	Sub       uint64    `json:"sub"`
	Code      code.Code `json:"code"`
	Detail    string    `json:"detail"`
	Duplicate bool      `json:"duplicate"`
}

// err returns the error that f reports, if any.
func (f *frame) err() error {
	if f.Op != "error" {
		return nil
	}
	return f.Code.Errorf("%s", f.Detail)
}

// A socket is one WebSocket connection. One goroutine may read while another writes.
type socket struct {
	client *Client
	ws     *websocket.Conn
	untie  func() bool // from the context that it was dialled with
}

// dial opens a socket that lasts until it is closed or ctx ends.
func (c *Client) dial(ctx context.Context) (*socket, error) {
	header, err := c.header(ctx)
	if err != nil {
		return nil, err
	}
	s := &socket{client: c, untie: func() bool { return false }}
	dialer := websocket.Dialer{
		Proxy:            http.ProxyFromEnvironment,
		TLSClientConfig:  c.config.TLS,
		HandshakeTimeout: connectTimeout,
		ReadBufferSize:   32 << 10,
		NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialing, network, address)
			if err != nil {
				return nil, err
			}
			s.untie = context.AfterFunc(ctx, func() { _ = conn.Close() })
			return outbox.New(conn, nil), nil
		},
	}
	ws, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(c.config.URL, "http")+"/v1/ws", header) //nolint:bodyclose // gorilla keeps no body open
	if err != nil {
		s.untie()
		if errors.Is(err, websocket.ErrBadHandshake) {
			return nil, c.refusal(response)
		}
		return nil, c.linkError(err, false)
	}
	c.reached.Store(true)

	s.ws = ws
	ws.SetReadLimit(maxIncomingFrameBytes)
	pong := ws.PingHandler()
	ws.SetPingHandler(func(data string) error { return errors.Join(s.expectMore(), pong(data)) })
	return s, nil
}

func (s *socket) expectMore() error { return s.ws.SetReadDeadline(time.Now().Add(silenceTimeout)) }

// write never blocks. If it fails, so does the next read.
func (s *socket) write(op []byte) { _ = s.ws.WriteMessage(websocket.TextMessage, op) }

// read returns the next frame. However the connection ends, the error says to
// try again: if the cause lasts, such as a revoked key, the next dial reports it.
func (s *socket) read() (*frame, error) {
	_ = s.expectMore() // fails only on a closed connection, as the read then will
	_, data, err := s.ws.ReadMessage()
	if err != nil {
		return nil, code.Unavailable.Errorf("lost the connection to %s: %w", s.client.config.URL, err)
	}
	f := new(frame)
	if err := envelope.Unmarshal(data, f); err != nil {
		return nil, err
	}
	lastWords := f.Op == "error" && f.Ref == 0 && f.Sub == 0
	if lastWords || f.Code == code.Unauthorized {
		return nil, code.Unavailable.Errorf("the hub ended the connection: %s", f.Detail)
	}
	return f, nil
}

func (s *socket) close() {
	s.untie()
	_ = s.ws.Close() // nothing that matters is unsent: what has no answer is sent again
}
