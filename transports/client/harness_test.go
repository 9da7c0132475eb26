package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/client"
)

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), hubbubtest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func connect(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	c, err := client.New(config)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v; want %v, saying %q", err, kind, text)
	}
}

// A scene is one test's corner of the shared hub: a queue, and the topics under its name.
type scene struct {
	*testing.T
	ctx    context.Context
	name   string
	direct *client.Client
	link   *link
	c      *client.Client // reaches the hub through link
}

var scenes atomic.Int64

func newScene(t *testing.T, settings client.QueueSettings) *scene {
	t.Helper()
	s := &scene{T: t, ctx: testContext(t), name: fmt.Sprint("scene", scenes.Add(1)), link: newLink(t)}
	s.direct, s.c = connect(t, client.Config{URL: hubURL}), connect(t, client.Config{URL: s.link.url()})
	settings.Topics = []string{s.name + "/#"}
	_, err := s.direct.PutQueue(s.ctx, s.name, settings)
	check(t, err)
	return s
}

func (s *scene) message(body string) client.Message {
	return client.Message{Topic: s.name + "/in", Body: []byte(body)}
}

func (s *scene) publish(bodies ...string) {
	s.Helper()
	for _, body := range bodies {
		_, err := s.direct.Publish(s.ctx, s.message(body))
		check(s.T, err)
	}
}

func (s *scene) queue() client.Queue {
	s.Helper()
	q, err := s.direct.Queue(s.ctx, s.name)
	check(s.T, err)
	return q
}

// wantHeld checks the bodies in the scene's queue, or in one of its side queues.
func (s *scene) wantHeld(side string, want ...string) []client.Delivery {
	s.Helper()
	page, err := s.direct.Peek(s.ctx, s.name+side, "", 1000)
	check(s.T, err)
	var got []string
	for _, d := range page.Messages {
		got = append(got, string(d.Body))
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the queue%s holds %q; want %q", side, got, want)
	}
	return page.Messages
}

// A link is a TCP relay to the hub that can fail as networks do.
type link struct {
	listener net.Listener
	muted    atomic.Bool // what the hub says is lost
	down     atomic.Bool // new connections are hung up on
	relays   sync.WaitGroup

	mu    sync.Mutex
	conns []net.Conn
}

func newLink(t *testing.T) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	l := &link{listener: listener}
	var accepting sync.WaitGroup
	accepting.Go(l.accept)
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		l.cut()
		l.relays.Wait()
	})
	return l
}

func (l *link) url() string { return "http://" + l.listener.Addr().String() }

func (l *link) accept() {
	for {
		near, err := l.listener.Accept()
		if err != nil {
			return
		}
		if l.down.Load() {
			near.Close()
			continue
		}
		far, err := net.Dial("tcp", strings.TrimPrefix(hubURL, "http://"))
		if err != nil {
			near.Close()
			continue
		}
		_ = near.(*net.TCPConn).SetWriteBuffer(64 << 10) // so that little is under way when the link is cut
		l.mu.Lock()
		l.conns = append(l.conns, near, far)
		l.mu.Unlock()
		l.relays.Go(func() { relay(far, near, new(atomic.Bool)) })
		l.relays.Go(func() { relay(near, far, &l.muted) })
	}
}

func relay(to, from net.Conn, muted *atomic.Bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !muted.Load() {
			_, _ = to.Write(buffer[:n]) // the other direction notices
		}
	}
}

// cut breaks the open connections. New ones are not muted.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
	l.muted.Store(false)
}
