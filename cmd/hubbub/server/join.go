package server

import (
	"bufio"
	"cmp"
	"context"
	"net"
	"net/http"
	"sync"
)

// net/http sends the first 4 KiB of an answer apart from the rest. For a batch of
// messages that is twice the system calls, and twice the wake-ups for the client.
const minJoinedBytes, maxJoinedBytes = 3 << 10, 64 << 10

var joinBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, maxJoinedBytes) }}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// joinWrites sends the answer to a POST in one piece, unless TLS is in between.
func joinWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s, ok := r.Context().Value(connKey{}).(*stranger); ok && r.Method == http.MethodPost {
			w = &joining{w, s}
		}
		next.ServeHTTP(w, r)
	})
}

type joining struct {
	http.ResponseWriter
	conn *stranger
}

func (j *joining) Unwrap() http.ResponseWriter { return j.ResponseWriter }

func (j *joining) Write(p []byte) (int, error) {
	if len(p) < minJoinedBytes {
		return j.ResponseWriter.Write(p)
	}
	buffer := joinBuffers.Get().(*bufio.Writer)
	defer joinBuffers.Put(buffer)
	buffer.Reset(j.conn.TCPConn)
	j.conn.joined = buffer
	n, err := j.ResponseWriter.Write(p)
	err = cmp.Or(err, http.NewResponseController(j.ResponseWriter).Flush(), buffer.Flush())
	if j.conn.joined = nil; err != nil {
		_ = j.conn.Close() // net/http may take the answer for sent, and go on to the next
	}
	return n, err
}

func (s *stranger) Write(p []byte) (int, error) {
	if s.joined != nil {
		return s.joined.Write(p)
	}
	return s.TCPConn.Write(p)
}
