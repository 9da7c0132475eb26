package mqtt_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A broker is a server on its own hub, whose clients speak one version.
type broker struct {
	testing.TB
	version Version
	address string
	server  *mqtt.Server
	admin   *hub.Conn
	log     logBuffer
}

type setup struct {
	mqtt.Settings
	access access.Config
	hub    func(*hub.Config)
	listen func(net.Listener) net.Listener
}

func start(t testing.TB, v Version, tweaks ...func(*setup)) *broker {
	t.Helper()
	s := setup{Settings: mqtt.DefaultSettings(), hub: func(*hub.Config) {}, listen: func(ln net.Listener) net.Listener { return ln }}
	s.access.Everyone = access.Grants{DenyPublish: []string{"denied/#"}, DenySubscribe: []string{"denied/#"}}
	for _, tweak := range tweaks {
		tweak(&s)
	}
	b := &broker{TB: t, version: v}
	h := hubtest.Start(t, s.hub)
	auth, err := access.NewAuthenticator(t.Context(), s.access, h)
	b.must(err)
	b.admin, err = h.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "http"})
	b.must(err)
	b.server, err = mqtt.New(mqtt.Config{Hub: h, Auth: auth, Logger: slog.New(slog.NewTextHandler(&b.log, nil)), Version: "test", Settings: s.Settings})
	b.must(err)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	b.address = ln.Addr().String()

	served := make(chan error)
	go func() { served <- b.server.Serve(s.listen(ln)) }()
	t.Cleanup(func() {
		b.server.Close()
		b.admin.Close()
		b.must(<-served)
		if t.Failed() {
			t.Log(b.log.String())
		}
	})
	return b
}

func (b *broker) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *broker) equal(got, want any) {
	b.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		b.Fatalf("got %s, want %s", g, w)
	}
}

func (b *broker) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (b *broker) dial() *Client { return Dial(b, b.address, b.version) }

func (b *broker) connect(o Options) *Client {
	b.Helper()
	o.Version = b.version
	return b.dial().Handshake(o)
}

// client returns a client with a session of its own that ends with the connection.
func (b *broker) client(p ...any) *Client { return b.connect(Options{Properties: p}) }

func (b *broker) device(p ...any) *Client {
	b.Helper()
	return b.connect(Options{ID: "device", Persistent: true, Properties: p})
}

// refusal returns the reason for which o is refused.
func (b *broker) refusal(o Options) byte {
	b.Helper()
	c := b.dial()
	o.Version = b.version
	c.Send(o.Packet())
	reason := c.Connack()
	c.WantClosed()
	return reason
}

// publish sends each body to topic from another client, which it then disconnects.
func (b *broker) publish(topic string, qos byte, bodies ...string) {
	b.Helper()
	c := b.client()
	for _, body := range bodies {
		c.Publish(Message{Topic: topic, QoS: qos, Body: body})
	}
	c.Disconnect()
}

// pick returns what the broker's version should give.
func pick[T any](b *broker, before5, in5 T) T {
	if b.version == 5 {
		return in5
	}
	return before5
}

func (b *broker) queue(name string, settings hub.QueueSettings) {
	b.Helper()
	_, err := b.admin.PutQueue(b.Context(), name, settings, nil)
	b.must(err)
}

func (b *broker) peek(queue string) []hub.Delivery {
	b.Helper()
	page, err := b.admin.Peek(b.Context(), queue, hub.Cursor{}, 100)
	b.must(err)
	return page.Messages
}

func (b *broker) wantLogged(parts ...string) {
	b.Helper()
	for _, part := range parts {
		b.eventually("the log says "+part, func() bool { return strings.Contains(b.log.String(), part) })
	}
}

// A story is a promise and its test. Conformance tests are named by the
// statement's number in MQTT 5.0, or after "3.1.1" by its number there.
type story struct {
	name     string
	versions []Version
	tell     func(*broker)
}

var (
	both = []Version{4, 5}
	v3   = []Version{3}
	v4   = []Version{4}
	v5   = []Version{5}
)

func tell(t *testing.T, stories []story, tweaks ...func(*setup)) {
	t.Parallel()
	for _, s := range stories {
		for _, v := range s.versions {
			t.Run(fmt.Sprintf("%s/level %d", s.name, v), func(t *testing.T) {
				t.Parallel()
				s.tell(start(t, v, tweaks...))
			})
		}
	}
}

func numbers(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprint(i)
	}
	return all
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.String()
}

func (b *broker) sessions() []hub.SessionInfo {
	b.Helper()
	sessions, err := b.admin.Sessions(hub.SessionQuery{Limit: 100})
	b.must(err)
	return sessions
}
