package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// A Format says what the body of a delivery is.
type Format string

// The formats in which an endpoint can be sent messages.
const (
	Raw                   Format = "raw"
	Envelope              Format = "envelope"
	CloudEventsBinary     Format = "cloudevents-binary"
	CloudEventsStructured Format = "cloudevents-structured"
)

const (
	defaultTimeout     = 15 * time.Second
	maxTimeout         = 5 * time.Minute
	defaultConcurrency = 16
	maxConcurrency     = 512
	minRate            = 0.001
	maxURLBytes        = 4096
	maxHeaderBytes     = 16 << 10

	secretPrefix   = "whsec_"
	minSecretBytes = 16
	maxSecretBytes = 64
)

// Options are the settings of an endpoint that anyone who can see its queue may read.
type Options struct {
	Format Format `json:"format,omitempty"`
	// Batch, if set, is how many envelopes one request may carry.
	Batch       int               `json:"batch,omitempty"`
	Timeout     envelope.Duration `json:"timeout,omitempty"`
	Concurrency int               `json:"concurrency,omitempty"`
	// Rate is in requests per second; zero is no limit.
	Rate float64 `json:"rate,omitempty"`
	// Origin, if set, is the name under which the hub asks the endpoint's
	// consent by the CloudEvents handshake.
	Origin string `json:"origin,omitempty"`
}

// Settings is the "webhook" object of a queue.
type Settings struct {
	URL string `json:"url"`
	Options

	// Secrets and headers cannot be read back, so leaving them out keeps them.
	Secret         string            `json:"secret,omitempty"`
	PreviousSecret *string           `json:"previous_secret,omitempty"`
	Headers        map[string]string `json:"headers,omitzero"`

	// Rotate makes the stored secret the previous one. It is not itself stored.
	Rotate bool `json:"rotate,omitempty"`
}

// NewSecret returns a random signing secret.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// Prepare checks a queue's "webhook" object and stores it in queue, along with
// the retry schedule if the queue names none. previous is what the queue stored
// before. If Prepare generates a secret it returns it, to be shown this once.
func (s *Service) Prepare(raw, previous []byte, queue *hub.QueueSettings) (shownOnce any, err error) {
	var settings, old Settings
	if err := envelope.Parse(raw, &settings); err != nil {
		return nil, code.BadRequest.Errorf("webhook: %w", err)
	}
	if len(previous) > 0 {
		if err := json.Unmarshal(previous, &old); err != nil {
			return nil, err
		}
	}
	address, err := parseURL(settings.URL)
	if err != nil {
		return nil, err
	}
	if err := s.config.Destinations.CheckHost(address.Hostname()); err != nil {
		return nil, code.BadRequest.Errorf("webhook.url: %s", err.Error())
	}
	settings.inherit(&old, address)
	if settings.Secret == "" {
		settings.Secret = NewSecret()
		shownOnce = map[string]string{"secret": settings.Secret}
	}
	if err := settings.check(); err != nil {
		return nil, err
	}
	if len(queue.Retry) == 0 {
		queue.Retry = slices.Clone(defaultRetry)
		queue.MaxAttempts = cmp.Or(queue.MaxAttempts, len(defaultRetry)+1)
	}
	queue.Webhook, err = json.Marshal(&settings)
	return shownOnce, err
}

// inherit fills in what was left out: from the stored settings, or by default.
func (s *Settings) inherit(old *Settings, address *url.URL) {
	switch {
	case s.Rotate:
		s.Rotate, s.PreviousSecret = false, cmp.Or(s.PreviousSecret, &old.Secret)
	case s.Secret == "" || s.Secret == old.Secret:
		s.Secret, s.PreviousSecret = old.Secret, cmp.Or(s.PreviousSecret, old.PreviousSecret)
	}
	if s.PreviousSecret != nil && *s.PreviousSecret == "" {
		s.PreviousSecret = nil
	}
	// Credentials meant for one server must not follow the URL to another.
	if was, err := parseURL(old.URL); s.Headers == nil && err == nil && was.Scheme == address.Scheme && was.Host == address.Host {
		s.Headers = old.Headers
	}
	if s.Batch > 0 {
		s.Format = cmp.Or(s.Format, Envelope)
	}
	s.Format = cmp.Or(s.Format, Raw)
	s.Timeout = cmp.Or(s.Timeout, envelope.Duration(defaultTimeout))
	s.Concurrency = cmp.Or(s.Concurrency, defaultConcurrency)
}

