package rest

import (
	"context"
	"errors"
	"net/http"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

var statuses = map[code.Code]int{
	code.BadRequest:     http.StatusBadRequest,
	code.BadTopic:       http.StatusBadRequest,
	code.BadCursor:      http.StatusBadRequest,
	code.BadReceipt:     http.StatusBadRequest,
	code.Unauthorized:   http.StatusUnauthorized,
	code.Forbidden:      http.StatusForbidden,
	code.NotFound:       http.StatusNotFound,
	code.UnknownQueue:   http.StatusNotFound,
	code.Conflict:       http.StatusConflict,
	code.LeaseLost:      http.StatusConflict,
	code.TakenOver:      http.StatusConflict,
	code.Disconnected:   http.StatusConflict,
	code.Gap:            http.StatusGone,
	code.TooLarge:       http.StatusRequestEntityTooLarge,
	code.InvalidMessage: http.StatusUnprocessableEntity,
	code.QueueFull:      http.StatusTooManyRequests,
	code.LimitReached:   http.StatusTooManyRequests,
	code.Unavailable:    http.StatusServiceUnavailable,
	code.OutcomeUnknown: http.StatusServiceUnavailable,
	code.Timeout:        http.StatusGatewayTimeout,
	code.StoreFull:      http.StatusInsufficientStorage,
}

// Status returns the HTTP status that goes with c.
func Status(c code.Code) int {
	if status, ok := statuses[c]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// NewProblem returns err as a problem with the given status.
func NewProblem(status int, err error) *envelope.Problem {
	return &envelope.Problem{Title: http.StatusText(status), Status: status, Code: code.Of(err), Detail: err.Error()}
}

// Fail answers r with err. The text of an error without a code goes to the
// log instead, since it was not written for strangers.
func (rt *Router) Fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case putOffEventSource(w, r, err):
		return
	case code.Of(err) != code.Internal:
	case errors.Is(err, context.Canceled):
		err = code.OutcomeUnknown.Errorf("the request was cut short; repeat it under the same id")
	default:
		rt.config.Logger.Error("request failed", "route", r.Pattern, "address", r.RemoteAddr, "error", err)
		err = code.Internal.Errorf("the hub failed; its log says why")
	}
	WriteProblem(w, NewProblem(Status(code.Of(err)), err))
}

// WriteProblem answers with p.
func WriteProblem(w http.ResponseWriter, p *envelope.Problem) {
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="hubbub"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	body, _ := envelope.Append(nil, p) // strings and numbers cannot fail
	Write(w, p.Status, envelope.ProblemType, append(body, '\n'))
}
