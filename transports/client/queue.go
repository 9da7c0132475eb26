package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

type (
	// QueueSettings configure a queue. A zero field is the hub's default.
	QueueSettings = envelope.QueueSettings
	// A Queue is a queue's settings and counts.
	Queue = envelope.Queue
	// A Point is a place in the history. The zero Point is its start.
	Point = envelope.Point
	// A Selection picks messages by cursor or by id. The zero Selection is all of them.
	Selection = envelope.Redrive
	// A Duration is a [time.Duration] that reads as "30s" or "7d" in JSON.
	Duration = envelope.Duration
)

func queuePath(name string) string { return "/v1/queues/" + url.PathEscape(name) }

// PutQueue creates a queue, or replaces all its settings and keeps its messages.
func (c *Client) PutQueue(ctx context.Context, name string, settings QueueSettings) (Queue, error) {
	return ask[Queue](ctx, c, http.MethodPut, queuePath(name), &settings)
}

// Queue describes one queue.
func (c *Client) Queue(ctx context.Context, name string) (Queue, error) {
	return ask[Queue](ctx, c, http.MethodGet, queuePath(name), nil)
}

// Queues describes the queues that the client may consume.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	list, err := ask[envelope.Queues](ctx, c, http.MethodGet, "/v1/queues", nil)
	return list.Queues, err
}

// DeleteQueue deletes a queue and all its messages, the dead and the invalid too.
func (c *Client) DeleteQueue(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, queuePath(name), nil, nil)
}

// Peek looks at a queue's messages after a cursor, which may be empty, without leasing them.
func (c *Client) Peek(ctx context.Context, name, after string, limit int) (Page, error) {
	return ask[Page](ctx, c, http.MethodGet, queuePath(name)+"/messages"+query{}.text("after", after).number("limit", limit).String(), nil)
}

// PauseQueue stops a queue from handing out messages. It still takes them in.
func (c *Client) PauseQueue(ctx context.Context, name string) error {
	return c.post(ctx, queuePath(name)+"/pause", nil, nil)
}

// ResumeQueue undoes [Client.PauseQueue].
func (c *Client) ResumeQueue(ctx context.Context, name string) error {
	return c.post(ctx, queuePath(name)+"/resume", nil, nil)
}

// PurgeQueue drops a queue's messages, and returns how many there were.
func (c *Client) PurgeQueue(ctx context.Context, name string) (int, error) {
	answer, err := ask[envelope.Purged](ctx, c, http.MethodPost, queuePath(name)+"/purge", nil)
	return answer.Purged, err
}

// Redrive moves messages from NAME:dead or NAME:invalid, whichever is named,
// back to NAME with fresh attempts. It returns how many it moved.
func (c *Client) Redrive(ctx context.Context, name string, only Selection) (int, error) {
	answer, err := ask[envelope.Redriven](ctx, c, http.MethodPost, queuePath(name)+"/redrive", &only)
	return answer.Redriven, err
}

// Rewind adds to a queue what the history holds for it from a point on,
// and returns how many messages that added.
func (c *Client) Rewind(ctx context.Context, name string, to Point) (int, error) {
	answer, err := ask[envelope.Rewound](ctx, c, http.MethodPost, queuePath(name)+"/rewind", &to)
	return answer.Added, err
}
