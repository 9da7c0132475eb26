package load

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http/httputil"
	"net/url"
	"strconv"
)

// A dialect is a JSON protocol for browsers. Its commands are formats that take a topic.
type dialect struct {
	path         string
	hello        string
	subscribe    string
	publish      string // up to the body
	afterBody    string // up to the command's number
	confirmation string
	events       func(topic string) string // the path of an event stream

	postOne, postMany func(topic string) poster
}

var hubbubJSON = dialect{
	path:         "/v1/ws",
	subscribe:    `{"op":"subscribe","ref":1,"topic":%q}`,
	publish:      `{"op":"publish","topic":%q,"body":"`,
	afterBody:    `","ref":`,
	confirmation: `"op":"ok"`,
	events:       func(topic string) string { return "/v1/topics/" + url.PathEscape(topic) },
	postOne:      func(topic string) poster { return poster{path: "/v1/topics/" + topic} },
	postMany: func(topic string) poster {
		return poster{path: "/v1/commit", open: `{"publish":[`, before: fmt.Sprintf(`{"topic":%q,"body":"`, topic), after: `"}`, end: `]}`}
	},
}

var centrifugoJSON = dialect{
	path:         "/connection/websocket",
	hello:        `{"id":1,"connect":{}}`,
	subscribe:    `{"id":2,"subscribe":{"channel":%q}}`,
	publish:      `{"publish":{"channel":%q,"data":"`,
	afterBody:    `"},"id":`,
	confirmation: `"publish":{`,
	events: func(topic string) string {
		return "/connection/uni_sse?cf_connect=" + url.QueryEscape(fmt.Sprintf(`{"subs":{%q:{}}}`, topic))
	},
	postOne: func(topic string) poster {
		return poster{path: "/api/publish", before: fmt.Sprintf(`{"channel":%q,"data":"`, topic), after: `"}`}
	},
	postMany: func(topic string) poster {
		return poster{path: "/api/batch", open: `{"commands":[`, before: fmt.Sprintf(`{"publish":{"channel":%q,"data":"`, topic), after: `"}}`, end: `]}`}
	},
}

func (d dialect) protocol() protocol { return protocol{publish: d.publisher, subscribe: d.subscriber} }

// withEvents has subscribers use server-sent events.
func (d dialect) withEvents() protocol {
	return protocol{publish: d.publisher, subscribe: d.eventSource}
}

// withPosts has publishers use HTTP.
func (d dialect) withPosts(post func(topic string) poster) protocol {
	return protocol{publish: func(t *trial, _, topic string) (publisher, error) { return post(topic).start(t) }, subscribe: d.subscriber}
}

// A browser speaks a dialect over a WebSocket.
type browser struct {
	*webSocket
	head, tail, confirmation []byte
	count                    int64
}

// open connects, and waits for the answer to the command, if there is one.
func (d dialect) open(t *trial, command string) (*browser, error) {
	l, err := t.dial(t.HTTP)
	if err != nil {
		return nil, err
	}
	ws, err := upgrade(t, l, t.HTTP+d.path, "")
	if err != nil {
		return nil, err
	}
	b := &browser{webSocket: ws}
	for _, text := range []string{d.hello, command} {
		if text == "" {
			continue
		}
		b.replies = appendFrame(b.replies, wsText, []byte(text))
		if _, err := b.read(); err != nil {
			return nil, err
		}
	}
	return b, b.established()
}

func (d dialect) publisher(t *trial, _, topic string) (publisher, error) {
	b, err := d.open(t, "")
	if err == nil {
		b.head, b.tail, b.confirmation = fmt.Appendf(nil, d.publish, topic), []byte(d.afterBody), []byte(d.confirmation)
	}
	return b, err
}

func (d dialect) subscriber(t *trial, _ string, filters ...string) (subscriber, error) {
	b, err := d.open(t, fmt.Sprintf(d.subscribe, filters[0]))
	return receiver(b.read), err
}

// resuming has subscribers start from a cursor in hubbub's history.
func resuming(cursor string) protocol {
	d := hubbubJSON
	d.subscribe = `{"op":"subscribe","ref":1,"topic":%q,"after":"` + cursor + `"}`
	return d.protocol()
}

// read returns the next frame that is no complaint. Centrifugo puts several lines of JSON in one.
func (b *browser) read() ([]byte, error) {
	frame, err := b.message()
	if err != nil || bytes.IndexByte(frame, startMark) >= 0 {
		return frame, err
	}
	if string(frame) == "{}" { // Centrifugo's ping
		b.replies = appendFrame(b.replies, wsText, frame)
	}
	if bytes.Contains(frame, []byte(`"error"`)) || bytes.Contains(frame, []byte(`"gap"`)) {
		return nil, fmt.Errorf("the broker said %.300s", frame)
	}
	return frame, nil
}

func (b *browser) add(body []byte) {
	b.count++
	number := append(strconv.AppendInt(make([]byte, 0, 24), b.count, 10), '}')
	b.out = appendFrame(b.out, wsText, b.head, body, b.tail, number)
}

func (b *browser) confirmed() (int, error) {
	return b.gather(func() (int, error) {
		frame, err := b.read()
		return bytes.Count(frame, b.confirmation), err
	})
}

func (d dialect) eventSource(t *trial, _ string, filters ...string) (subscriber, error) {
	l, err := t.dial(t.HTTP)
	if err != nil {
		return nil, err
	}
	h, err := t.get(l, t.HTTP+d.events(filters[0]), "Accept: text/event-stream\r\n")
	if err != nil {
		return nil, err
	}
	if h.chunked {
		l = l.over(httputil.NewChunkedReader(bufio.NewReaderSize(l, 64<<10)), l)
	}
	// Both dialects open with an event, once the subscription stands.
	for line := []byte(nil); !bytes.HasPrefix(line, []byte("data:")); {
		if line, err = l.line(); err != nil {
			return nil, err
		}
	}
	return receiver(l.line), l.established()
}
