package client_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

func TestNewRefusesAConfigThatCouldNotWork(t *testing.T) {
	source := func(context.Context) (string, error) { return "", nil }
	for text, config := range map[string]client.Config{
		"such as http://":   {URL: "localhost:8080"},
		"its HTTP address":  {URL: "mqtt://localhost"},
		"as the token":      {URL: "http://ann:secret@localhost"},
		"not both":          {Token: "t", TokenSource: source},
		"line break":        {Token: "t\n"},
		"the limit is 5m0s": {RetryFor: time.Hour},
	} {
		_, err := client.New(config)
		wantError(t, err, nil, text)
	}
}

// mock serves handle, and counts the requests.
func mock(t *testing.T, config client.Config, handle func(try int64, w http.ResponseWriter, r *http.Request)) (*client.Client, *atomic.Int64) {
	tries := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(tries.Add(1), w, r) }))
	t.Cleanup(server.Close)
	config.URL = server.URL
	return connect(t, config), tries
}

func TestDoRepeatsOnlyWhatIsSafeToRepeat(t *testing.T) {
	problem := func(c code.Code) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			http.Error(w, fmt.Sprintf(`{"code":%q,"detail":"no"}`, string(c)), http.StatusServiceUnavailable)
		}
	}
	hangUp := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	for name, test := range map[string]struct {
		method   string
		first    func(http.ResponseWriter)
		repeated bool
		want     code.Code
	}{
		"a read that got no answer":   {method: http.MethodGet, first: hangUp, repeated: true},
		"a change that got no answer": {method: http.MethodPost, first: hangUp, want: code.OutcomeUnknown},
		"a change that was not made":  {method: http.MethodPost, first: problem(code.Unavailable), repeated: true},
		"a change that was forbidden": {method: http.MethodPost, first: problem(code.Forbidden), want: code.Forbidden},
		"a change behind a failing proxy": {
			method: http.MethodPost, want: code.OutcomeUnknown,
			first: func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		},
		"a change that was redirected": {
			method: http.MethodPost, want: code.Internal,
			first: func(w http.ResponseWriter) {
				w.Header().Set("Location", "/login")
				w.WriteHeader(http.StatusFound)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, tries := mock(t, client.Config{}, func(try int64, w http.ResponseWriter, _ *http.Request) {
				if try == 1 {
					test.first(w)
				}
			})
			err := c.Do(testContext(t), test.method, "/v1/x", nil, nil)
			if test.repeated != (err == nil) || test.repeated != (tries.Load() == 2) || err != nil && code.Of(err) != test.want {
				t.Fatalf("got %v after %d tries", err, tries.Load())
			}
		})
	}
}

func TestDoStreamsBothWays(t *testing.T) {
	c, _ := mock(t, client.Config{}, func(_ int64, w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	var out bytes.Buffer
	check(t, c.Do(testContext(t), http.MethodPost, "/v1/x", strings.NewReader("\x00raw"), &out))
	if out.String() != "\x00raw" {
		t.Fatalf("got %q", &out)
	}
}

func TestTokenSourceIsAskedForEveryTry(t *testing.T) {
	var issued atomic.Int64
	source := func(context.Context) (string, error) {
		if n := issued.Add(1); n > 1 {
			return fmt.Sprint("token", n), nil
		}
		return "", io.ErrUnexpectedEOF
	}
	c, _ := mock(t, client.Config{TokenSource: source}, func(_ int64, w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
	})
	for _, want := range []string{"Bearer token2", "Bearer token3"} {
		var got string
		if err := c.Do(testContext(t), http.MethodGet, "/v1/x", nil, &got); err != nil || got != want {
			t.Fatalf("sent %q, %v; want %q", got, err, want)
		}
	}
}

func TestFailFastGivesUpOnAHubThatHasNeverAnswered(t *testing.T) {
	c, tries := mock(t, client.Config{FailFast: true}, func(int64, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	ctx := testContext(t)
	_, listing := c.Queues(ctx)
	_, publishing := c.Publish(ctx, client.Message{Topic: "a"})
	_, subscribing := c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"a"}})
	working := c.Work(ctx, "q", client.WorkOptions{}, nil)
	for _, err := range []error{listing, publishing, subscribing, working} {
		wantError(t, err, nil, "http://127.0.0.1")
	}
	if tries.Load() != 4 {
		t.Fatalf("four calls made %d tries", tries.Load())
	}
}

func TestTLSReachesAHubUnderAProxysPath(t *testing.T) {
	target, err := url.Parse(hubURL)
	check(t, err)
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/hub", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	ctx, m := testContext(t), client.Message{Topic: "over/tls"}

	wary := connect(t, client.Config{URL: proxy.URL + "/hub/"})
	_, err = wary.Queues(ctx)
	wantError(t, err, nil, "unknown authority")
	_, err = wary.Publish(ctx, m)
	wantError(t, err, nil, "unknown authority")

	roots := x509.NewCertPool()
	roots.AddCert(proxy.Certificate())
	c := connect(t, client.Config{URL: proxy.URL + "/hub/", TLS: &tls.Config{RootCAs: roots}})
	defer c.Close()
	_, err = c.Queues(ctx)
	check(t, err)
	_, err = c.Publish(ctx, m)
	check(t, err)
}
