package load

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/url"
	"time"
)

// A link is a connection that reads and writes many messages per system call and allocates for none.
// One goroutine may read it while another sends.
type link struct {
	io.ReadWriter
	socket *net.TCPConn

	out     []byte // the sender's, written by flush
	replies []byte // the reader's, written just before it would wait
	buffer  []byte
	in      []byte // what is unread in buffer; anything taken from it is good until the next read
	full    bool   // the last read filled buffer
}

// A buffer starts small, for 10,000 idle clients, and grows for a busy one.
const minReadBytes, maxReadBytes = 512, 256 << 10

// connect opens a link that the caller must close. It has a deadline, until established.
func (t *trial) connect(address string) (*link, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443", "mqtt": "1883", "mqtts": "8883"}[u.Scheme]
	}
	conn, err := (&net.Dialer{Timeout: patience, KeepAlive: -1}).Dial("tcp", net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return nil, err
	}
	l := &link{ReadWriter: conn, socket: conn.(*net.TCPConn)}
	if u.Scheme == "https" || u.Scheme == "wss" || u.Scheme == "mqtts" {
		config := t.TLS.Clone()
		config.ServerName = u.Hostname()
		l.ReadWriter = tls.Client(conn, config)
	}
	return l, conn.SetDeadline(time.Now().Add(patience))
}

// dial is connect for a link that lasts as long as the trial.
func (t *trial) dial(address string) (*link, error) {
	if t.Balance != nil {
		address = t.Balance(address)
	}
	l, err := t.connect(address)
	if err == nil {
		t.own(l)
	}
	return l, err
}

// established ends the handshake. From here on the flow watches for stalls.
func (l *link) established() error { return l.socket.SetDeadline(time.Time{}) }

// Close resets the connection, which leaves no port in TIME_WAIT.
func (l *link) Close() error {
	_ = l.socket.SetLinger(0) // fails only if it is closed already
	return l.socket.Close()
}

// over returns a link on the same socket that reads and writes through a framing layer.
func (l *link) over(r io.Reader, w io.Writer) *link {
	return &link{socket: l.socket, ReadWriter: struct {
		io.Reader
		io.Writer
	}{r, w}}
}

func (l *link) flush() error { return l.send(&l.out) }

func (l *link) send(pending *[]byte) error {
	if len(*pending) == 0 {
		return nil
	}
	_, err := l.Write(*pending)
	*pending = (*pending)[:0]
	return err
}

func (l *link) fill() error {
	if err := l.send(&l.replies); err != nil {
		return err
	}
	if len(l.in) == len(l.buffer) || l.full && len(l.buffer) < maxReadBytes {
		l.buffer = make([]byte, max(minReadBytes, 2*len(l.buffer)))
	}
	kept := copy(l.buffer, l.in)
	n, err := l.ReadWriter.Read(l.buffer[kept:])
	l.in, l.full = l.buffer[:kept+n], kept+n == len(l.buffer)
	if n > 0 {
		return nil
	}
	return err
}

// need waits until n bytes are unread.
func (l *link) need(n int) error {
	for len(l.in) < n {
		if err := l.fill(); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) take(n int) ([]byte, error) {
	if err := l.need(n); err != nil {
		return nil, err
	}
	taken := l.in[:n]
	l.in = l.in[n:]
	return taken, nil
}

// line takes a line, without its ending.
func (l *link) line() ([]byte, error) {
	for {
		if end := bytes.IndexByte(l.in, '\n'); end >= 0 {
			line := l.in[:end]
			l.in = l.in[end+1:]
			return bytes.TrimSuffix(line, []byte("\r")), nil
		}
		if err := l.fill(); err != nil {
			return nil, err
		}
	}
}

// Read lets a framing layer read what is left after a handshake.
func (l *link) Read(p []byte) (int, error) {
	err := l.need(1)
	n := copy(p, l.in)
	l.in = l.in[n:]
	return n, err
}

// gather calls step, which returns 1 for an acknowledgement, until it has one and nothing more is unread.
func (l *link) gather(step func() (int, error)) (int, error) {
	total := 0
	for total == 0 || len(l.in) > 0 {
		n, err := step()
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// digits reads a decimal number without allocating.
func digits(text []byte) (n int) {
	for _, c := range text {
		n = 10*n + int(c-'0')
	}
	return n
}
