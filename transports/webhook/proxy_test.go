package webhook

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/egress"
)

func serveProxy(t *testing.T, handler http.Handler) *url.URL {
	proxy := httptest.NewServer(handler)
	t.Cleanup(proxy.Close)
	return &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: url.UserPassword("me", "secret")}
}

func TestAProxyCarriesOnlyWhatTheRulesAllow(t *testing.T) {
	w, receiver := onLoopback(t)
	receiver = strings.Replace(receiver, "127.0.0.1", "localhost", 1) + "/hook"
	w.stop()
	w.config.Proxy = http.ProxyURL(serveProxy(t, w)) // which answers in the receiver's place
	w.start()
	w.putJSON("q", `{"url":"`+receiver+`"}`, hub.QueueSettings{})
	w.publish("q", "")
	if got := w.firstAttempt("q"); got.Outcome != Delivered {
		t.Fatalf("the attempt was %+v", got)
	}
	r := w.wantRequests(1)[0]
	if r.RequestURI != receiver || r.Header.Get("Proxy-Authorization") == "" || r.Header["Idempotency-Key"] != nil || r.ContentLength != 0 {
		t.Errorf("the proxy was asked for %s, of length %d, with %v", r.RequestURI, r.ContentLength, r.Header)
	}

	w.stop()
	w.config.Destinations.LocalMode = nil
	w.start()
	w.publish("q", "m")
	if got := w.firstAttempt("q"); !strings.Contains(got.Error, "--allow-destinations") {
		t.Errorf("outside local mode the attempt was %+v", got)
	}
	w.wantRequests(1)
}

func TestATunnelThatIsRefusedIsNoMessagesFault(t *testing.T) {
	receiver := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer receiver.Close()
	var willing atomic.Bool
	proxy := serveProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !willing.Load() {
			w.WriteHeader(http.StatusBadRequest) // which from the endpoint would make the message invalid
			return
		}
		far, _ := net.Dial("tcp", receiver.Listener.Addr().String())
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer far.Close()
			_, _ = io.Copy(far, near)
		}()
		_, _ = io.Copy(near, far)
	}))

	service := New(Config{Proxy: http.ProxyURL(proxy), Destinations: egress.Destinations{LocalMode: func() bool { return true }}})
	template, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, receiver.URL, nil)
	transport, _ := service.newTransport(template, 1)
	transport.(proxied).TLSClientConfig = receiver.Client().Transport.(*http.Transport).TLSClientConfig
	to := &target{Options: Options{Timeout: 1 << 40}, template: template, transport: transport}
	defer to.close()

	if a := to.exchange(t.Context(), http.MethodPost, http.Header{}, []byte("m")); !a.unreachable() || !strings.Contains(a.summary(), "the proxy answers HTTP 400") {
		t.Errorf("refused: %+v", a)
	}
	willing.Store(true)
	if a := to.exchange(t.Context(), http.MethodPost, http.Header{}, []byte("m")); a.outcome() != Delivered || a.excerpt != "m" {
		t.Errorf("granted: %+v", a)
	}
}
