package hublink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Path is where a hub takes the bridges of others.
const Path = "/v1/bridge"

// Run runs one link to another hub, and returns why it ended.
func Run(ctx context.Context, b *link.Bridge) error {
	return link.Live(ctx, func(l *link.Life) error {
		ws, err := dial(l, b)
		if err != nil {
			return err
		}
		e := &exchange{hub: b.Hub, name: b.Name, dialled: true, journal: b.Journal, socket: newSocket(l, b.Hub, ws), export: b.Export, admit: b.Import}
		hello := greeting{Bridge: b.Name, ClientID: b.ClientID, In: b.RemoteIn(), MaxBytesPerSecond: b.MaxBytesPerSecond}
		if err := e.socket.greet(l, b.Hub, hello); err != nil {
			return err
		}
		if e.peer, err = e.socket.readGreeting(); err != nil {
			return err
		}
		if e.own, err = link.Connect(b.Hub, l.End); err != nil {
			return err
		}
		defer e.own.Close()
		e.publisher = e.own

		if err := e.open(l, semaphore.NewWeighted(maxInboxBytes)); err != nil {
			return err
		}
		if err := e.resume(l, fmt.Sprintf("%.*s", maxReasonBytes, e.peer.Notice)); err != nil {
			return err
		}
		return e.run(l, b.MaxBytesPerSecond)
	})
}

func dial(ctx context.Context, b *link.Bridge) (*websocket.Conn, error) {
	request := &http.Request{URL: b.Remote().JoinPath(Path), Header: http.Header{}}
	if b.Username != "" {
		request.SetBasicAuth(b.Username, b.Token)
	} else if b.Token != "" {
		request.Header.Set("Authorization", "Bearer "+b.Token)
	}
	config, err := b.TLS()
	if err != nil {
		return nil, err
	}
	proxy, err := b.Proxy(request)
	if err != nil {
		return nil, errors.New("HTTPS_PROXY or HTTP_PROXY is not a URL") // it may hold a password
	}
	connect := b.Destinations.DialContext
	if proxy != nil {
		connect = func(ctx context.Context, _, address string) (net.Conn, error) {
			return b.Destinations.DialProxy(ctx, address, request.URL.Hostname())
		}
	}
	keep := func() bool { return false }
	dialer := websocket.Dialer{
		TLSClientConfig: config, HandshakeTimeout: link.HandshakeTimeout, ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		Proxy: func(*http.Request) (*url.URL, error) { return proxy, nil },
		NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := connect(dialing, network, address)
			if err == nil { // the handshake heeds only deadlines
				keep = context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
	ws, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(request.URL.String(), "http"), request.Header)
	keep()
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil, refusal(response)
	}
	if err != nil && proxy != nil {
		return nil, fmt.Errorf("through the proxy %s: %w", proxy.Host, err)
	}
	return ws, err
}

func refusal(response *http.Response) error {
	var problem envelope.Problem
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Code == "" || response.StatusCode == http.StatusNotFound {
		return fmt.Errorf("the url answers %d and not as a hub does; see that it is a hub's HTTP port, and that any proxy passes WebSockets", response.StatusCode)
	}
	return fmt.Errorf("the other hub answers %d %s: %s", response.StatusCode, string(problem.Code), problem.Detail)
}
