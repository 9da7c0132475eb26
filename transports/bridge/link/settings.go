package link

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A Kind is what is at the far end of a bridge.
type Kind string

// The kinds.
const (
	Hub  Kind = "hub"
	MQTT Kind = "mqtt"
	AMQP Kind = "amqp"
	// Incoming is the far end of another hub's bridge to this one.
	Incoming Kind = "incoming"
)

var schemes = map[string]struct {
	kind   Kind
	port   string
	secure bool
}{
	"http": {Hub, "80", false}, "https": {Hub, "443", true},
	"mqtt": {MQTT, "1883", false}, "mqtts": {MQTT, "8883", true},
	"amqp": {AMQP, "5672", false}, "amqps": {AMQP, "5671", true},
}

const (
	// MinBytesPerSecond is the lowest cap under which a link can show that it is alive.
	MinBytesPerSecond = 1000
	// MQTT311 is the value of [Options.MQTTVersion] for the older protocol.
	MQTT311 = "3.1.1"

	maxFilters = 100
)

// Settings is the body of PUT /v1/bridges/{name}.
type Settings struct {
	Options
	Credentials
}

// Options are the settings that may be shown.
type Options struct {
	URL string `json:"url,omitempty"`
	// The topic T, if it matches Out or In, is LocalPrefix+T here and RemotePrefix+T there.
	Out          []string `json:"out,omitempty"`
	In           []string `json:"in,omitempty"`
	LocalPrefix  string   `json:"local_prefix,omitempty"`
	RemotePrefix string   `json:"remote_prefix,omitempty"`
	// RemoteQueue takes all that goes out, in place of its topics.
	RemoteQueue string `json:"remote_queue,omitempty"`

	// ClientID is the name under which the far side keeps what waits for this hub.
	ClientID          string `json:"client_id,omitempty"`
	MaxBytesPerSecond int    `json:"max_bytes_per_second,omitempty"`
	MQTTVersion       string `json:"mqtt_version,omitempty"`
	// Target and Source are the AMQP addresses to send to and to receive from.
	Target string `json:"target,omitempty"`
	Source string `json:"source,omitempty"`
}

// Credentials are the settings that are never shown.
type Credentials struct {
	Username string `json:"username,omitempty"`
	Token    string `json:"token,omitempty"` // or password
	// These are PEM.
	CA      string `json:"ca,omitempty"`
	Cert    string `json:"cert,omitempty"`
	CertKey string `json:"cert_key,omitempty"`
}

// Check returns the first mistake in s, and moves any credentials out of its URL.
func (s *Settings) Check() error {
	u, err := url.Parse(s.URL)
	// The URL may hold a password, so no error repeats it.
	if err != nil || u.Hostname() == "" || schemes[u.Scheme].kind == "" {
		return code.BadRequest.Errorf("url must be another hub's http(s)://HOST, or a broker's mqtt(s)://HOST or amqp(s)://HOST")
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return code.BadRequest.Errorf("url takes no query or fragment; give a credential as token")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.Username, s.Token, u.User = cmp.Or(s.Username, u.User.Username()), cmp.Or(s.Token, password), nil
		s.URL = u.String()
	}
	_, badTLS := s.TLS()
	return cmp.Or(s.checkRoutes(), s.checkForKind(), badTLS)
}

func (s *Settings) checkRoutes() error {
	if len(s.Out)+len(s.In) == 0 {
		return code.BadRequest.Errorf(`give "out" or "in" a filter, such as sensors/#`)
	}
	for _, prefix := range []string{s.LocalPrefix, s.RemotePrefix} {
		if prefix != "" && (!strings.HasSuffix(prefix, "/") || topic.CheckName(prefix) != nil) {
			return code.BadTopic.Errorf("the prefix %.100q must end in a slash and have no wildcard, such as site/7/", prefix)
		}
	}
	if s.RemoteQueue != "" {
		if err := hub.CheckName("queue", s.RemoteQueue); err != nil {
			return err
		}
	}
	return cmp.Or(CheckFilters(s.LocalOut()), CheckFilters(s.RemoteIn()), CheckFilters(prefixed(s.LocalPrefix, s.In)))
}

// CheckFilters returns an error unless a bridge can carry what the filters match.
func CheckFilters(filters []string) error {
	if len(filters) > maxFilters {
		return code.TooLarge.Errorf("a bridge takes %d filters each way; use wildcards", maxFilters)
	}
	for _, filter := range filters {
		if err := cmp.Or(topic.CheckSpelling(filter), topic.CheckFilter(filter)); err != nil {
			return err
		}
		if level, _, _ := strings.Cut(filter, "/"); level == "$reply" || level == "$queue" || level == "$share" {
			return code.BadTopic.Errorf("%.100q is an address and not a topic; replies cross by themselves, and remote_queue names a queue", filter)
		}
	}
	return nil
}

func (s *Settings) checkForKind() error {
	switch kind := s.Kind(); {
	case s.MaxBytesPerSecond != 0 && s.MaxBytesPerSecond < MinBytesPerSecond:
		return code.BadRequest.Errorf("max_bytes_per_second must be %d or more; leave it out for no cap", MinBytesPerSecond)
	case s.MQTTVersion != "" && (kind != MQTT || s.MQTTVersion != "5" && s.MQTTVersion != MQTT311):
		return code.BadRequest.Errorf(`mqtt_version is "5" or "3.1.1", and needs an mqtt(s):// url`)
	case s.RemoteQueue != "" && kind != Hub:
		return code.BadRequest.Errorf("remote_queue needs another hub's http(s):// url; for an AMQP queue, give its address as target")
	case s.Target+s.Source != "" && kind != AMQP:
		return code.BadRequest.Errorf("target and source need an amqp(s):// url")
	case kind == AMQP && (len(s.In) == 0) != (s.Source == ""):
		return code.BadRequest.Errorf("over AMQP, in and source go together: source is the address to receive from, such as /queues/commands")
	case kind == Hub && s.ClientID != "":
		return hub.CheckName("client", s.ClientID)
	}
	return nil
}

// Remote returns the URL of settings that have passed their check.
func (o *Options) Remote() *url.URL {
	u, _ := url.Parse(o.URL)
	return u
}

// Kind returns what the URL leads to.
func (o *Options) Kind() Kind { return schemes[o.Remote().Scheme].kind }

// Address returns the URL's host and port.
func (o *Options) Address() string {
	u := o.Remote()
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), schemes[u.Scheme].port))
}

// TLS returns how to secure the link, or nil if the URL says not to.
func (s *Settings) TLS() (*tls.Config, error) {
	u := s.Remote()
	if !schemes[u.Scheme].secure {
		if s.CA+s.Cert+s.CertKey != "" {
			return nil, code.BadRequest.Errorf("ca, cert and cert_key need a url that starts with %ss://", u.Scheme)
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: u.Hostname()}
	if s.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(s.CA)) {
			return nil, code.BadRequest.Errorf("ca holds no certificate; give the PEM text itself, not a path")
		}
	}
	if s.Cert+s.CertKey != "" {
		pair, err := tls.X509KeyPair([]byte(s.Cert), []byte(s.CertKey))
		if err != nil {
			return nil, code.BadRequest.Errorf("cert and cert_key must be the PEM texts of a certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
