package webhook

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const testSecret = "whsec_dGhpcyBpcyBvbmx5IGEgdGVzdCBzZWNyZXQh"

// A world is a hub, its webhooks, and the receiver that they all lead to.
type world struct {
	*testing.T
	config  Config
	store   *memory.Store
	service *Service
	conn    *hub.Conn
	stop    func()

	mu      sync.Mutex
	respond responder
	got     []*received
	busy    int
	maxBusy int
}

type received struct {
	*http.Request
	body   string
	at     time.Time
	status int
}

// A responder returns a status, or one of the values below.
type responder func(w http.ResponseWriter, r *received) int

const (
	written = 0 // it has answered by itself
	refuse  = -1
	hang    = -2
)

func always(status int) responder {
	return func(http.ResponseWriter, *received) int { return status }
}

// inFakeTime runs a story in a world that has no sockets.
func inFakeTime(t *testing.T, story func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		w.config.Transport = w
		w.start()
		story(w)
	})
}

// start opens the hub, or opens it again.
func (w *world) start() {
	if w.store == nil {
		w.store, w.respond = memory.New(), always(http.StatusNoContent)
		w.Cleanup(func() { w.stop() })
	}
	config := hub.DefaultConfig()
	config.Store, config.Logger = w.store, slog.New(slog.DiscardHandler)
	h, err := hub.Open(context.Background(), config)
	w.must(err)
	w.config.Hub, w.config.Logger = h, cmp.Or(w.config.Logger, config.Logger)
	w.service = New(w.config)
	w.conn, err = h.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "http"})
	w.must(err)

	ctx, cancel := context.WithCancel(context.Background())
	ran := make(chan error)
	go func() { ran <- w.service.Run(ctx) }()
	w.stop = func() {
		cancel()
		w.must(errors.Join(<-ran, h.Close()))
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// put binds a queue to the topics under its name. fields go in the webhook object, after a URL and a secret.
func (w *world) put(name, fields string, settings hub.QueueSettings) {
	w.Helper()
	w.putJSON(name, strings.TrimSuffix(`{"url":"https://receiver.test/`+name+`","secret":"`+testSecret+`",`+fields, ",")+"}", settings)
}

func (w *world) putJSON(name, webhook string, settings hub.QueueSettings) {
	w.Helper()
	previous, _ := w.conn.Queue(w.Context(), name)
	settings.Topics = []string{name + "/#"}
	_, err := w.service.Prepare([]byte(webhook), previous.Settings.Webhook, &settings)
	w.must(err)
	_, err = w.conn.PutQueue(w.Context(), name, settings, nil)
	w.must(err)
}

func (w *world) commit(messages ...message.Message) {
	w.Helper()
	_, err := hub.Await(w.Context(), func(done func(hub.Committed, error)) { w.conn.Commit(&hub.Commit{Publish: messages}, done) })
	w.must(err)
}

func (w *world) publish(topic string, bodies ...string) {
	w.Helper()
	var messages []message.Message
	for _, body := range bodies {
		messages = append(messages, message.Message{Topic: topic, Body: []byte(body)})
	}
	w.commit(messages...)
}

func numbered(prefix string, n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, prefix+strconv.Itoa(i))
	}
	return bodies
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) answer(r responder) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.respond = r
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	switch w.receive(recorder, r) {
	case refuse:
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	case hang:
		return nil, r.Context().Err()
	}
	return recorder.Result(), nil
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) { w.receive(rw, r) }

func (w *world) receive(rw http.ResponseWriter, r *http.Request) int {
	body, _ := io.ReadAll(r.Body)
	got := &received{Request: r, body: string(body), at: time.Now()}
	w.mu.Lock()
	respond := w.respond
	w.got, w.busy = append(w.got, got), w.busy+1
	w.maxBusy = max(w.maxBusy, w.busy)
	w.mu.Unlock()

	status := respond(rw, got)
	if status == hang {
		<-r.Context().Done()
	} else if status > 0 {
		rw.WriteHeader(status)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	got.status, w.busy = status, w.busy-1
	return status
}

func (w *world) requests() []*received {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.got)
}

// accepted returns the bodies that were answered with a 2xx, in the order that they came.
func (w *world) accepted() (bodies []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.got {
		if r.status/100 == 2 {
			bodies = append(bodies, r.body)
		}
	}
	return bodies
}

func (w *world) wantRequests(n int) []*received {
	w.Helper()
	got := w.requests()
	if len(got) != n {
		w.Fatalf("the receiver had %d requests, want %d", len(got), n)
	}
	return got
}

// wantAccepted ignores order, but not repeats.
func (w *world) wantAccepted(bodies ...string) {
	w.Helper()
	if got := w.accepted(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(bodies))) {
		w.Fatalf("accepted %d: %.40q; want %d: %.40q", len(got), got, len(bodies), bodies)
	}
}

type counts struct{ backlog, dead, invalid int }

func (w *world) wantQueue(name string, want counts) hub.QueueInfo {
	w.Helper()
	q, err := w.conn.Queue(w.Context(), name)
	w.must(err)
	if got := (counts{q.Ready + q.Leased + q.Delayed, q.Dead, q.Invalid}); got != want {
		w.Fatalf("%s has %+v, want %+v", name, got, want)
	}
	return q
}

func (w *world) peek(name string) []hub.Delivery {
	w.Helper()
	page, err := w.conn.Peek(w.Context(), name, hub.Cursor{}, 100)
	w.must(err)
	return page.Messages
}

func (w *world) wantEvents(queue string, want ...string) {
	w.Helper()
	page, err := w.conn.History(w.Context(), hub.HistoryQuery{Filters: []string{"$events/webhooks/" + queue}, Limit: 100})
	w.must(err)
	var got []string
	for _, d := range page.Messages {
		got = append(got, string(d.Body))
	}
	if !slices.EqualFunc(got, want, func(body, event string) bool { return strings.Contains(body, `"event":"`+event+`"`) }) {
		w.Fatalf("events are %s, want %s", got, want)
	}
}
