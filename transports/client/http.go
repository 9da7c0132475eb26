package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

const (
	connectTimeout = 10 * time.Second
	// answerTimeout outlasts the 20 s that a cluster may take to replace its leader.
	answerTimeout = 30 * time.Second

	maxAnswerBytes  = 256 << 20
	maxProblemBytes = 1 << 20
)

var errSilent = errors.New("the hub has stopped answering")

func newHTTPClient(tlsConfig *tls.Config) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     tlsConfig.Clone(),
			TLSHandshakeTimeout: connectTimeout,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     30 * time.Second,
		},
		// Following a redirect would turn a POST into a GET that seems to succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Do calls any route of the HTTP API. The path, such as "/v1/keys", is already
// escaped and may end in a query.
//
// In is sent as JSON, or as it is if it is an [io.Reader]. The answer is decoded
// into out, or copied to it if it is an [io.Writer]. Either may be nil.
//
// While the hub is away Do keeps trying, but only a GET is repeated once the
// hub may have got it. A call with a reader is made once.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	if !strings.HasPrefix(path, "/") {
		return code.BadRequest.Errorf("the path %q must start with a slash, as in /v1/queues", path)
	}
	_, streamed := out.(io.Writer)
	return c.call(ctx, call{method: method, path: path, in: in, out: out, repeatable: method == http.MethodGet && !streamed})
}

// A call is one use of the HTTP API, however many tries it takes.
type call struct {
	method, path string
	in, out      any
	repeatable   bool          // doing it twice is harmless
	wait         time.Duration // how long the hub was asked to hold its answer
}

// post makes a repeatable call.
func (c *Client) post(ctx context.Context, path string, in, out any) error {
	return c.call(ctx, call{method: http.MethodPost, path: path, in: in, out: out, repeatable: true})
}

// ask is [Client.Do] for an answer of a known type.
func ask[T any](ctx context.Context, c *Client, method, path string, in any) (T, error) {
	var out T
	err := c.Do(ctx, method, path, in, &out)
	return out, err
}

func (c *Client) call(ctx context.Context, call call) error {
	ctx, cancel := c.whileOpen(ctx)
	defer cancel()

	var body []byte
	switch in := call.in.(type) {
	case nil:
	case io.Reader:
		return c.exchange(ctx, call, in, "application/octet-stream")
	default:
		var err error
		if body, err = envelope.Append(nil, in); err != nil {
			return err
		}
	}
	return c.retry(ctx, call.repeatable, func() error {
		return c.exchange(ctx, call, bytes.NewReader(body), "application/json")
	})
}

// exchange makes one try at a call.
func (c *Client) exchange(ctx context.Context, call call, body io.Reader, contentType string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if call.repeatable {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, call.wait+answerTimeout, errSilent)
		defer cancel()
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, call.method, c.config.URL+call.path, body)
	if err != nil {
		return err
	}
	if request.Header, err = c.header(ctx); err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)

	response, err := c.http.Do(request)
	if err != nil {
		return c.linkError(err, connected.Load())
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return c.refusal(response)
	}
	c.reached.Store(true)
	return c.readAnswer(response.Body, call.out)
}

func (c *Client) readAnswer(body io.Reader, out any) error {
	if w, streamed := out.(io.Writer); streamed {
		if _, err := io.Copy(w, body); err != nil {
			return fmt.Errorf("copying the hub's answer: %w", err)
		}
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return c.linkError(err, true)
	case len(data) > maxAnswerBytes:
		return code.TooLarge.Errorf("the answer is over %d MiB; ask for less", maxAnswerBytes>>20)
	case out == nil || len(data) == 0:
		return nil
	}
	if err := envelope.Unmarshal(data, out); err != nil {
		return fmt.Errorf("%s does not answer as a hub does; check the URL: %w", c.config.URL, err)
	}
	return nil
}

// refusal returns the error that an HTTP answer stands for, whether the hub or a proxy gave it.
func (c *Client) refusal(response *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes)) // without it, the status still tells
	if problem := new(envelope.Problem); envelope.Unmarshal(data, problem) == nil && problem.Code != "" {
		return problem
	}
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return code.OutcomeUnknown.Errorf("the proxy at %s says %s", c.config.URL, response.Status)
	case http.StatusTooManyRequests:
		return code.LimitReached.Errorf("the proxy at %s says %s", c.config.URL, response.Status)
	default:
		return fmt.Errorf("%s says %q, and not in a hub's words; check the URL, and http or https", c.config.URL, response.Status)
	}
}
