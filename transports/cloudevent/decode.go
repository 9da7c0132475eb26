package cloudevent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// A Mode is a way of carrying events over HTTP.
type Mode int

// The modes of the HTTP binding.
const (
	None       Mode = iota // not a CloudEvent
	Binary                 // attributes in headers, data in the body
	Structured             // one event as the body
	Batch                  // a list of events as the body
)

// ModeOf tells from a request's headers how it carries events, if at all.
// An event in a format other than JSON is passed on as it is, which the binding allows.
func ModeOf(h http.Header) Mode {
	mediaType, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	switch mediaType = strings.ToLower(strings.TrimSpace(mediaType)); {
	case mediaType == BatchType:
		return Batch
	case mediaType == StructuredType:
		return Structured
	case h["Ce-Specversion"] != nil:
		return Binary
	}
	return None
}

// Decode returns the events of a request as messages that lack only a topic.
// The mode is not [None]. In binary mode the message shares body.
func Decode(mode Mode, h http.Header, body []byte) ([]message.Message, error) {
	if mode == Batch {
		return decodeBatch(body)
	}
	var m message.Message
	var err error
	if mode == Binary {
		m, err = decodeBinary(h, body)
	} else {
		m, err = decodeStructured(body)
	}
	if err != nil {
		return nil, err
	}
	return []message.Message{m}, nil
}

func decodeBinary(h http.Header, body []byte) (message.Message, error) {
	e := Event{ContentType: h.Get("Content-Type"), Data: body}
	for header, values := range h {
		name, ok := strings.CutPrefix(strings.ToLower(header), prefix)
		if !ok {
			continue
		}
		value := decodeHeader(values[0])
		if len(values) > 1 || !utf8.ValidString(value) {
			return message.Message{}, code.BadRequest.Errorf("send the header %.40q once, as percent-encoded UTF-8", header)
		}
		e.Attributes = append(e.Attributes, message.Header{Name: name, Value: value})
	}
	return e.message()
}

// As RFC 7230, section 3.2.6, has them: a backslash stands for the character after it.
var quotedString, quotedPair = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"$`), regexp.MustCompile(`\\(.)`)

// decodeHeader undoes quoting and then percent-encoding. Several SDKs do
// neither, so a value that is not well encoded stands for itself.
func decodeHeader(value string) string {
	if quoted := quotedString.FindStringSubmatch(value); quoted != nil {
		value = quotedPair.ReplaceAllString(quoted[1], "$1")
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

func decodeBatch(body []byte) ([]message.Message, error) {
	malformed := code.BadRequest.Errorf("a batch of CloudEvents must be one JSON list")
	list := json.NewDecoder(bytes.NewReader(body))
	if open, _ := list.Token(); open != json.Delim('[') || !json.Valid(body) {
		return nil, malformed
	}
	var messages []message.Message
	for list.More() {
		if len(messages) == message.MaxBatchItems {
			return nil, code.TooLarge.Errorf("a batch may hold at most %d events; split it over several requests", message.MaxBatchItems)
		}
		var event json.RawMessage
		if list.Decode(&event) != nil {
			return nil, malformed
		}
		m, err := decodeStructured(event)
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", len(messages), err)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func decodeStructured(body []byte) (message.Message, error) {
	var members map[string]json.RawMessage
	if !utf8.Valid(body) || json.Unmarshal(body, &members) != nil {
		return message.Message{}, code.BadRequest.Errorf("a structured CloudEvent must be one JSON object in UTF-8")
	}
	var e Event
	for name, raw := range members {
		if name == "data" || name == "data_base64" || !isSet(raw) {
			continue
		}
		value, ok := canonical(raw)
		switch {
		case !ok:
			return message.Message{}, code.BadRequest.Errorf("the attribute %.40q must be a string, a number or a boolean", name)
		case name == "datacontenttype":
			e.ContentType = value
		default:
			e.Attributes = append(e.Attributes, message.Header{Name: name, Value: value})
		}
	}
	if err := e.setData(members["data"], members["data_base64"]); err != nil {
		return message.Message{}, err
	}
	return e.message()
}

func (e *Event) setData(data, dataBase64 json.RawMessage) error {
	switch {
	case isSet(data) && isSet(dataBase64):
		return code.BadRequest.Errorf("send data or data_base64, not both")
	case isSet(dataBase64):
		if json.Unmarshal(dataBase64, &e.Data) != nil {
			return code.BadRequest.Errorf("data_base64 must be a string of standard base64")
		}
	case data != nil:
		e.Data = data
		if e.ContentType == "" {
			e.ContentType = "application/json" // implied here, and the format asks that it be said elsewhere
		} else if text, ok := canonical(data); ok && !isJSON(e.ContentType) {
			e.Data = []byte(text)
		}
	}
	return nil
}

func isSet(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }

// canonical returns the string form of a JSON value that is not a list or object.
func canonical(raw json.RawMessage) (string, bool) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text, true
	}
	return string(raw), raw[0] != '{' && raw[0] != '['
}
