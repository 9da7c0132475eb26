package webhook

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hubbub-mq/hubbub/transports/egress"
)

const (
	// maxResponseBytes is how much of a response is read, headers included.
	maxResponseBytes = 128 << 10
	maxIdleTime      = 50 * time.Second // under the minute that load balancers commonly allow
	// watchAfter is how long a connection is idle before a goroutine listens to it. A busy one needs none.
	watchAfter = 20 * time.Millisecond
)

// A pool is an [http.RoundTripper] that speaks HTTP/1.1 straight to one URL.
// It has at most as many connections as it has had callers at once.
//
// It writes and reads on its caller's goroutine. [http.Transport] hands each
// request to two others, which takes more CPU than storing and signing it does.
type pool struct {
	destinations egress.Destinations
	address      string
	tls          *tls.Config // nil for http
	head         string      // what follows the method

	mu   sync.Mutex
	idle []*connection
}

type connection struct {
	socket    net.Conn // under any TLS, so that closing it never blocks
	allowance io.LimitedReader
	reader    *bufio.Reader
	writer    *bufio.Writer
	watcher   *time.Timer // runs watch, if it stays idle
	usable    chan bool   // what watch found
}

func newPool(to *url.URL, destinations egress.Destinations) (*pool, error) {
	host, err := httpguts.PunycodeHostPort(to.Host)
	if err != nil {
		return nil, err
	}
	p := &pool{destinations: destinations, head: " " + to.RequestURI() + " HTTP/1.1\r\nHost: " + host + "\r\n"}
	name, port := (&url.URL{Host: host}).Hostname(), "80"
	if to.Scheme == "https" {
		p.tls, port = &tls.Config{ServerName: name, ClientSessionCache: tls.NewLRUClientSessionCache(1)}, "443"
	}
	p.address = net.JoinHostPort(name, cmp.Or(to.Port(), port))
	return p, nil
}

// RoundTrip needs a request with GetBody. It returns with the response's body read.
func (p *pool) RoundTrip(r *http.Request) (*http.Response, error) {
	if c := p.take(); c != nil {
		// The endpoint may have closed it meanwhile, silently or with a 408. That is no failed attempt.
		response, err := p.exchange(c, r)
		if err == nil && response.StatusCode != http.StatusRequestTimeout || r.Context().Err() != nil {
			return response, err
		}
	}
	c, err := p.dial(r.Context())
	if err != nil {
		return nil, err
	}
	return p.exchange(c, r)
}

func (p *pool) dial(ctx context.Context) (*connection, error) {
	socket, err := p.destinations.DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	stream := socket
	if p.tls != nil {
		secured := tls.Client(socket, p.tls)
		if err := secured.HandshakeContext(ctx); err != nil {
			socket.Close()
			return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: socket.RemoteAddr(), Err: err}
		}
		stream = secured
	}
	c := &connection{socket: socket, allowance: io.LimitedReader{R: stream}, writer: bufio.NewWriter(stream), usable: make(chan bool, 1)}
	c.reader, c.watcher = bufio.NewReader(&c.allowance), time.AfterFunc(maxIdleTime, c.watch)
	c.watcher.Stop()
	return c, nil
}

// exchange makes one request on c, and then keeps c or closes it.
func (p *pool) exchange(c *connection, r *http.Request) (*http.Response, error) {
	stop := context.AfterFunc(r.Context(), c.close)
	// An endpoint may refuse a large body and hang up. Its answer counts all the same.
	writeErr := c.write(p.head, r)
	response, whole, err := c.read(r)
	if stop() && writeErr == nil && whole && !response.Close {
		p.keep(c)
	} else {
		c.close()
	}
	if err != nil {
		return nil, cmp.Or(writeErr, err)
	}
	return response, nil
}

// write leaves errors to Flush, which reports the first.
func (c *connection) write(head string, r *http.Request) error {
	body, err := r.GetBody()
	if err != nil {
		c.close()
		return err
	}
	text := append(append(c.writer.AvailableBuffer(), r.Method...), head...)
	for name, values := range r.Header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				c.close()
				return fmt.Errorf("the header %s cannot be sent", name)
			}
			text = append(append(append(append(text, name...), ": "...), value...), "\r\n"...)
		}
	}
	text = append(strconv.AppendInt(append(text, "Content-Length: "...), r.ContentLength, 10), "\r\n\r\n"...)
	_, _ = c.writer.Write(text)
	_, _ = io.Copy(c.writer, body)
	return c.writer.Flush()
}

// read reports whether the response came whole and alone, so that another can follow it.
func (c *connection) read(r *http.Request) (response *http.Response, whole bool, err error) {
	c.allowance.N = maxResponseBytes
	for response == nil || response.StatusCode/100 == 1 {
		if response, err = http.ReadResponse(c.reader, r); err != nil {
			return nil, false, c.explain(err)
		}
	}
	if response.Body != http.NoBody {
		// The status has been given, so a body that breaks off changes nothing.
		var body []byte
		body, err = io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	return response, err == nil && c.reader.Buffered() == 0, nil
}

// explain words a failure to read without quoting the endpoint, which may be echoing secrets.
func (c *connection) explain(err error) error {
	switch _, network := errors.AsType[net.Error](err); {
	case network:
		return err
	case c.allowance.N == 0:
		return fmt.Errorf("the answer's headers are over %d KiB", maxResponseBytes>>10)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the endpoint closed the connection without answering")
	}
	return errors.New("the answer is not valid HTTP/1.1")
}

func (c *connection) close() { c.socket.Close() }

// watch closes an idle connection that expires, or on which the endpoint hangs up or
// speaks. Some send a 400 before they hang up, which must not pass for the next answer.
func (c *connection) watch() {
	expiry := time.AfterFunc(maxIdleTime, c.close)
	_, err := c.reader.Peek(1)
	usable := expiry.Stop() && errors.Is(err, os.ErrDeadlineExceeded)
	if !usable {
		c.close()
	}
	c.usable <- usable
}

// wake ends any watch, and reports whether c can carry another request.
func (c *connection) wake() bool {
	if c.watcher.Stop() {
		return true
	}
	_ = c.socket.SetReadDeadline(time.Unix(1, 0)) // fails only if it is closed, which also ends watch
	return <-c.usable && c.socket.SetReadDeadline(time.Time{}) == nil
}

func (p *pool) keep(c *connection) {
	c.watcher.Reset(watchAfter)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// take returns the connection that was used last, so that spare ones expire, or nil.
func (p *pool) take() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		c := p.idle[last]
		p.idle[last], p.idle = nil, p.idle[:last]
		if c.wake() {
			return c
		}
	}
	return nil
}

// CloseIdleConnections is what [http.Client] looks for.
func (p *pool) CloseIdleConnections() {
	for c := p.take(); c != nil; c = p.take() {
		c.close()
	}
}