func (s *Settings) secrets() []string {
	if s.PreviousSecret == nil {
		return []string{s.Secret}
	}
	return []string{s.Secret, *s.PreviousSecret}
}

func (s *Settings) check() error {
	bad := code.BadRequest.Errorf
	switch {
	case !slices.Contains([]Format{Raw, Envelope, CloudEventsBinary, CloudEventsStructured}, s.Format):
		return bad("webhook.format is %q; use %s, %s, %s or %s", s.Format, Raw, Envelope, CloudEventsBinary, CloudEventsStructured)
	case s.Batch < 0 || s.Batch > message.MaxBatchItems:
		return bad("webhook.batch must be from 1 to %d", message.MaxBatchItems)
	case s.Batch > 0 && s.Format != Envelope:
		return bad("webhook.batch needs the format %q", Envelope)
	case s.Timeout < 0 || time.Duration(s.Timeout) > maxTimeout:
		return bad("webhook.timeout must be above zero and at most %s", envelope.FormatDuration(maxTimeout))
	case s.Concurrency < 0 || s.Concurrency > maxConcurrency:
		return bad("webhook.concurrency must be from 1 to %d", maxConcurrency)
	case s.Rate != 0 && s.Rate < minRate:
		return bad("webhook.rate is in requests per second, and must be at least %v", minRate)
	case len(s.Origin) > 253 || !httpguts.ValidHostHeader(s.Origin):
		return bad("webhook.origin must be a DNS name, such as hub.example.com")
	}
	for _, secret := range s.secrets() {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
		if err != nil || len(key) < minSecretBytes || len(key) > maxSecretBytes {
			return bad("a webhook secret is %q and then %d to %d bytes in base64; leave it out to have one generated", secretPrefix, minSecretBytes, maxSecretBytes)
		}
	}
	return checkHeaders(s.Headers)
}

// checkHeaders quotes no value in its errors, since values are secret.
func checkHeaders(headers map[string]string) error {
	size := 0
	for name, value := range headers {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return code.BadRequest.Errorf("webhook.headers: a name may hold only letters, digits and marks such as - and _")
		case reserved(strings.ToLower(name)):
			return code.BadRequest.Errorf("webhook.headers: the hub sets %s itself; leave it out", name)
		case !printable(value):
			return code.BadRequest.Errorf("webhook.headers: the value of %s must be printable ASCII on one line", name)
		}
		size += len(name) + len(value)
	}
	if size > maxHeaderBytes {
		return code.TooLarge.Errorf("webhook.headers take %d bytes; the limit is %d", size, maxHeaderBytes)
	}
	return nil
}

func reserved(name string) bool {
	switch name {
	case "host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect":
		return true
	}
	family, _, _ := strings.Cut(name, "-")
	return family == "webhook" || family == "hubbub" || family == "ce"
}

// parseURL does not quote the URL in its errors, since it may hold a credential.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || strings.Contains(address.RawQuery, " ") {
		return nil, code.BadRequest.Errorf("webhook.url must be an http or https URL, such as https://example.com/hooks")
	}
	if port, err := strconv.ParseUint(cmp.Or(address.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, code.BadRequest.Errorf("webhook.url: the port must be from 1 to 65535")
	}
	if len(text) > maxURLBytes {
		return nil, code.TooLarge.Errorf("webhook.url takes %d bytes; the limit is %d", len(text), maxURLBytes)
	}
	return address, nil
}
