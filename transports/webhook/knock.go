package webhook

import (
	"context"
	"errors"
	"net/http"
)

// A knock is a request without a message. When a gateway's error or a silence
// meets only one or two messages, the breaker cannot tell whether they or the
// endpoint are at fault. A knock that fails in the same way settles it.
type knock uint8

const (
	notKnocked knock = iota
	knockAnswered
	knockUnanswered
)

// knockFromAttempt spares endpoints the knock for a failure that soon passes.
const knockFromAttempt = 5

// unanswered reports a request that the application behind the URL may never have seen.
func (a *answer) unanswered() bool {
	switch a.status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return a.err != nil && !errors.Is(a.err, errAbandoned)
}

// knock follows up p, which has been sent, if it is in doubt.
func (t *target) knock(ctx context.Context, p *post) {
	if !p.inDoubt || p.outcome() != Failed || !p.unanswered() || p.unreachable() {
		return
	}
	switch a := t.exchange(ctx, http.MethodOptions, t.template.Header.Clone(), nil); {
	case a.unanswered():
		p.knock = knockUnanswered
	case a.err == nil:
		p.knock = knockAnswered
	}
}
