package hubbubtest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// A Client is where a hub is, and who is calling. It shares no code with the
// hub's own clients, so that the two cannot agree on a mistake.
type Client struct {
	T        testing.TB
	URL      string
	MQTTAddr string
	TLS      *tls.Config // nil for none

	Token    string
	Username string // makes Token a password

	ClientID   string // of MQTT; empty asks for a new one
	Persistent bool   // keep the MQTT session
	WillTopic  string
}

// As returns a client of the hub with a token, or with "" none.
func (h *Hub) As(token string) Client {
	return Client{T: h.t, URL: h.URL, MQTTAddr: h.MQTTAddr, Token: token}
}

// An Answer is an HTTP response. Of an event stream it holds only the status.
type Answer struct {
	Status int
	Body   string
}

// Err returns the refusal that the answer is, if it is one.
func (a Answer) Err() error {
	if a.Status < http.StatusBadRequest {
		return nil
	}
	var problem struct{ Code code.Code }
	_ = json.Unmarshal([]byte(a.Body), &problem) // without a code it is still an error
	return problem.Code.Errorf("%d %s", a.Status, a.Body)
}

// Do makes a request, with headers given as name and value in turn.
func (c Client) Do(method, path, body string, headers ...string) (Answer, error) {
	ctx, cancel := context.WithTimeout(c.T.Context(), Patience)
	defer cancel()
	response, err := c.open(ctx, method, path, body, headers...)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return Answer{Status: response.StatusCode}, nil
	}
	text, err := io.ReadAll(response.Body)
	return Answer{response.StatusCode, string(text)}, err
}

// Try makes a request, and returns why it failed or was refused.
func (c Client) Try(method, path, body string, headers ...string) error {
	answer, err := c.Do(method, path, body, headers...)
	if err != nil {
		return err
	}
	return answer.Err()
}

// Must makes a request that has to succeed, and decodes its answer into out unless that is nil.
func (c Client) Must(method, path, body string, out any) {
	c.T.Helper()
	answer, err := c.Do(method, path, body)
	if err == nil {
		err = answer.Err()
	}
	if err == nil && out != nil {
		err = json.Unmarshal([]byte(answer.Body), out)
	}
	if err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
}

// Take receives what a queue has ready, up to a thousand messages, and acknowledges it.
func (c Client) Take(queue string) []Message {
	c.T.Helper()
	var batch struct{ Messages []envelope }
	c.Must(http.MethodPost, "/v1/queues/"+queue+"/receive?max=1000&wait=0s&lease=10m", "", &batch)
	var taken []Message
	var receipts []string
	for _, e := range batch.Messages {
		taken, receipts = append(taken, e.message()), append(receipts, e.Receipt)
	}
	if len(receipts) > 0 {
		body, _ := json.Marshal(map[string]any{"receipts": receipts})
		c.Must(http.MethodPost, "/v1/ack", string(body), nil)
	}
	return taken
}

func (c Client) open(ctx context.Context, method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	// A connection of its own, so that none is left over from before a restart.
	transport := &http.Transport{TLSClientConfig: c.TLS.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

func (c Client) header() http.Header {
	request := http.Request{Header: http.Header{}}
	switch {
	case c.Username != "":
		request.SetBasicAuth(c.Username, c.Token)
	case c.Token != "":
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return request.Header
}

// envelope is the part of a message's JSON form that tests look at.
type envelope struct {
	Topic      string `json:"topic,omitempty"`
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"body_base64,omitempty"`
	Receipt    string `json:"receipt,omitempty"`
}

func (e envelope) message() Message { return Message{e.Topic, e.Body + string(e.BodyBase64)} }
