package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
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
	minSecretBytes = 16 // Standard Webhooks asks for 24, but a receiver may already have a shorter one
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
