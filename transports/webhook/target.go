package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// excerptBytes is how much of a response is kept.
const excerptBytes = 512

// A target makes the HTTP requests of one endpoint. It is safe for concurrent use.
type target struct {
	Options
	source    string        // of the CloudEvents that it makes
	template  *http.Request // what all of its requests have in common
	signers   []*standardwebhooks.Webhook
	hider     hider
	timedOut  error
	transport http.RoundTripper
}

// newTarget reads the settings that [Service.Prepare] stored. The caller closes the target.
func (s *Service) newTarget(queue string, stored []byte) (*target, error) {
	var settings Settings
	if err := json.Unmarshal(stored, &settings); err != nil {
		return nil, err
	}
	template, err := http.NewRequestWithContext(context.Background(), http.MethodPost, settings.URL, nil)
	if err != nil {
		return nil, errors.New("the stored URL is not valid")
	}
	template.Header.Set("User-Agent", "hubbub")
	template.Header.Set("Hubbub-Queue", escape(queue))
	if settings.Origin != "" {
		template.Header.Set("Webhook-Request-Origin", settings.Origin)
	}
	if user := template.URL.User; user != nil {
		password, _ := user.Password()
		template.SetBasicAuth(user.Username(), password)
	}
	for name, value := range settings.Headers {
		template.Header.Set(name, value)
	}

	t := &target{
		Options:  settings.Options,
		source:   "/hubbub/" + url.PathEscape(s.config.Hub.ID()),
		template: template,
		hider:    newHider(&settings, template),
		timedOut: fmt.Errorf("no answer within %s", envelope.FormatDuration(time.Duration(settings.Timeout))),
	}
	for _, secret := range settings.secrets() {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, err
		}
		t.signers = append(t.signers, signer)
	}
	t.transport, err = s.newTransport(template, t.Concurrency)
	return t, err
}

func (t *target) close() { (&http.Client{Transport: t.transport}).CloseIdleConnections() }

// A post is one request: its messages, and once it is sent, its answer.
type post struct {
	id       string
	messages []*hub.Delivery
	inDoubt  bool // if it goes unanswered, only a knock can tell whose fault that is
	answer
	knock knock
}

// send signs p, sends it, and fills in its answer.
func (t *target) send(ctx context.Context, p *post) {
	const typicalHeaders = 14
	h := headers{Header: make(http.Header, typicalHeaders), values: make([]string, 0, typicalHeaders)}
	maps.Copy(h.Header, t.template.Header)
	body := t.encode(&h, p.messages)

	now := time.Now()
	var signatures string
	for _, signer := range t.signers {
		signature, err := signer.Sign(p.id, now, body)
		if err != nil {
			p.answer = answer{started: now, err: err}
			return
		}
		if signatures != "" {
			signatures += " "
		}
		signatures += signature
	}
	h.set("Webhook-Id", p.id)
	h.set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	h.set("Webhook-Signature", signatures)
	p.answer = t.exchange(ctx, http.MethodPost, h.Header, body)
	t.knock(ctx, p)
}

// exchange goes straight to the transport, which follows no redirect.
func (t *target) exchange(ctx context.Context, method string, header http.Header, body []byte) answer {
	a := answer{started: time.Now()}
	limited, cancel := context.WithDeadline(ctx, a.started.Add(time.Duration(t.Timeout)))
	defer cancel()
	request := t.template.WithContext(limited)
	request.Method, request.Header, request.ContentLength = method, header, int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) {
		if len(body) == 0 {
			return http.NoBody, nil // any other reader would mean a length that is not known
		}
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	request.Body, _ = request.GetBody()

	response, err := t.transport.RoundTrip(request)
	switch {
	case err == nil:
		a.status, a.header, a.excerpt = response.StatusCode, response.Header, t.excerpt(response)
	case ctx.Err() != nil:
		a.err = errAbandoned
	case limited.Err() != nil:
		a.err = t.timedOut
	default:
		a.err = err
	}
	a.took = time.Since(a.started)
	return a
}

// excerpt returns the start of a response's body, and closes it.
func (t *target) excerpt(response *http.Response) string {
	defer response.Body.Close()
	if response.Body == http.NoBody {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, int64(excerptBytes+t.hider.longest)))
	t.hider.hide(start)
	return string(start[:min(len(start), excerptBytes)])
}
