package envelope

import (
	"encoding/json"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// How long a request waits for its reply.
const (
	DefaultRequestTimeout = 10 * time.Second
	MaxRequestTimeout     = 2 * time.Minute
)

// ProblemType is the media type of a [Problem].
const ProblemType = "application/problem+json"

// A Problem is an HTTP error as RFC 9457 has it. It wraps its Code.
type Problem struct {
	Title  string    `json:"title"`
	Status int       `json:"status"`
	Code   code.Code `json:"code"`
	Detail string    `json:"detail"`
	// Failed is set when every receipt of a [Settlement] failed.
	Failed []Failed `json:"failed,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }
func (p *Problem) Unwrap() error { return p.Code }

// Published answers a publish. A volatile or delayed message has no cursor.
type Published struct {
	ID        string `json:"id,omitempty"`
	Cursor    string `json:"cursor,omitempty"`
	Duplicate bool   `json:"duplicate,omitempty"`
}

// A Commit publishes and acknowledges, all or nothing.
type Commit struct {
	ID      string     `json:"id,omitempty"`
	Publish []Envelope `json:"publish,omitempty"`
	Ack     []string   `json:"ack,omitempty"`
}

// Committed answers a [Commit]. A repeated one lists nothing as published.
type Committed struct {
	Published []Published `json:"published,omitempty"`
	Duplicate bool        `json:"duplicate,omitempty"`
}

// A Settlement acknowledges, releases, extends or rejects leased messages.
type Settlement struct {
	Receipts    []string  `json:"receipts"`
	Delay       *Duration `json:"delay,omitempty"`       // of a release
	Lease       *Duration `json:"lease,omitempty"`       // of an extension
	Description string    `json:"description,omitempty"` // of a release or rejection
}

// Receipts is the body of a receive: the last batch, which is acknowledged first.
type Receipts struct {
	Ack []string `json:"ack,omitempty"`
}

// Settled answers a [Settlement].
type Settled struct {
	Failed []Failed `json:"failed"`
}

// Failed says why one receipt could not be settled.
type Failed struct {
	Receipt string    `json:"receipt"`
	Code    code.Code `json:"code"`
	Detail  string    `json:"detail,omitempty"`
}

// A Page is part of the history or of a queue, oldest first.
type Page struct {
	Messages []Envelope `json:"messages"`
	Next     string     `json:"next,omitempty"`
	More     bool       `json:"more"`
	Gap      bool       `json:"gap"`
}

// A Position is a place in the hub's order.
type Position struct {
	Cursor string `json:"cursor"`
}

// Members lists who is present on a topic.
type Members struct {
	Members []Member `json:"members"`
}

// A Member is one identity on a topic, over all its connections.
type Member struct {
	Name        string          `json:"name"`
	Info        json.RawMessage `json:"info,omitempty"`
	Since       time.Time       `json:"since"`
	Connections int             `json:"connections"`
}
