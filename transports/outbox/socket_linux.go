package outbox

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

const (
	// directBytes is the most that is read or written directly. More than that
	// takes long enough for the scheduler to want to know.
	directBytes = 4 << 10
	// directReads is how many reads in a row may be direct without one having
	// had to wait. An ordinary one then wakes the monitor, which preempts hogs.
	directReads = 4
)

// A socket makes small reads and writes without telling the Go scheduler.
//
// An ordinary system call on a quiet process wakes the runtime's monitor thread,
// in case the call blocks. That takes more switches of context than the message
// itself does, and these calls never block. What is left of a write goes by
// the ordinary call.
type socket struct {
	conn        *net.TCPConn
	raw         syscall.RawConn
	read, write transfer
	busyReads   int
}

// A transfer is the argument and the result of one call, kept here so that no closure is allocated.
type transfer struct {
	try   func(fd uintptr) (done bool)
	bytes []byte
	n     int
	errno syscall.Errno
}

func direct(conn net.Conn) io.ReadWriter {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{conn: tcp, raw: raw}
	s.read.try, s.write.try = s.tryRead, s.tryWrite
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	if s.busyReads++; len(p) == 0 || len(p) > directBytes || s.busyReads > directReads {
		s.busyReads = 0
		return s.conn.Read(p)
	}
	s.read.bytes = p
	err := s.raw.Read(s.read.try)
	s.read.bytes = nil
	switch {
	case err != nil:
		return 0, err
	case s.read.errno != 0:
		return 0, &net.OpError{Op: "read", Net: "tcp", Addr: s.conn.RemoteAddr(), Err: s.read.errno}
	case s.read.n == 0:
		return 0, io.EOF
	}
	return s.read.n, nil
}

func (s *socket) tryRead(fd uintptr) bool {
	if s.read.call(syscall.SYS_READ, fd); s.read.errno == syscall.EAGAIN {
		s.busyReads = 0
		return false
	}
	return true
}

func (s *socket) Write(p []byte) (int, error) {
	s.write.n = 0
	if len(p) > 0 && len(p) <= directBytes {
		s.write.bytes = p
		_ = s.raw.Write(s.write.try) // the ordinary call fails likewise
		s.write.bytes = nil
		if s.write.n == len(p) {
			return len(p), nil
		}
	}
	n, err := s.conn.Write(p[s.write.n:])
	return s.write.n + n, err
}

func (s *socket) tryWrite(fd uintptr) bool {
	s.write.call(syscall.SYS_WRITE, fd)
	return true
}

func (t *transfer) call(trap, fd uintptr) {
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&t.bytes[0])), uintptr(len(t.bytes)))
	if t.n, t.errno = int(n), errno; errno != 0 {
		t.n = 0
	}
}
