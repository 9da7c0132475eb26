package hubbubtest

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub/code"
)

func (c Client) socketURL(path string) string { return "ws" + strings.TrimPrefix(c.URL, "http") + path }

// Socket opens /v1/ws, for a test that writes its own frames.
func (c Client) Socket() (*websocket.Conn, error) {
	dialer := websocket.Dialer{TLSClientConfig: c.TLS}
	socket, response, err := dialer.DialContext(c.T.Context(), c.socketURL("/v1/ws"), c.header())
	if err != nil && response != nil {
		return nil, refusal(response)
	}
	if err == nil {
		c.T.Cleanup(func() { _ = socket.Close() })
	}
	return socket, err
}

func (c Client) dialWebSocket(p *Peer) error {
	socket, err := c.Socket()
	if err != nil {
		return err
	}
	type frame struct {
		envelope
		Op     string    `json:"op"`
		Ref    int       `json:"ref"`
		Code   code.Code `json:"code,omitempty"`
		Detail string    `json:"detail,omitempty"`
	}
	answers := make(chan frame, 1)
	go func() {
		defer p.end()
		for f := (frame{}); socket.ReadJSON(&f) == nil; f = (frame{}) {
			if f.Op == "message" {
				p.receive(f.message())
			} else if f.Ref != 0 {
				answers <- f
			}
		}
	}()
	refs := 0
	ask := func(op string, e envelope) error {
		refs++
		if err := socket.WriteJSON(frame{envelope: e, Op: op, Ref: refs}); err != nil {
			return err
		}
		select {
		case answer := <-answers:
			if answer.Op != "ok" {
				return answer.Code.Errorf("%s", answer.Detail)
			}
			return nil
		case <-p.life.Done():
			return net.ErrClosed
		}
	}
	p.Close = func() { _ = socket.Close() }
	p.Publish = func(topic, body string) error {
		return ask("publish", envelope{Topic: topic, BodyBase64: []byte(body)})
	}
	p.Subscribe = func(filter string) error { return ask("subscribe", envelope{Topic: filter}) }
	return nil
}

func (c Client) dialHTTP(p *Peer) error {
	p.Close = p.end
	p.Publish = func(topic, body string) error {
		return c.Try(http.MethodPost, "/v1/topics/"+url.PathEscape(topic), body)
	}
	p.Subscribe = func(filter string) error {
		response, err := c.open(p.life, http.MethodGet, "/v1/topics/"+url.PathEscape(filter), "")
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return refusal(response)
		}
		go func() {
			defer p.end()
			defer response.Body.Close()
			p.readEvents(response.Body)
		}()
		return nil
	}
	return nil
}

// readEvents passes on the events that have no name, which are the messages.
func (p *Peer) readEvents(stream io.Reader) {
	lines, named := bufio.NewScanner(stream), false
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var e envelope
		switch field, value, _ := strings.Cut(lines.Text(), ":"); {
		case lines.Text() == "":
			named = false
		case field == "event":
			named = true
		case field == "data" && !named && json.Unmarshal([]byte(value), &e) == nil:
			p.receive(e.message())
		}
	}
}

func refusal(response *http.Response) error {
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // the status says enough
	return code.Of(Answer{response.StatusCode, string(body)}.Err()).Errorf("%d %s", response.StatusCode, body)
}
