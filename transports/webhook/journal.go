package webhook

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// A journal keeps this many successes and as many other attempts, so that a
// flood of the first cannot wash out the second.
const keptAttempts = 50

// An Attempt is one request to an endpoint.
type Attempt struct {
	Time      time.Time `json:"time"`
	Outcome   Outcome   `json:"outcome"`
	Status    int       `json:"status,omitempty"`
	Error     string    `json:"error,omitempty"`
	Millis    float64   `json:"duration_ms"`
	Response  string    `json:"response,omitempty"` // its start
	WebhookID string    `json:"webhook_id"`
	Topic     string    `json:"topic"`    // of the first message
	Attempt   int       `json:"attempt"`  // likewise
	Messages  int       `json:"messages"` // how many it carried
}

// The states of an endpoint's breaker.
const (
	BreakerClosed = "closed"
	BreakerOpen   = "open" // the endpoint is taken to be down
)

// Status is how an endpoint has fared on this node since the hub started.
type Status struct {
	Breaker string `json:"breaker"`
	// NextTry is when the hub will send again, if it is holding back.
	NextTry   time.Time `json:"next_try,omitzero"`
	LastError string    `json:"last_error,omitempty"`
	// Requests counts requests by outcome.
	Requests map[Outcome]uint64 `json:"requests"`
}

// A journal is what others may read of a running endpoint.
type journal struct {
	mu                sync.Mutex
	successes, others ring
	requests          map[Outcome]uint64
	open              bool
	nextTry           time.Time
	lastError         string
}

func (j *journal) record(p *post, outcome Outcome) Attempt {
	attempt := Attempt{
		Time: p.started.UTC(), Outcome: outcome, Status: p.status, Millis: float64(p.took.Microseconds()) / 1000, Response: p.excerpt,
		WebhookID: p.id, Attempt: p.messages[0].Attempt, Messages: len(p.messages),
		Topic: strings.Clone(p.messages[0].Topic), // or the log would pin the frame that it points into
	}
	if p.err != nil {
		attempt.Error = p.err.Error()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.requests == nil {
		j.requests = map[Outcome]uint64{}
	}
	j.requests[outcome]++
	if outcome == Delivered {
		j.successes.add(attempt)
	} else {
		j.others.add(attempt)
		j.lastError = p.summary()
	}
	return attempt
}

func (j *journal) setState(open bool, nextTry time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open, j.nextTry = open, nextTry
}

func (j *journal) setError(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastError = text
}

func (j *journal) status() Status {
	j.mu.Lock()
	defer j.mu.Unlock()
	status := Status{Breaker: BreakerClosed, LastError: j.lastError, Requests: map[Outcome]uint64{}}
	if j.open {
		status.Breaker = BreakerOpen
	}
	if j.nextTry.After(time.Now()) {
		status.NextTry = j.nextTry.UTC()
	}
	for _, outcome := range []Outcome{Delivered, Invalid, Gone, Deferred, Failed} {
		status.Requests[outcome] = j.requests[outcome]
	}
	return status
}

// attempts returns the kept attempts, newest first.
func (j *journal) attempts() []Attempt {
	j.mu.Lock()
	all := append(append([]Attempt{}, j.successes.items...), j.others.items...)
	j.mu.Unlock()
	slices.SortFunc(all, func(a, b Attempt) int { return b.Time.Compare(a.Time) })
	return all
}

type ring struct {
	items  []Attempt
	oldest int
}

func (r *ring) add(a Attempt) {
	if len(r.items) < keptAttempts {
		r.items = append(r.items, a)
		return
	}
	r.items[r.oldest] = a
	r.oldest = (r.oldest + 1) % keptAttempts
}
