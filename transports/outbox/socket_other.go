//go:build !linux

package outbox

import "net"

// A socket makes only ordinary system calls here.
type socket struct{ conn net.Conn }

func (s *socket) open(conn net.Conn) (direct bool) {
	s.conn = conn
	return false
}

func (s *socket) read(p []byte) (int, error) { return s.conn.Read(p) }
func (*socket) writeNow([]byte) int          { return 0 }
