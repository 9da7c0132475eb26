package httpapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/cloudevent"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/envelope/hubjson"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// messageParams are the envelope's fields that every raw body may have in its query.
var messageParams = []string{
	"id", "content_type", "header", "headers", "correlation_id", "correlation_id_base64", "key", "ttl", "delay", "volatile",
}

func (a *API) publish(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	topic, err := topicOf(r)
	if err != nil {
		return err
	}
	return a.publishTo(w, r, c, topic)
}

func (a *API) send(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	return a.publishTo(w, r, c, hub.QueuePrefix+r.PathValue("name"))
}

func (a *API) publishTo(w http.ResponseWriter, r *http.Request, c *hub.Conn, topic string) error {
	m, err := messageOf(r, rest.Query(r), topic)
	if err != nil {
		return err
	}
	if mode := cloudevent.ModeOf(r.Header); mode != cloudevent.None {
		return publishEvents(w, r, c, mode, m)
	}
	return a.readBodyInto(r, m, func() error { return publishOne(w, r, c, m) })
}

// readBodyInto calls use while m has r's body and content type.
func (a *API) readBodyInto(r *http.Request, m *message.Message, use func() error) error {
	m.ContentType = cmp.Or(m.ContentType, r.Header.Get("Content-Type"))
	return rest.ReadBody(r, a.config.Hub.Limits().BodyBytes, func(body []byte) error {
		m.Body = body
		return use()
	})
}

func publishOne(w http.ResponseWriter, r *http.Request, c *hub.Conn, m *message.Message) error {
	published, err := hub.Await(r.Context(), func(done func(hub.Published, error)) { c.Publish(m, done) })
	if err == nil {
		rest.WriteFields(w, func(dst []byte) []byte { return hubjson.AppendPublished(dst, published) })
	}
	return err
}

func (a *API) request(w http.ResponseWriter, r *http.Request, c *hub.Conn) error {
	topic, err := topicOf(r)
	if err != nil {
		return err
	}
	q := rest.Query(r)
	timeout := waitOf(q, "timeout", envelope.DefaultRequestTimeout)
	if timeout == 0 {
		q.Refuse("timeout", code.BadRequest.Errorf("it must be more than zero"))
	}
	m, err := messageOf(r, q, topic)
	if err != nil {
		return err
	}
	return a.readBodyInto(r, m, func() error {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		reply, err := waiting(ctx, a, func(ctx context.Context) (*hub.Delivery, error) { return c.Request(ctx, m) })
		if err == nil {
			writeReply(w, reply)
		}
		return err
	})
}

func writeReply(w http.ResponseWriter, reply *hub.Delivery) {
	contentType := reply.ContentType
	if contentType == "" || !httpguts.ValidHeaderFieldValue(contentType) {
		contentType = "application/octet-stream"
	}
	// The bytes are a stranger's, and must not run as a page of the hub's origin.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	rest.Write(w, http.StatusOK, contentType, reply.Body)
}

func waitOf(q *rest.Params, name string, absent time.Duration) time.Duration {
	wait := q.Duration(name, absent)
	if wait > hub.MaxWait {
		q.Refuse(name, code.BadRequest.Errorf("it may be at most %s", envelope.FormatDuration(hub.MaxWait)))
	}
	return wait
}

// messageOf returns the message that r describes, without its body.
func messageOf(r *http.Request, q *rest.Params, topic string) (*message.Message, error) {
	e := envelope.Envelope{
		Topic: topic, ID: q.String("id"), ContentType: q.String("content_type"), Headers: headersOf(r, q),
		ReplyTo: q.String("reply_to"), CorrelationID: q.String("correlation_id"), Key: q.String("key"),
		TTL: envelope.Duration(q.Duration("ttl", 0)), Delay: envelope.Duration(q.Duration("delay", 0)),
		Retain: q.Bool("retain"), Volatile: q.Bool("volatile"),
	}
	var err error
	// A space can only be a "+" that was not encoded.
	e.CorrelationIDBase64, err = base64.StdEncoding.DecodeString(strings.ReplaceAll(q.String("correlation_id_base64"), " ", "+"))
	if err != nil {
		q.Refuse("correlation_id_base64", code.BadRequest.Errorf("it must be standard base64 with padding"))
	}
	m, err := e.Message()
	return &m, cmp.Or(q.Err(), err)
}

// headersOf returns the message's headers: those of the query, and the trace
// context that instrumented clients add to the request by themselves.
func headersOf(r *http.Request, q *rest.Params) (headers envelope.Headers) {
	if q.Has("headers") {
		q.Refuse("headers", envelope.Parse([]byte(q.String("headers")), &headers))
	}
	for _, header := range q.Values["header"] {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			q.Refuse("header", code.BadRequest.Errorf("write it as name:value"))
		}
		headers = append(headers, message.Header{Name: name, Value: value})
	}
	given := headers
	for _, name := range []string{"traceparent", "tracestate"} {
		if slices.ContainsFunc(given, func(h message.Header) bool { return h.Name == "traceparent" || h.Name == name }) {
			continue
		}
		if value := strings.Join(r.Header.Values(name), ","); value != "" && utf8.ValidString(value) {
			headers = append(headers, message.Header{Name: name, Value: value})
		}
	}
	return headers
}
