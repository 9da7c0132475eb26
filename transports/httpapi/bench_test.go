package httpapi_test

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// BenchmarkWorkQueue commits, receives and acknowledges 100 messages of 128
// bytes per operation, without a network or a disk.
func BenchmarkWorkQueue(b *testing.B) {
	s := start(b)
	s.ok("PUT /v1/queues/q", "")
	const batch = 100
	commit := []byte(toJSON(envelope.Commit{Publish: slices.Repeat([]envelope.Envelope{{Topic: "$queue/q", Body: strings.Repeat("x", 128)}}, batch)}))
	var answer bytes.Buffer
	post := func(target string, body []byte) []byte {
		r, _ := http.NewRequest(http.MethodPost, "http://localhost/v1/"+target, bytes.NewReader(body))
		answer.Reset()
		w := &httptest.ResponseRecorder{Body: &answer}
		if s.router.ServeHTTP(w, r); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
		return answer.Bytes()
	}
	var ack []byte
	for b.Loop() {
		post("commit", commit)
		received := post("queues/q/receive?max=100", nil)
		ack = append(ack[:0], `{"receipts":[`...)
		for range batch {
			_, received, _ = bytes.Cut(received, []byte(`"receipt":`))
			ack = append(ack, received[:bytes.IndexByte(received, ',')+1]...)
		}
		post("ack", append(ack[:len(ack)-1], "]}"...))
	}
	b.ReportMetric(float64(b.N*batch)/b.Elapsed().Seconds(), "messages/s")
}

// BenchmarkIdleStream reports the heap and stack that an idle event stream
// holds, its client's socket included. Run it with -benchtime 2000x.
func BenchmarkIdleStream(b *testing.B) {
	s := start(b)
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	before, head := inUse(), make([]byte, 1024)
	for b.Loop() {
		conn, err := net.Dial("tcp", s.server.Listener.Addr().String())
		must(err)
		defer conn.Close()
		_, err = conn.Write([]byte("GET /v1/topics/a HTTP/1.1\r\nHost: localhost\r\n\r\n"))
		must(err)
		_, err = conn.Read(head)
		must(err)
	}
	b.ReportMetric((inUse()-before)/float64(b.N), "B/stream")
}
