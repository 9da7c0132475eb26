package webhook

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/transports/egress"
)

// poolTo returns a pool, and a function that posts through it and returns the status and body, or the error.
func poolTo(t *testing.T, url string) (*pool, func(body []byte) string) {
	request := func(body []byte) *http.Request {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
		return r
	}
	p, err := newPool(request(nil).URL, egress.Destinations{LocalMode: func() bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.CloseIdleConnections)
	return p, func(body []byte) string {
		response, err := p.RoundTrip(request(body))
		if err != nil {
			return err.Error()
		}
		answer, _ := io.ReadAll(response.Body)
		return strconv.Itoa(response.StatusCode) + " " + string(answer)
	}
}

// scripted serves one connection for each script, and one request for each of its answers.
func scripted(t *testing.T, scripts ...[]string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		server.Wait()
	})
	server.Go(func() {
		defer listener.Close()
		for _, answers := range scripts {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for _, answer := range answers {
				if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					_, _ = io.WriteString(conn, answer)
				}
			}
			conn.Close()
		}
	})
	return "http://" + listener.Addr().String()
}

func TestThePoolReadsAnyAnswerAndThenTheNext(t *testing.T) {
	const (
		first  = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na"
		second = "HTTP/1.1 201 Created\r\nContent-Length: 1\r\n\r\nb"
	)
	for name, c := range map[string]struct {
		connections [][]string
		want        string
	}{
		"kept open":        {[][]string{{first, second}}, "200 a"},
		"chunked":          {[][]string{{"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", second}}, "200 a"},
		"after a hint":     {[][]string{{"HTTP/1.1 103 Early Hints\r\n\r\n" + first, second}}, "200 a"},
		"ended by closing": {[][]string{{"HTTP/1.0 200 OK\r\n\r\na"}, {second}}, "200 a"},
		"broken off":       {[][]string{{"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\na"}, {second}}, "200 a"},
		"closed when idle": {[][]string{{first}, {second}}, "200 a"},
		"timed out idle":   {[][]string{{first, "HTTP/1.1 408 Timeout\r\n\r\n"}, {second}}, "200 a"},
		"answered twice":   {[][]string{{first + first}, {second}}, "200 a"},
		"unanswered":       {[][]string{{""}, {second}}, "the endpoint closed the connection without answering"},
		"not HTTP":         {[][]string{{"your secret\r\n"}, {second}}, "the answer is not valid HTTP/1.1"},
		"endless headers":  {[][]string{{"HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", maxResponseBytes/4)}, {second}}, "the answer's headers are over 128 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, post := poolTo(t, scripted(t, c.connections...))
			if a, b := post(nil), post(nil); a != c.want || b != "201 b" {
				t.Errorf("got %q and then %q; want %q and then 201 b", a, b, c.want)
			}
		})
	}
}

func TestThePoolHearsARefusalThatInterruptsALargeBody(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	}))
	defer receiver.Close()
	if _, post := poolTo(t, receiver.URL); post(make([]byte, 16<<20)) != "413 " {
		t.Error("the 413 was lost")
	}
}

func TestThePoolChecksCertificates(t *testing.T) {
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, r.RequestURI+" "+strconv.FormatInt(n, 10))
	}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	defer receiver.Close()
	p, post := poolTo(t, receiver.URL+"/a b?c=d#e")
	if got := post(nil); !strings.Contains(got, "certificate") {
		t.Errorf("with an unknown authority: %s", got)
	}
	if _, err := p.dial(t.Context()); !(&answer{err: err}).unreachable() {
		t.Errorf("%v would be held against the message", err)
	}
	p.tls.RootCAs = receiver.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	if got := post(make([]byte, 100_000)); got != "200 /a%20b?c=d 100000" {
		t.Errorf("with a trusted one: %s", got)
	}
}

func TestThePoolTakesNoParting400ForAnAnswer(t *testing.T) {
	for name, start := range map[string]func(*httptest.Server){"http": (*httptest.Server).Start, "https": (*httptest.Server).StartTLS} {
		t.Run(name, func(t *testing.T) {
			conns := make(chan net.Conn, 2)
			receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			receiver.Config.ConnState = func(conn net.Conn, state http.ConnState) {
				if state == http.StateNew {
					conns <- conn
				}
			}
			start(receiver)
			defer receiver.Close()
			p, post := poolTo(t, receiver.URL)
			if p.tls != nil {
				p.tls.RootCAs = receiver.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
			}
			for range 3 {
				if got := post(nil); got != "200 " || len(conns) != 1 {
					t.Fatalf("got %q with %d connections", got, len(conns))
				}
				time.Sleep(2 * watchAfter) // being watched does not spoil a connection
			}

			_, _ = io.WriteString(<-conns, "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
			for p.idle[0].socket.SetWriteDeadline(time.Time{}) == nil { // until the pool has closed it
				time.Sleep(watchAfter)
			}
			if got := post(nil); got != "200 " {
				t.Errorf("got %q, which was said before the request", got)
			}
		})
	}
}
