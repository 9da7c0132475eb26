package bridge_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/store"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/bridge/uplink"
	"github.com/hubbub-mq/hubbub/transports/egress"
	"github.com/hubbub-mq/hubbub/transports/mqtt"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func TestMain(m *testing.M) {
	// A call that the MQTT 3.1.1 library is stuck in ends only by its timeout.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hubbub-mq/hubbub/transports/bridge/mqttlink.start.func1"))
}

const (
	patience   = time.Minute
	adminToken = "the-admin-token-of-every-test-hub"
)

// A site is a hub in memory that runs bridges and takes them.
type site struct {
	*testing.T
	hub    *hub.Hub
	store  store.Store
	admin  *hub.Conn
	auth   *access.Authenticator
	router *rest.Router
	web    *httptest.Server
	stop   func() // its bridges
	proxy  *url.URL
}

func newSite(t *testing.T, tweaks ...func(*hub.Config)) *site {
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s := &site{T: t}
	s.hub = hubtest.Start(t, append(tweaks, func(c *hub.Config) { c.Logger, s.store = logger, c.Store })...)
	s.admin = must(s.hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "test"}))
	s.auth = must(access.NewAuthenticator(t.Context(), access.Config{AdminToken: adminToken, FailedLogins: 1000, Logger: logger}, s.hub))
	s.router = rest.NewRouter(rest.Config{Hub: s.hub, Auth: s.auth, Logger: logger})
	service := bridge.New(bridge.Config{
		Hub: s.hub, Logger: logger, Destinations: egress.Destinations{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}},
		Proxy: func(*http.Request) (*url.URL, error) { return s.proxy, nil },
	})
	service.Register(s.router)
	s.web = httptest.NewServer(s.router)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { check(service.Run(ctx)) })
	s.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(func() {
		s.stop()
		service.Close()
		s.web.Close()
	})
	return s
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// uplink returns a line to the site's HTTP port, and its URL.
func (s *site) uplink() (*uplink.Uplink, string) {
	u := s.uplinkTo(s.web.Listener.Addr().String())
	return u, "http://" + u.Addr
}

func (s *site) uplinkTo(address string) *uplink.Uplink {
	u := must(uplink.Start(address, 0))
	s.Cleanup(func() { _ = u.Close() })
	return u
}

// serveMQTT makes the site a broker, with TLS unless that is nil, and returns its address.
func (s *site) serveMQTT(secure *tls.Config) string {
	server := must(mqtt.New(mqtt.Config{Hub: s.hub, Auth: s.auth, Logger: slog.New(slog.DiscardHandler), Settings: mqtt.DefaultSettings()}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	s.Cleanup(func() {
		server.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func (s *site) call(method, path, body string) (status int, answer string) {
	request, recorder := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+adminToken)
	s.router.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

// put makes the bridge "up" of an address and further JSON fields, of which token may replace the admin's.
func (s *site) put(address, fields string, args ...any) {
	s.Helper()
	var settings bridge.Settings
	settings.URL, settings.Token = address, adminToken
	check(json.Unmarshal([]byte("{"+fmt.Sprintf(fields, args...)+"}"), &settings))
	if status, answer := s.call("PUT", "/v1/bridges/up", string(must(json.Marshal(settings)))); status > http.StatusCreated {
		s.Fatal(answer)
	}
}

// connect is a put that waits for the link.
func (s *site) connect(address, fields string, args ...any) {
	s.Helper()
	s.put(address, fields, args...)
	s.awaitState(link.Connected)
}

func (s *site) bridges() []bridge.Description {
	var list bridge.List
	_, answer := s.call("GET", "/v1/bridges", "")
	check(json.Unmarshal([]byte(answer), &list))
	return list.Bridges
}

// await waits until one of the site's bridges is as wanted.
func (s *site) await(what string, holds func(bridge.Description) bool) bridge.Description {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		all := s.bridges()
		if i := slices.IndexFunc(all, holds); i >= 0 {
			return all[i]
		} else if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s: %+v", what, all)
		}
	}
}

func (s *site) awaitState(state link.State) bridge.Description {
	s.Helper()
	return s.await("it is "+string(state), func(b bridge.Description) bool { return b.Name == "up" && b.State == state })
}

func (s *site) awaitError(part string) bridge.Description {
	s.Helper()
	return s.await("its error has "+part, func(b bridge.Description) bool { return strings.Contains(b.LastError, part) })
}

func (s *site) awaitDrained() bridge.Description {
	s.Helper()
	return s.await("it has no backlog", func(b bridge.Description) bool { return b.Backlog == 0 })
}

// key returns the secret of a new key.
func (s *site) key(name, grants string) string {
	var settings access.KeySettings
	check(json.Unmarshal([]byte(grants), &settings))
	info, _, err := s.auth.PutKey(s.Context(), s.admin, name, settings)
	check(err)
	return info.Secret
}

func (s *site) queue(name string, filters ...string) {
	must(s.admin.PutQueue(s.Context(), name, hub.QueueSettings{Topics: filters}, nil))
}

func (s *site) publish(messages ...message.Message) []hub.Published {
	return must(hub.Await(s.Context(), func(done func(hub.Committed, error)) { s.admin.Commit(&hub.Commit{Publish: messages}, done) })).Published
}

func (s *site) send(topic string, bodies ...string) {
	for _, body := range bodies {
		s.publish(message.Message{Topic: topic, Body: []byte(body)})
	}
}

// take waits for n messages of a queue, and acknowledges them.
func (s *site) take(queue string, n int) (all []hub.Delivery) {
	s.Helper()
	for len(all) < n {
		got := must(s.admin.Receive(s.Context(), queue, hub.ReceiveOptions{Max: min(n-len(all), message.MaxBatchItems), Wait: patience}))
		if len(got) == 0 {
			s.Fatalf("%s got %d of %d messages: %+v", queue, len(all), n, s.bridges())
		}
		ack := hub.Settlement{Verb: hub.Ack}
		for _, d := range got {
			all, ack.Receipts = append(all, d), append(ack.Receipts, d.Receipt)
		}
		must(hub.Await(s.Context(), func(done func([]hub.Failed, error)) { s.admin.Settle(ack, done) }))
	}
	return all
}

// want fails unless these are the next messages of a queue, each as its topic, a space and its body.
func (s *site) want(queue string, messages ...string) []hub.Delivery {
	s.Helper()
	all := s.take(queue, len(messages))
	for i, d := range all {
		if got := d.Topic + " " + string(d.Body); got != messages[i] {
			s.Fatalf("message %d of %s is %.80q, want %.80q", i, queue, got, messages[i])
		}
	}
	return all
}

// wantWhy fails unless a parked message has the topic, and part in its description.
func (s *site) wantWhy(queue, topic, part string) {
	s.Helper()
	if d := s.take(queue, 1)[0]; d.Topic != topic || !strings.Contains(d.Description, part) {
		s.Fatalf("%s has a message on %s because %q, want one on %s because of %q", queue, d.Topic, d.Description, topic, part)
	}
}
