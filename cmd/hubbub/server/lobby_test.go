package server

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOnlyAnAuthenticatedHijackGetsTheBareSocket(t *testing.T) {
	l := newLobby(10, slog.New(slog.DiscardHandler))
	web := httptest.NewUnstartedServer(unmeterHijacks(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/known" {
			l.admit(r.RemoteAddr)
		}
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%T", conn) // the client notices a failure
	})))
	web.Listener = l.guard(web.Listener, true)
	web.Start()
	defer web.Close()

	for path, want := range map[string]string{"/known": "*net.TCPConn", "/unknown": "*server.stranger"} {
		answer, err := web.Client().Get(web.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(answer.Body)
		if _ = answer.Body.Close(); string(got) != want {
			t.Errorf("%s: got %s (%v), want %s", path, got, err, want)
		}
	}
}
