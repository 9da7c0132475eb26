package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// maxDepth leaves room for any real JSON Schema.
const maxDepth = 100

// The decoder would put U+FFFD in their place, and so change the message.
var errNotUTF8 = code.BadRequest.Errorf("JSON must be UTF-8 with no lone surrogate; send other bytes as body_base64")

// Unmarshal reads what a hub sent. It passes over fields that it does not
// know, which a newer hub may have added.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

// Parse reads what a client sent, strictly. Its errors say what to send
// instead. It keeps no part of data.
func Parse(data []byte, v any) error { return parse(data, v, 0) }

// ParseView is [Parse], but v's strings may share data's memory.
func ParseView(data []byte, v any) error { return parse(data, v, json.DontCopyString) }

func parse(data []byte, v any, flags json.ParseFlags) error {
	if !utf8.Valid(data) {
		return errNotUTF8
	}
	if err := checkBounds(data); err != nil {
		return err
	}
	rest, err := json.Parse(data, v, flags|json.DisallowUnknownFields|json.DontMatchCaseInsensitiveStructFields)
	if err != nil {
		return explain(err, reflect.TypeOf(v))
	}
	if len(rest) > 0 {
		return code.BadRequest.Errorf("send one JSON object and nothing after it")
	}
	return nil
}

// checkBounds refuses what would cost the decoder far more memory than it
// took to send: deep nesting, and a batch of too many items.
func checkBounds(data []byte) error {
	depth, items := 0, 0 // items stays zero outside a top-level field's list
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			var err error
			if i, err = endOfString(data, i); err != nil {
				return err
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return code.TooLarge.Errorf("JSON may be nested at most %d deep", maxDepth)
			}
			if c == '[' && items == 0 && depth <= 2 {
				items = 1
			}
		case '}', ']':
			if depth--; depth < 2 {
				items = 0
			}
		case ',':
			if depth == 2 && items > 0 {
				if items++; items > message.MaxBatchItems {
					return code.TooLarge.Errorf("a list may hold at most %d items; split it over several requests", message.MaxBatchItems)
				}
			}
		}
	}
	return nil
}

// endOfString returns the index of the quote that closes the one at open.
func endOfString(data []byte, open int) (int, error) {
	text := data[open+1:]
	if n := bytes.IndexByte(text, '"'); n >= 0 && bytes.IndexByte(text[:n], '\\') < 0 {
		return open + 1 + n, nil
	}
	i := 0
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] != '\\' {
			continue
		}
		if first := escapedRune(text[i:]); utf16.IsSurrogate(first) {
			if i += len(`\uD83D`); utf16.DecodeRune(first, escapedRune(text[i:])) == utf8.RuneError {
				return 0, errNotUTF8
			}
		}
		i++
	}
	return open + 1 + i, nil
}

// escapedRune returns the value of the \uXXXX that text starts with, or zero.
func escapedRune(text []byte) rune {
	var value [2]byte
	if len(text) < len(`\uD83D`) || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	_, _ = hex.Decode(value[:], text[2:6]) // the decoder reports bad digits
	return rune(value[0])<<8 | rune(value[1])
}

var listIndex = regexp.MustCompile(`\.(\d+)`)

// explain rewords a decoder's error for someone who knows JSON but not Go.
func explain(err error, target reflect.Type) error {
	if code.Of(err) != code.Internal {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := listIndex.ReplaceAllString(wrong.Field, "[$1]")
		if field == "" {
			field = "the JSON"
		}
		if strings.HasSuffix(field, "body") {
			return code.BadRequest.Errorf("%s must be a string; to send JSON, put its text in the string", field)
		}
		return code.BadRequest.Errorf("%.100s must be %s", field, describe(wrong.Type))
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return code.BadRequest.Errorf("a _base64 field must be standard base64 with padding: %w", err)
	}
	detail := strings.TrimPrefix(err.Error(), "json: ")
	if strings.HasPrefix(detail, "unknown field") {
		return code.BadRequest.Errorf("%.100s; the fields are: %s", detail, fieldNames(target))
	}
	return code.BadRequest.Errorf("malformed JSON: %.200s", detail)
}

func describe(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[Duration]():
		return durationForm
	case reflect.TypeFor[Headers]():
		return "an object whose values are strings or lists of strings"
	case reflect.TypeFor[time.Time]():
		return `a time such as "2030-01-31T12:00:00Z"`
	case reflect.TypeFor[[]byte]():
		return "a string of base64"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}

// fieldNames lists the JSON fields of t, with those of nested objects in braces.
func fieldNames(t reflect.Type) string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return ""
	}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if nested := fieldNames(field.Type); nested != "" {
			name += " {" + nested + "}"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
