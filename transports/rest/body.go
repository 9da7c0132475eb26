package rest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// JSONType is the media type of the API's answers.
const JSONType = "application/json"

// MaxJSONBytes leaves room for the largest batch to be escaped or in base64.
const MaxJSONBytes = 2 * message.MaxBatchBytes

const (
	// transferTimeout is how long a client has to send a body, or to take one.
	transferTimeout = time.Minute
	maxPooledBytes  = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxPooledBytes {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// ReadBody passes r's body to use, which must not keep it. Memory follows what
// has arrived, not the length that the client claims.
func ReadBody(r *http.Request, maxBytes int, use func(body []byte) error) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return code.BadRequest.Errorf("Content-Encoding %.20q is not supported; send the body as it is", encoding)
	}
	if r.ContentLength <= int64(maxBytes) {
		buffer := buffers.Get().(*bytes.Buffer)
		defer recycle(buffer)
		if _, err := buffer.ReadFrom(io.LimitReader(r.Body, int64(maxBytes)+1)); err != nil {
			return code.BadRequest.Errorf("the body did not arrive whole within %s; send it again", envelope.FormatDuration(transferTimeout))
		}
		if buffer.Len() <= maxBytes {
			return use(buffer.Bytes())
		}
	}
	return code.TooLarge.Errorf("the body is over the limit of %d bytes; split it, or send a link to it", maxBytes)
}

// ReadJSON decodes r's body strictly into v, whatever its Content-Type says.
// An empty body leaves v as it is.
func ReadJSON(r *http.Request, v any) error {
	return ReadBody(r, MaxJSONBytes, func(body []byte) error { return parseBody(envelope.Parse, body, v) })
}

// ViewJSON is [ReadJSON] without copies: v is valid only while use runs.
func ViewJSON(r *http.Request, v any, use func() error) error {
	return ReadBody(r, MaxJSONBytes, func(body []byte) error {
		if err := parseBody(envelope.ParseView, body, v); err != nil {
			return err
		}
		return use()
	})
}

func parseBody(parse func([]byte, any) error, body []byte, v any) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	return parse(bytes.TrimPrefix(body, []byte("\uFEFF")), v)
}

// WriteJSON answers with v. If v cannot be encoded it writes nothing.
func WriteJSON(w http.ResponseWriter, status int, v any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body) // the envelope's is faster, but knows no omitzero
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	if err == nil {
		Write(w, status, JSONType, body.Bytes())
	}
	return err
}

// WriteFields answers 200 with a JSON object of the fields that encode appends.
func WriteFields(w http.ResponseWriter, encode func(dst []byte) []byte) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	body := append(encode(append(buffer.AvailableBuffer(), '{')), '}', '\n')
	Write(w, http.StatusOK, JSONType, body)
	*buffer = *bytes.NewBuffer(body) // keep what it has grown to
}

// Write answers with body.
func Write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = WritePart(w, body) // fails only if the client has gone
}

// WritePart writes the next part of an answer, and gives up on a client that does not read it.
func WritePart(w http.ResponseWriter, part []byte) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	_, err := w.Write(part)
	return err
}
