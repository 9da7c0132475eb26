package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/hubbub-mq/hubbub/transports/egress"
)

// newTransport returns connections for one endpoint alone, so that none waits for another's.
func (s *Service) newTransport(template *http.Request, concurrency int) (http.RoundTripper, error) {
	if s.config.Transport != nil {
		return s.config.Transport, nil
	}
	proxy, err := s.config.Proxy(template)
	switch {
	case err != nil:
		return nil, errors.New("HTTPS_PROXY or HTTP_PROXY is not a URL") // it may hold a password
	case proxy != nil:
		return newProxied(proxy, template.URL, s.config.Destinations, concurrency), nil
	}
	return newPool(template.URL, s.config.Destinations)
}

// A proxied is an [http.RoundTripper] that reaches one URL through a proxy, and fails as a [pool] does.
type proxied struct{ *http.Transport }

func newProxied(proxy, to *url.URL, destinations egress.Destinations, concurrency int) proxied {
	return proxied{&http.Transport{
		Proxy: http.ProxyURL(proxy),
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return destinations.DialProxy(ctx, address, to.Hostname())
		},
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("the proxy answers HTTP %d", response.StatusCode)
			}
			return nil
		},
		TLSHandshakeTimeout:    defaultTimeout, // a dial outlives the request that began it
		MaxIdleConnsPerHost:    concurrency,
		IdleConnTimeout:        maxIdleTime,
		MaxResponseHeaderBytes: maxResponseBytes,
		DisableCompression:     true,
	}}
}

func (p proxied) RoundTrip(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if _, given := r.Header["Idempotency-Key"]; !given {
		r.Header["Idempotency-Key"] = nil // is not sent, but lets a POST be repeated when a kept connection breaks
	}
	response, err := p.Transport.RoundTrip(r)
	switch _, network := errors.AsType[*net.OpError](err); {
	case err == nil:
		return response, nil
	case !connected.Load():
		return nil, &net.OpError{Op: "dial", Net: "through the proxy", Err: err}
	case network:
		return nil, err
	}
	return nil, errors.New("no valid HTTP/1.1 answer came through the proxy") // the error may quote it, and so secrets
}
