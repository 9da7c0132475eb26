package envelope

import (
	"encoding/json"
	"time"
)

// What a queue does when it holds MaxMessages.
const (
	OverflowRefuse     = "refuse"
	OverflowDropOldest = "drop_oldest"
)

// QueueSettings create or change a queue. A zero field takes its default.
type QueueSettings struct {
	Topics      []string        `json:"topics,omitempty"`
	Lease       Duration        `json:"lease,omitempty"`
	MaxAttempts int             `json:"max_attempts,omitempty"`
	Retry       []Duration      `json:"retry,omitempty"`
	Where       string          `json:"where,omitempty"`
	TTL         Duration        `json:"ttl,omitempty"`
	MaxMessages int             `json:"max_messages,omitempty"`
	Overflow    string          `json:"overflow,omitempty"`
	Webhook     json.RawMessage `json:"webhook,omitempty"`
	// Start fills a new queue from the history.
	Start *Point `json:"start,omitempty"`
}

// A Point is a place in the history. The zero Point is its start.
type Point struct {
	After string     `json:"after,omitempty"`
	Since *time.Time `json:"since,omitempty"`
}

// A Queue is a queue's settings and what it holds.
type Queue struct {
	Name string `json:"name"`
	QueueSettings
	Paused    bool        `json:"paused"`
	Ready     int         `json:"ready"`
	Leased    int         `json:"leased"`
	Delayed   int         `json:"delayed"`
	Dead      int         `json:"dead"`
	Invalid   int         `json:"invalid"`
	Consumers int         `json:"consumers"`
	OldestAge Duration    `json:"oldest_age"`
	Totals    QueueTotals `json:"totals"`
}

// QueueTotals count messages since the queue was created.
type QueueTotals struct {
	Added        uint64 `json:"added"`
	Acked        uint64 `json:"acked"`
	Dead         uint64 `json:"dead"`
	Invalid      uint64 `json:"invalid"`
	Dropped      uint64 `json:"dropped"`
	FilterErrors uint64 `json:"filter_errors"`
}

// Queues lists queues by name.
type Queues struct {
	Queues []Queue `json:"queues"`
}

// A Redrive picks dead or invalid messages. With neither list it picks all.
type Redrive struct {
	Cursors []string `json:"cursors,omitempty"`
	IDs     []string `json:"ids,omitempty"`
}

// Redriven answers a [Redrive].
type Redriven struct {
	Redriven int `json:"redriven"`
}

// Purged answers a purge.
type Purged struct {
	Purged int `json:"purged"`
}

// Rewound answers a rewind.
type Rewound struct {
	Added int `json:"added"`
}
