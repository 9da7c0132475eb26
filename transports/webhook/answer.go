package webhook

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The bounds on how long a Retry-After header holds an endpoint.
const (
	minHold = time.Second
	maxHold = time.Hour
)

// defaultRetry adds up to 72 hours.
var defaultRetry = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 45 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 12 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

var errAbandoned = errors.New("abandoned: the hub stopped, or the webhook was changed")

// An Outcome is what the hub makes of an endpoint's answer.
type Outcome string

// The outcomes of a request.
const (
	Delivered Outcome = "delivered" // 2xx
	Invalid   Outcome = "invalid"   // 400, 413 or 422: no retry could help
	Gone      Outcome = "gone"      // 410: the queue is paused
	Deferred  Outcome = "deferred"  // asked to come back later, or abandoned; no attempt is used
	Failed    Outcome = "failed"    // anything else
)

// An answer is what came of one request: a status or an error.
type answer struct {
	started time.Time
	took    time.Duration
	status  int
	header  http.Header
	excerpt string
	err     error
}

func (a *answer) outcome() Outcome {
	switch a.status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return Invalid
	case http.StatusGone:
		return Gone
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		if a.hold() > 0 {
			return Deferred
		}
	}
	switch {
	case a.status/100 == 2:
		return Delivered
	case errors.Is(a.err, errAbandoned):
		return Deferred
	}
	return Failed
}

// hold returns how long the endpoint asked to be left alone, or zero.
func (a *answer) hold() time.Duration {
	if a.status/100 == 2 {
		return 0
	}
	value := a.header.Get("Retry-After")
	var asked time.Duration
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		asked = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		asked = date.Sub(a.started.Add(a.took))
	} else {
		return 0
	}
	return min(max(asked, minHold), maxHold)
}

// unreachable reports a failure that came before any of the message was sent.
func (a *answer) unreachable() bool {
	op, ok := errors.AsType[*net.OpError](a.err)
	return ok && op.Op == "dial"
}

// summary says what went wrong, without the endpoint's own words.
func (a *answer) summary() string {
	switch {
	case a.err != nil:
		return a.err.Error()
	case a.status/100 == 3:
		return fmt.Sprintf("HTTP %d (redirects are not followed)", a.status)
	}
	return fmt.Sprintf("HTTP %d", a.status)
}

// description is what a dead or invalid message carries.
func (a *answer) description() string {
	if excerpt := strings.TrimSpace(a.excerpt); excerpt != "" {
		return a.summary() + ": " + strings.ToValidUTF8(excerpt, "?")
	}
	return a.summary()
}

// retryDelay returns the wait after the given attempt, stretched by up to a
// fifth so that messages which failed together do not come back together.
func retryDelay(schedule []time.Duration, attempt int) time.Duration {
	delay := schedule[min(max(attempt, 1), len(schedule))-1]
	return delay + rand.N(delay/5+1)
}
