package outbox

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directReads is how many reads in a row may be direct without one having
// had to wait. An ordinary one then wakes the monitor, which preempts hogs.
const directReads = 4

// A socket makes small reads and writes without telling the Go scheduler.
//
// An ordinary system call on a quiet process wakes the runtime's monitor thread,
// in case the call blocks. That takes more switches of context than the message
// itself does, and these calls never block.
type socket struct {
	conn      net.Conn
	raw       syscall.RawConn // nil unless conn is plain TCP
	busyReads int

	// The arguments and results of the calls are kept here, so that no closure is allocated.
	tryRead  func(fd uintptr) (done bool)
	tryWrite func(fd uintptr)
	in, out  transfer
}

type transfer struct {
	bytes []byte
	n     int
	errno syscall.Errno
}

// open reports whether conn can be used directly.
func (s *socket) open(conn net.Conn) (direct bool) {
	s.conn = conn
	if tcp, ok := conn.(*net.TCPConn); ok {
		s.raw, _ = tcp.SyscallConn()
	}
	if s.raw == nil {
		return false
	}
	s.tryRead = func(fd uintptr) bool {
		if s.in.call(unix.SYS_RECVFROM, fd, 0); s.in.errno == syscall.EAGAIN {
			s.busyReads = 0
		}
		return s.in.errno != syscall.EAGAIN
	}
	s.tryWrite = func(fd uintptr) { s.out.call(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) }
	return true
}

func (s *socket) read(p []byte) (int, error) {
	if s.busyReads++; s.raw == nil || len(p) == 0 || len(p) > directBytes || s.busyReads > directReads {
		s.busyReads = 0
		return s.conn.Read(p)
	}
	s.in.bytes = p
	err := s.raw.Read(s.tryRead)
	s.in.bytes = nil
	switch {
	case err != nil:
		return 0, err
	case s.in.errno != 0:
		return 0, &net.OpError{Op: "read", Net: "tcp", Addr: s.conn.RemoteAddr(), Err: s.in.errno}
	case s.in.n == 0:
		return 0, io.EOF
	}
	return s.in.n, nil
}

// writeNow sends as much of p as the kernel takes at once. An error is left for an ordinary write to find.
func (s *socket) writeNow(p []byte) (sent int) {
	s.out = transfer{bytes: p}
	_ = s.raw.Control(s.tryWrite)
	s.out.bytes = nil
	return s.out.n
}

// call is recvfrom or sendto, which unlike read and write skip the kernel's checks for files.
func (t *transfer) call(trap, fd, flags uintptr) {
	n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&t.bytes[0])), uintptr(len(t.bytes)), flags, 0, 0)
	if t.n, t.errno = int(n), errno; errno != 0 {
		t.n = 0
	}
}
