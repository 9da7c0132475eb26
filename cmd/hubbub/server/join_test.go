package server

import (
	"bytes"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestJoinedAnswersOfEverySizeArriveWhole(t *testing.T) {
	web := httptest.NewUnstartedServer(joinWrites(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, joins := w.(*joining); !joins {
			t.Error("the answer is not joined")
		}
		body, _ := io.ReadAll(r.Body)
		for _, part := range [][]byte{body[:10], body[10 : len(body)-10], body[len(body)-10:]} {
			_, _ = w.Write(part)
		}
	})))
	web.Listener, web.Config.ConnContext = newLobby(10, slog.New(slog.DiscardHandler)).guard(web.Listener, true), withConn
	web.Start()
	defer web.Close()
	for _, size := range []int{20, minJoinedBytes + 20, 30_000, maxJoinedBytes, 5 << 20, 20} {
		want := make([]byte, size)
		rand.Read(want)
		answer, err := web.Client().Post(web.URL, "", bytes.NewReader(want))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(answer.Body)
		if _ = answer.Body.Close(); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes came back changed (%v)", size, err)
		}
	}
}
