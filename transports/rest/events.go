package rest

import (
	"fmt"
	"net/http"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

const (
	// EventStreamType is the media type of server-sent events.
	EventStreamType = "text/event-stream"
	// EventRetry opens a stream of them, and has its client come back after a second.
	EventRetry = "retry: 1000\n"
)

// AppendEventsEnd appends a comment that says why a stream of events ends.
// No empty line follows it: in a stream that has given no id yet, that would
// clear the client's last event id (HTML, "Interpreting an event stream").
func AppendEventsEnd(dst []byte, cause error) []byte {
	dst = fmt.Appendf(dst, ": ended, %s: ", code.Of(cause))
	return append(envelope.AppendString(dst, cause.Error()), '\n')
}

// putOffEventSource reports whether it has answered r. An EventSource gives up
// for good after a 503, but comes back after a stream that ends.
func putOffEventSource(w http.ResponseWriter, r *http.Request, err error) bool {
	if code.Of(err) != code.Unavailable || r.Method != http.MethodGet || r.Header.Get("Accept") != EventStreamType {
		return false
	}
	Write(w, http.StatusOK, EventStreamType, AppendEventsEnd([]byte(EventRetry), err))
	return true
}
