package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/outbox"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// A stream is one subscription as server-sent events. What the client has not
// read waits in a bounded outbox, and past that in the history.
type stream struct {
	ctx  context.Context
	end  context.CancelCauseFunc
	conn *hub.Conn
	sub  *hub.Subscription
	out  *outbox.Conn // set before the subscription starts

	from   hub.Cursor // where the client asked to resume, if it did
	cutOff bool       // it lost its last stream among the retained values

	opened bool       // the first position has been sent
	told   hub.Cursor // the last one that a client could resume from
}

func (a *API) subscribe(w http.ResponseWriter, r *http.Request, id *access.Identity) error {
	options, cutOff, err := subscribeOptions(r)
	if err != nil {
		return err
	}
	s := &stream{from: options.After, cutOff: cutOff}
	s.ctx, s.end = context.WithCancelCause(a.stopping)
	s.conn, err = a.config.Hub.Connect(hub.ConnOptions{Identity: id, Protocol: "sse", RemoteAddr: r.RemoteAddr, OnClose: s.end})
	if err != nil {
		s.end(err)
		return err
	}
	if s.sub, err = s.conn.Subscribe(options, s); err != nil {
		s.close()
		return err
	}
	w.Header().Set("Content-Type", rest.EventStreamType)
	w.Header().Set("Cache-Control", "no-store, no-transform") // a proxy that compresses also buffers
	w.Header().Set("X-Accel-Buffering", "no")                 // as nginx does unless told
	switch {
	case r.Method == http.MethodHead:
		s.close()
	case r.ProtoMajor == 1:
		return a.takeOver(w, s)
	default:
		a.relay(w, r, s)
	}
	return nil
}

func subscribeOptions(r *http.Request) (options hub.SubscribeOptions, cutOff bool, err error) {
	filters, err := topicsOf(r)
	q := rest.Query(r)
	options = hub.SubscribeOptions{
		Filters: filters, LatestOnly: q.Bool("latest_only"),
		Presence: q.Bool("presence"), PresenceName: q.String("name"), PresenceInfo: []byte(q.String("info")),
	}
	if !options.Presence && (q.Has("name") || q.Has("info")) {
		q.Refuse("presence", code.BadRequest.Errorf("name and info need presence=true"))
	}
	var bad error
	options.After, cutOff, bad = parseEventID(q.String("after"))
	q.Refuse("after", bad)
	if err = cmp.Or(err, q.Err()); err != nil {
		return options, false, err
	}
	// An EventSource comes back to the same URL, so the header is the newer.
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		if options.After, cutOff, err = parseEventID(last); err != nil {
			return options, false, fmt.Errorf("the header Last-Event-ID: %w", err)
		}
	}
	return options, cutOff, nil
}

// takeOver serves s on the bare connection, so that an idle stream holds
// neither the HTTP server's buffers nor its two goroutines.
func (a *API) takeOver(w http.ResponseWriter, s *stream) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopping.Err() != nil {
		s.close()
		return errStopping
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		s.close()
		return err
	}
	w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat)) // as the server would have
	s.out = outbox.New(conn, s.conn.Wake)
	_, _ = io.WriteString(s.out, "HTTP/1.1 200 OK\r\nConnection: close\r\n") // a failure ends run
	_ = w.Header().Write(s.out)
	_, _ = io.WriteString(s.out, "\r\n")
	a.streams.Go(func() { s.run(a.config.KeepAlive) })
	return nil
}

// relay serves s over HTTP/2, where the connection is shared with other requests.
func (a *API) relay(w http.ResponseWriter, r *http.Request, s *stream) {
	near, far := net.Pipe()
	s.out = outbox.New(near, s.conn.Wake)
	defer context.AfterFunc(r.Context(), func() { _ = far.Close() })()
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		defer far.Close()
		response := http.NewResponseController(w)
		part := make([]byte, 8<<10)
		for {
			n, err := far.Read(part)
			if err != nil || rest.WritePart(w, part[:n]) != nil || response.Flush() != nil {
				return
			}
		}
	}()
	s.run(a.config.KeepAlive)
	<-relayed
}

// run sends events until the client leaves or the stream is ended.
func (s *stream) run(keepAlive time.Duration) {
	defer s.out.Close()
	defer s.close()
	s.out.Append(func(dst []byte) []byte { return append(dst, rest.EventRetry...) })
	switch {
	case s.cutOff:
		s.open()
		s.Gap()
	case !s.from.IsZero():
		// The subscription may start beyond a gap, which a client that is cut off here has yet to hear of.
		s.Position(s.from)
	}
	s.sub.Start()
	defer context.AfterFunc(s.ctx, s.sayWhyItEnds)()

	// The client has nothing to say. Reading is how we learn that it has gone.
	for ignored := make([]byte, 1); ; {
		_ = s.out.SetReadDeadline(time.Now().Add(keepAlive))
		if _, err := s.out.Read(ignored); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		s.out.Append(func(dst []byte) []byte { return append(dst, ":\n\n"...) })
	}
}

// sayWhyItEnds leaves a comment for someone watching with curl. An EventSource
// comes back, and learns the reason from the status.
func (s *stream) sayWhyItEnds() {
	cause := context.Cause(s.ctx)
	s.out.Append(func(dst []byte) []byte { return rest.AppendEventsEnd(dst, cause) })
	s.out.Shutdown()
}

func (s *stream) close() {
	s.conn.Close()
	s.end(nil)
}
