// Package cloudevent maps CloudEvents 1.0 to messages and back, so that an
// event leaves the hub with the attributes that it came with.
//
// The data is the body, and datacontenttype is the content type. Every other
// attribute NAME is the header "ce-NAME", in its canonical string form.
package cloudevent

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// The media types of one event, and of a list of them, in the JSON format.
const (
	StructuredType = "application/cloudevents+json"
	BatchType      = "application/cloudevents-batch+json"
)

// DefaultType is the type of a message that was not published as an event.
const DefaultType = "hubbub.message"

const (
	prefix      = "ce-"
	specVersion = "1.0"
)

// An Event is a CloudEvent.
type Event struct {
	Attributes  envelope.Headers // all but datacontenttype, each once
	ContentType string
	Data        []byte
}

// From returns m as an event. A message that was published as one keeps its
// attributes; any other is given the id and source, and its topic as subject.
// A "ce-" header that would make the event invalid is left out.
func From(m *message.Message, id, source string) Event {
	e := Event{ContentType: m.ContentType, Data: m.Body}
	seen := map[string]bool{}
	set := func(name, value string) {
		if !seen[name] && checkAttribute(name, value) == nil {
			seen[name] = true
			e.Attributes = append(e.Attributes, message.Header{Name: name, Value: value})
		}
	}
	for _, h := range m.Headers {
		if name, ok := strings.CutPrefix(h.Name, prefix); ok {
			set(name, h.Value)
		}
	}
	if e.check() == nil {
		return e
	}
	fill := func(name, value string) {
		if value != "" {
			set(name, value)
		}
	}
	fill("specversion", specVersion)
	fill("id", id)
	fill("source", source)
	fill("type", DefaultType)
	fill("subject", m.Topic)
	if !m.Time.IsZero() {
		fill("time", m.Time.UTC().Format(time.RFC3339Nano))
	}
	fill("partitionkey", m.Key)
	fill("traceparent", envelope.Headers(m.Headers).Get("traceparent"))
	fill("tracestate", envelope.Headers(m.Headers).Get("tracestate"))
	return e
}

// SetHeaders writes the event in binary mode, in which Data is the body.
func (e Event) SetHeaders(h http.Header) {
	for _, a := range e.Attributes {
		h.Set(prefix+a.Name, percentEncode(a.Value))
	}
	if e.ContentType != "" && httpguts.ValidHeaderFieldValue(e.ContentType) {
		h.Set("Content-Type", e.ContentType)
	}
}

// AppendJSON appends the event in the JSON format. Data that is declared to be
// JSON is embedded as it stands.
func (e Event) AppendJSON(dst []byte) []byte {
	separator := byte('{')
	for _, a := range e.Attributes {
		dst = envelope.AppendString(append(dst, separator), a.Name)
		dst = envelope.AppendString(append(dst, ':'), a.Value)
		separator = ','
	}
	dst = envelope.AppendField(dst, "datacontenttype", e.ContentType)
	isText := utf8.Valid(e.Data)
	switch {
	case len(e.Data) == 0:
	case isText && isJSON(e.ContentType) && json.Valid(e.Data):
		dst = append(append(dst, `,"data":`...), e.Data...)
	case isText && !isJSON(e.ContentType):
		dst = envelope.AppendField(dst, "data", string(e.Data))
	default:
		dst = envelope.AppendField(dst, "data_base64", base64.StdEncoding.EncodeToString(e.Data))
	}
	return append(dst, '}')
}

// message returns the event as a message that lacks only a topic.
func (e Event) message() (message.Message, error) {
	if err := e.check(); err != nil {
		return message.Message{}, err
	}
	m := message.Message{
		// An id is unique only within its source, which as a URI should have no spaces.
		ID:          strings.ReplaceAll(e.Attributes.Get("source"), " ", "%20") + " " + e.Attributes.Get("id"),
		Key:         e.Attributes.Get("partitionkey"),
		ContentType: e.ContentType,
		Body:        e.Data,
	}
	for _, a := range e.Attributes {
		m.Headers = append(m.Headers, message.Header{Name: prefix + a.Name, Value: a.Value})
	}
	slices.SortFunc(m.Headers, func(a, b message.Header) int { return strings.Compare(a.Name, b.Name) })
	return m, nil
}

var required = []string{"specversion", "id", "source", "type"}

func (e Event) check() error {
	for _, name := range required {
		if e.Attributes.Get(name) == "" {
			return errLacks(name)
		}
	}
	for _, a := range e.Attributes {
		if err := checkAttribute(a.Name, a.Value); err != nil {
			return err
		}
	}
	return nil
}

func errLacks(name string) error {
	return code.BadRequest.Errorf("a CloudEvent needs the attribute %q", name)
}

func checkAttribute(name, value string) error {
	switch {
	case !isAttribute(name):
		return code.BadRequest.Errorf("%.40q cannot name a CloudEvents attribute here; use lower-case letters and digits", name)
	case value == "" && slices.Contains(required, name):
		return errLacks(name)
	case name == "specversion" && value != specVersion:
		return code.BadRequest.Errorf("CloudEvents %.20q is not supported; send specversion %q", value, specVersion)
	case name == "time":
		if _, err := time.Parse(time.RFC3339, strings.ToUpper(value)); err != nil {
			return code.BadRequest.Errorf(`the attribute "time" must be a time such as "2030-01-31T12:00:00Z"`)
		}
	}
	return nil
}

func isAttribute(name string) bool {
	return name != "" && name != "data" && name != "datacontenttype" &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// isJSON reports whether the JSON format holds such data as JSON, as it does
// when no type is declared.
func isJSON(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return contentType == "" || strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

// percentEncode follows section 3.1.3.2 of the HTTP binding.
func percentEncode(value string) string {
	encoded := make([]byte, 0, len(value))
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || c == '"' || c == '%' {
			encoded = fmt.Appendf(encoded, "%%%02X", c)
		} else {
			encoded = append(encoded, c)
		}
	}
	return string(encoded)
}
