package websocket_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	gorilla "github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/rest"
	"github.com/hubbub-mq/hubbub/transports/websocket"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience  = 30 * time.Second
	jwtSecret = "a secret that is long enough to sign test tokens"
)

// A fixture is a hub in memory behind a real listener.
type fixture struct {
	t      testing.TB
	hub    *hub.Hub
	admin  *hub.Conn
	server *websocket.Server
	url    string
}

type setup struct {
	secured bool // take tokens from sign, instead of being in local mode
	config  websocket.Config
	hub     func(*hub.Config)
}

func start(t testing.TB, s setup) *fixture {
	t.Helper()
	h := hubtest.Start(t, func(c *hub.Config) {
		if s.hub != nil {
			s.hub(c)
		}
	})
	var accessConfig access.Config
	if s.secured {
		accessConfig.JWT.Secret = jwtSecret
	}
	auth, err := access.NewAuthenticator(t.Context(), accessConfig, h)
	must(t, err)
	router := rest.NewRouter(rest.Config{Hub: h, Auth: auth, Logger: slog.New(slog.DiscardHandler)})
	s.config.Hub, s.config.Auth = h, auth
	server := websocket.Register(router, s.config)
	listener := httptest.NewServer(router)
	admin, err := h.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "http", Internal: true})
	must(t, err)
	t.Cleanup(func() {
		server.Close()
		listener.Close()
		admin.Close()
	})
	return &fixture{t, h, admin, server, "ws" + strings.TrimPrefix(listener.URL, "http") + "/v1/ws"}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sign returns a token for ann that may publish and subscribe to the filters.
func sign(t testing.TB, life time.Duration, filters ...string) string {
	claims := jwt.MapClaims{"sub": "ann", "exp": time.Now().Add(life).Unix(), "publish": filters, "subscribe": filters}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
	must(t, err)
	return token
}

func (f *fixture) publish(m message.Message) {
	f.t.Helper()
	_, err := hub.Await(context.Background(), func(done func(hub.Published, error)) { f.admin.Publish(&m, done) })
	must(f.t, err)
}

func (f *fixture) putQueue(name string) {
	f.t.Helper()
	_, err := f.admin.PutQueue(context.Background(), name, hub.QueueSettings{}, nil)
	must(f.t, err)
}

// clients lists the hub's WebSocket connections.
func (f *fixture) clients() (found []hub.ClientInfo) {
	all, err := f.admin.Clients(hub.ClientQuery{})
	must(f.t, err)
	for _, info := range all {
		if info.Protocol == "websocket" {
			found = append(found, info)
		}
	}
	return found
}

// A client speaks the protocol in JSON text, as the manual does.
type client struct {
	t testing.TB
	*gorilla.Conn
}

// dial connects as a browser would, offering compression.
func (f *fixture) dial(query string) *client {
	f.t.Helper()
	ws, _, err := (&gorilla.Dialer{EnableCompression: true}).Dial(f.url+query, nil)
	must(f.t, err)
	socket := ws.NetConn()
	f.t.Cleanup(func() { _ = socket.Close() })
	return &client{f.t, ws}
}

func (c *client) send(format string, args ...any) {
	c.t.Helper()
	must(c.t, c.WriteMessage(gorilla.TextMessage, fmt.Appendf(nil, format, args...)))
}

type frame map[string]any

func (c *client) next() (f frame) {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(patience)))
	must(c.t, c.ReadJSON(&f))
	return f
}

// want reads a frame, which must have at least the given fields.
func (c *client) want(format string, args ...any) frame {
	c.t.Helper()
	var want frame
	must(c.t, json.Unmarshal(fmt.Appendf(nil, format, args...), &want))
	got := c.next()
	for got["op"] == "position" && want["op"] != "position" { // may come at any time
		got = c.next()
	}
	for name, value := range want {
		if !reflect.DeepEqual(got[name], value) {
			c.t.Fatalf("got %.200v, want %.200v", got, want)
		}
	}
	return got
}

// do sends an op that must succeed.
func (c *client) do(format string, args ...any) frame {
	c.t.Helper()
	c.send(format, args...)
	return c.want(`{"op":"ok"}`)
}

func (c *client) wantClose(closeCode int) {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(patience)))
	_, text, err := c.ReadMessage()
	if closed, ok := errors.AsType[*gorilla.CloseError](err); !ok || closed.Code != closeCode {
		c.t.Fatalf("got %.200q (%v), want close code %d", text, err, closeCode)
	}
}
