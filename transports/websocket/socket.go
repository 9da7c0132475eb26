package websocket

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/hubbub-mq/hubbub/transports/outbox"
)

const (
	idleReadBytes  = 512      // what a connection keeps to read into
	burstReadBytes = 32 << 10 // what it borrows when that was too little
)

var bursts = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, 0, burstReadBytes)) }}

// A socket is the connection as gorilla sees it. It reads a burst in few system
// calls without owning a large buffer, and lets no frame follow a close frame.
type socket struct {
	*outbox.Conn
	heard atomic.Bool // bytes have arrived since the last ping

	// The reader's own.
	more  bool          // the last read filled its buffer, so more is likely to be waiting
	burst *bytes.Buffer // read and not yet taken, or nil
}

func (s *socket) Read(p []byte) (int, error) {
	if s.burst == nil && (!s.more || len(p) > idleReadBytes) {
		n, err := s.Conn.Read(p)
		s.more = n == len(p) && n <= idleReadBytes
		s.heard.Store(true)
		return n, err
	}
	return s.readBurst(p)
}

func (s *socket) readBurst(p []byte) (int, error) {
	if s.burst == nil {
		burst := bursts.Get().(*bytes.Buffer)
		burst.Reset()
		space := burst.AvailableBuffer()[:burstReadBytes]
		n, err := s.Conn.Read(space)
		if n == 0 {
			return 0, err
		}
		burst.Write(space[:n])
		s.burst, s.more = burst, n == burstReadBytes
		s.heard.Store(true)
	}
	n, err := s.burst.Read(p)
	if s.burst.Len() == 0 {
		bursts.Put(s.burst)
		s.burst = nil
	}
	return n, err
}

// Write takes what gorilla sends: the handshake, and whole control frames.
func (s *socket) Write(p []byte) (int, error) {
	if p[0] == closeFrame {
		s.Seal(p)
	} else {
		_, _ = s.Conn.Write(p) // reading reports the end
	}
	return len(p), nil
}

// hijacking returns a w whose Hijack method connects s and yields it.
func (s *socket) hijacking(w http.ResponseWriter, onRoom func()) http.ResponseWriter {
	return hijacker{outbox.Hijacking(w, onRoom), s}
}

type hijacker struct {
	http.ResponseWriter
	socket *socket
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	out, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.socket.Conn = out.(*outbox.Conn)
	return h.socket, buffers, nil
}
