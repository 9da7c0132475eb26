package webhook

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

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
