package load

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A head is what matters here of the headers of an HTTP request or response.
type head struct {
	ok      bool // a status of 1xx or 2xx
	length  int
	chunked bool
}

func (l *link) head() (h head, err error) {
	line, err := l.line()
	h.ok = len(line) > 9 && (line[9] == '1' || line[9] == '2')
	for err == nil && len(line) > 0 {
		line, err = l.line()
		name, value, _ := bytes.Cut(line, []byte(": "))
		if bytes.EqualFold(name, []byte("Content-Length")) {
			h.length = digits(value)
		}
		h.chunked = h.chunked || bytes.EqualFold(name, []byte("Transfer-Encoding"))
	}
	return h, err
}

// content reads the body that follows h. It joins chunks in spare.
func (l *link) content(h head, spare *[]byte) ([]byte, error) {
	if !h.chunked {
		return l.take(h.length)
	}
	*spare = (*spare)[:0]
	for {
		line, err := l.line()
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(line), 16, 31)
		if err != nil {
			return nil, err
		}
		chunk, err := l.take(int(size) + len("\r\n"))
		if err != nil || size == 0 {
			return *spare, err
		}
		*spare = append(*spare, chunk[:size]...)
	}
}

// requestHead returns a request up to its last header.
func (t *trial) requestHead(method, address string) string {
	_, rest, _ := strings.Cut(address, "://")
	host, path, _ := strings.Cut(rest, "/")
	head := fmt.Sprintf("%s /%s HTTP/1.1\r\nHost: %s\r\n", method, path, host)
	if t.Token != "" {
		head += "Authorization: Bearer " + t.Token + "\r\n"
	}
	return head
}

// answer reads the head of a response, and turns a refusal into an error.
func (l *link) answer() (head, error) {
	h, err := l.head()
	if err == nil && !h.ok {
		problem, _ := l.content(h, new([]byte))
		err = fmt.Errorf("the broker refused an HTTP request: %.300s", bytes.TrimSpace(problem))
	}
	return h, err
}

// get starts a request whose answer is a stream.
func (t *trial) get(l *link, address, headers string) (head, error) {
	l.replies = append(l.replies, t.requestHead("GET", address)+headers+"\r\n"...)
	return l.answer()
}

// A caller makes one request after another on a connection.
type caller struct {
	*link
	chunks []byte
}

func (c *caller) request(head string, body []byte) error {
	c.out = append(append(c.out, head...), "Content-Length: "...)
	c.out = append(append(strconv.AppendInt(c.out, int64(len(body)), 10), "\r\n\r\n"...), body...)
	return c.flush()
}

func (c *caller) response() ([]byte, error) {
	h, err := c.answer()
	if err != nil {
		return nil, err
	}
	return c.content(h, &c.chunks)
}

func (c *caller) call(head string, body []byte) ([]byte, error) {
	if err := c.request(head, body); err != nil {
		return nil, err
	}
	return c.response()
}

func (t *trial) caller() (caller, error) {
	l, err := t.dial(t.HTTP)
	if err != nil {
		return caller{}, err
	}
	return caller{link: l}, l.established()
}

// call makes a request outside the measured traffic.
func (t *trial) call(method, path, body string) ([]byte, error) {
	l, err := t.connect(t.HTTP)
	if err != nil {
		return nil, err
	}
	answer, err := (&caller{link: l}).call(t.requestHead(method, t.HTTP+path), []byte(body))
	return answer, errors.Join(err, l.Close())
}

// A poster publishes by HTTP: a request is open, each item between before and after, and end.
type poster struct {
	caller
	path, head               string
	open, before, after, end string
	keys                     int

	batch          []byte
	pending, count int
}

func (p poster) start(t *trial) (_ publisher, err error) {
	p.head = t.requestHead("POST", t.HTTP+p.path)
	p.caller, err = t.caller()
	return &p, err
}

func (p *poster) add(body []byte) {
	if p.pending == 0 {
		p.batch = append(p.batch[:0], p.open...)
	} else {
		p.batch = append(p.batch, ',')
	}
	p.batch = append(append(append(p.batch, p.before...), body...), p.after...)
	if p.keys > 0 {
		p.batch = append(strconv.AppendInt(p.batch, int64(p.count%p.keys), 10), `"}`...)
	}
	p.pending++
	p.count++
}

func (p *poster) flush() error {
	p.batch = append(p.batch, p.end...)
	return p.request(p.head, p.batch)
}

func (p *poster) confirmed() (int, error) {
	n := p.pending
	p.pending = 0
	_, err := p.response()
	return n, err
}
