package envelope

import (
	"reflect"

	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// Headers are ordered pairs. In JSON they are an object of strings, with a
// list of strings where a name repeats.
type Headers []message.Header

// Get returns the first value of the named header, or "".
func (h Headers) Get(name string) string {
	for _, header := range h {
		if header.Name == name {
			return header.Value
		}
	}
	return ""
}

// MarshalJSON implements [json.Marshaler].
func (h Headers) MarshalJSON() ([]byte, error) { return h.appendJSON(nil), nil }

// appendJSON writes names in the order in which they first appear.
func (h Headers) appendJSON(dst []byte) []byte {
	// next[i] is the index of the next header with the name of h[i], or zero.
	// With up to eight headers, neither it nor the map is allocated.
	next := append(make([]int, 0, 8), make([]int, len(h))...)
	first := map[string]int{}
	for i := len(h) - 1; i >= 0; i-- {
		next[i] = first[h[i].Name]
		first[h[i].Name] = i
	}
	dst = append(dst, '{')
	for i, header := range h {
		if first[header.Name] != i {
			continue
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendString(dst, header.Name), ':')
		if next[i] == 0 {
			dst = AppendString(dst, header.Value)
			continue
		}
		dst = AppendString(append(dst, '['), header.Value)
		for j := next[i]; j != 0; j = next[j] {
			dst = AppendString(append(dst, ','), h[j].Value)
		}
		dst = append(dst, ']')
	}
	return append(dst, '}')
}

// UnmarshalJSON keeps the order of the object, which a map would lose.
func (h *Headers) UnmarshalJSON(data []byte) error {
	*h = nil
	if string(data) == "null" {
		return nil
	}
	var name string
	size := 0
	for t := json.NewTokenizer(data); t.Next(); {
		isString := t.Kind().Class() == json.String
		switch {
		case isString && t.IsKey:
			name = string(t.String())
		case isString && t.Depth > 0:
			value := string(t.String())
			if size += len(name) + len(value) + 2; size > message.MaxHeaderBytes {
				return code.TooLarge.Errorf("headers are limited to %d bytes; move the rest into the body", message.MaxHeaderBytes)
			}
			*h = append(*h, message.Header{Name: name, Value: value})
		case t.Delim == '{' && t.Depth == 0, t.Delim == '[' && t.Depth == 1:
		case t.Delim == 0, t.Delim == '{', t.Delim == '[':
			return &json.UnmarshalTypeError{Value: "headers", Type: reflect.TypeFor[Headers]()}
		}
	}
	return nil
}
