package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// ReceiveOptions say how to take messages from a queue.
type ReceiveOptions struct {
	// Max is the most messages to return: 1 by default, up to 1,000.
	Max int
	// Wait is how long to wait for the first, up to two minutes. Zero is not at all.
	Wait time.Duration
	// Lease is how long they are the caller's alone. The default is the queue's.
	Lease time.Duration
}

// Receive leases messages from a queue, as soon as there is one. It returns none
// if Wait passes first. A message that is not settled within its lease goes back
// to the queue. Leases outlive the connection, and a restart of the hub.
func (c *Client) Receive(ctx context.Context, queue string, options ReceiveOptions) ([]Delivery, error) {
	params := query{}.number("max", options.Max).text("wait", options.Wait.String()).duration("lease", options.Lease)
	var page Page
	err := c.call(ctx, call{
		method: http.MethodPost, path: queuePath(queue) + "/receive" + params.String(), out: &page, wait: options.Wait,
		repeatable: true, // what a lost answer held comes back when its lease ends
	})
	return page.Messages, err
}

// Ack tells the hub that the messages are done. Like the other ways to settle, it
// treats each on its own: the error joins one for each that failed, typically
// [code.LeaseLost], and the rest are settled.
func (c *Client) Ack(ctx context.Context, messages ...Delivery) error {
	return c.settle(ctx, "ack", envelope.Settlement{}, messages)
}

// Release gives messages back, to be tried again on their queue's retry schedule. The attempt counts.
func (c *Client) Release(ctx context.Context, messages ...Delivery) error {
	return c.settle(ctx, "release", envelope.Settlement{}, messages)
}

// ReleaseAfter is [Client.Release] with a delay of the caller's choosing.
func (c *Client) ReleaseAfter(ctx context.Context, delay time.Duration, messages ...Delivery) error {
	return c.settle(ctx, "release", envelope.Settlement{Delay: new(Duration(delay))}, messages)
}

// Extend makes the messages' leases end that long from now.
func (c *Client) Extend(ctx context.Context, lease time.Duration, messages ...Delivery) error {
	return c.settle(ctx, "extend", envelope.Settlement{Lease: new(Duration(lease))}, messages)
}

// Reject moves messages that can never be processed to their queue's NAME:invalid.
func (c *Client) Reject(ctx context.Context, description string, messages ...Delivery) error {
	return c.settle(ctx, "reject", envelope.Settlement{Description: description}, messages)
}

func (c *Client) settle(ctx context.Context, verb string, s envelope.Settlement, messages []Delivery) error {
	var failures []error
	for batch := range slices.Chunk(messages, message.MaxBatchItems) {
		s.Receipts = receipts(batch)
		var settled envelope.Settled
		failures = append(failures, c.post(ctx, "/v1/"+verb, &s, &settled))
		for _, failed := range settled.Failed {
			failures = append(failures, fmt.Errorf("receipt %s: %w", failed.Receipt, failed.Code.Errorf("%s", failed.Detail)))
		}
	}
	return errors.Join(failures...)
}

func receipts(messages []Delivery) []string {
	list := make([]string, len(messages))
	for i := range messages {
		list[i] = messages[i].Receipt
	}
	return list
}
