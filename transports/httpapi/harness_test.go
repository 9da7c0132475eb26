package httpapi_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/httpapi"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

const (
	adminToken = "the-admin-token-of-the-tests"
	patience   = 30 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type setup struct {
	hub     func(*hub.Config)
	api     httpapi.Config
	access  access.Config
	origins []string
	http2   bool
}

// guarded is a hub that is not in local mode.
func guarded(s *setup) { s.access.AdminToken = adminToken }

// A site is the API of a real hub on loopback, as one caller sees it. Every
// answer that it gets is checked against the OpenAPI document.
type site struct {
	t      testing.TB
	hub    *hub.Hub
	api    *httpapi.API
	router *rest.Router
	server *httptest.Server
	log    *os.File
	token  string
}

func start(t testing.TB, tweaks ...func(*setup)) site {
	t.Helper()
	config := setup{hub: func(*hub.Config) {}}
	for _, tweak := range tweaks {
		tweak(&config)
	}
	log, err := os.CreateTemp(t.TempDir(), "log")
	must(err)
	t.Cleanup(func() { log.Close() })
	s := site{t: t, log: log, token: config.access.AdminToken}
	logger := slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.hub = hubtest.Start(t, config.hub, func(c *hub.Config) { c.Logger = logger })
	config.access.Logger, config.api.Hub = logger, s.hub
	auth, err := access.NewAuthenticator(t.Context(), config.access, s.hub)
	if err != nil {
		t.Fatal(err)
	}
	s.router = rest.NewRouter(rest.Config{Hub: s.hub, Auth: auth, Logger: logger, Origins: config.origins})
	s.api = httpapi.Register(s.router, config.api)
	s.server = httptest.NewUnstartedServer(s.router)
	if s.server.EnableHTTP2 = config.http2; config.http2 {
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	s.server.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	t.Cleanup(s.server.Close)
	t.Cleanup(s.api.Close)
	return s
}

func (s site) as(token string) site {
	s.token = token
	return s
}

// withKey returns the site as the holder of a new key sees it.
func (s site) withKey(name, settings string) site {
	s.t.Helper()
	return s.as(decode[access.KeyInfo](s.do("PUT /v1/keys/"+name, settings)).Secret)
}

// open sends a line such as "GET /v1/queues", and headers such as "Name: value".
func (s site) open(ctx context.Context, line string, body io.Reader, headers ...string) (*http.Response, error) {
	method, target, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(ctx, method, s.server.URL+target, body)
	if err != nil {
		return nil, err
	}
	if s.token != "" {
		r.Header.Set("Authorization", "Bearer "+s.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	return s.server.Client().Do(r)
}

type answer struct {
	t      testing.TB
	line   string
	status int
	header http.Header
	body   string
}

// do may be called from any goroutine.
func (s site) do(line, body string, headers ...string) answer {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	a := answer{t: s.t, line: line}
	response, err := s.open(ctx, line, strings.NewReader(body), headers...)
	if err != nil {
		s.t.Errorf("%.200s: %v", line, err)
		return a
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Errorf("%.200s: %v", line, err)
	}
	a.status, a.header, a.body = response.StatusCode, response.Header, string(read)
	checkAgainstDocument(s, response.Request, body, a)
	return a
}

func (s site) get(target string) answer {
	s.t.Helper()
	return s.do("GET "+target, "")
}

func (s site) ok(line, body string, headers ...string) answer {
	s.t.Helper()
	return s.do(line, body, headers...).succeeds()
}

func (a answer) succeeds() answer {
	a.t.Helper()
	if a.status/100 != 2 {
		a.t.Fatalf("%.200s: %d %s", a.line, a.status, a.body)
	}
	return a
}

func (a answer) is(status int, body string) {
	a.t.Helper()
	if a.status != status || strings.TrimSpace(a.body) != body {
		a.t.Errorf("%.200s\n got %d %s\nwant %d %s", a.line, a.status, a.body, status, body)
	}
}

func (a answer) fails(status int, c code.Code, says string) envelope.Problem {
	a.t.Helper()
	var p envelope.Problem
	if json.Unmarshal([]byte(a.body), &p) != nil || a.status != status || p.Status != status || p.Code != c || !strings.Contains(p.Detail, says) {
		a.t.Errorf("%.200s\n got %d %.400s\nwant %d %s: ...%s...", a.line, a.status, a.body, status, c, says)
	}
	return p
}

func decode[T any](a answer) (v T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.succeeds().body), &v); err != nil {
		a.t.Fatalf("%s: %v in %s", a.line, err, a.body)
	}
	return v
}

func (s site) publish(target, body string, headers ...string) envelope.Published {
	s.t.Helper()
	return decode[envelope.Published](s.do("POST /v1/topics/"+target, body, headers...))
}

func (s site) page(target string) envelope.Page {
	s.t.Helper()
	return decode[envelope.Page](s.get(target))
}

func (s site) queue(name string) envelope.Queue {
	s.t.Helper()
	return decode[envelope.Queue](s.get("/v1/queues/" + name))
}

// receive leases what is there, and fails unless that has the given bodies.
func (s site) receive(queue string, want ...string) []envelope.Envelope {
	s.t.Helper()
	wait := "20s"
	if len(want) == 0 {
		wait = "0s"
	}
	got := decode[envelope.Page](s.do("POST /v1/queues/"+queue+"/receive?max=100&wait="+wait, "")).Messages
	wantBodies(s.t, got, want...)
	return got
}

func wantBodies(t testing.TB, got []envelope.Envelope, want ...string) {
	t.Helper()
	var bodies []string
	for _, e := range got {
		bodies = append(bodies, string(e.Bytes()))
	}
	if toJSON(bodies) != toJSON(want) {
		t.Fatalf("got the bodies %q, want %q", bodies, want)
	}
}

func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// An events is a client's end of a stream of server-sent events.
type events struct {
	t     testing.TB
	lines *bufio.Reader
	start event
	close func()
}

type event struct{ name, id, data, comment string }

func (s site) follow(target string, headers ...string) *events {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	response, err := s.open(ctx, "GET /v1/topics"+target, nil, headers...)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		s.t.Fatalf("following %s: %+v, %v", target, response, err)
	}
	e := &events{t: s.t, lines: bufio.NewReader(response.Body), close: cancel}
	if e.start = e.block(); e.start.name != "position" || e.start.data != toJSON(envelope.Position{Cursor: strings.TrimSuffix(e.start.id, ".retained")}) {
		s.t.Fatalf("the stream opens with %+v", e.start)
	}
	return e
}

// block reads up to the next empty line.
func (e *events) block() (ev event) {
	e.t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			e.t.Fatalf("the stream ended: %v", err)
		}
		if line == "\n" {
			return ev
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		if field := map[string]*string{"event": &ev.name, "id": &ev.id, "data": &ev.data}[name]; field != nil {
			*field = strings.TrimPrefix(value, " ")
		} else if name == "" {
			ev.comment = line
		}
	}
}

// next passes over keep-alives and positions.
func (e *events) next() event {
	e.t.Helper()
	for {
		if ev := e.block(); ev.name != "position" && ev.comment != ":\n" {
			return ev
		}
	}
}

func (e *events) message(body string) (m envelope.Envelope, id string) {
	e.t.Helper()
	ev := e.next()
	if err := json.Unmarshal([]byte(ev.data), &m); err != nil || ev.name != "" || string(m.Bytes()) != body {
		e.t.Fatalf("got %.200v, want the body %.50q", ev, body)
	}
	return m, ev.id
}

func (e *events) ends(c code.Code) {
	e.t.Helper()
	rest, err := io.ReadAll(e.lines)
	last := regexp.MustCompile(`^(:\n\n|event: position\n.*\n.*\n\n)*: ended, ` + string(c) + `: .*\n$`)
	if err != nil || !last.Match(rest) {
		e.t.Errorf("got %.200q (%v), want a clean end with %s", rest, err, c)
	}
}

func (s site) logged() string {
	text, err := os.ReadFile(s.log.Name())
	must(err)
	return string(text)
}
