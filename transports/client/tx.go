package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Committed is the hub's word that a commit has taken effect. If an earlier try
// already had, Duplicate is set and Published is empty.
type Committed = envelope.Committed

// ErrTxDone is the error of a [Tx] that is used after it has been committed or rolled back.
var ErrTxDone = errors.New("the transaction is over; begin another")

// A Tx gathers acknowledgements and messages, across any queues and topics, to
// take effect all together or not at all. It does not include your own database.
// It is not safe for concurrent use.
type Tx struct {
	// ID names the commit: for ten minutes the hub ignores another of the same name.
	// It starts out random. Set it to make a repeat by another process harmless too.
	ID string

	client   *Client
	publish  []envelope.Envelope
	received []Delivery
	err      error // why it cannot be committed
	sealed   bool  // its ID may be spent on what it holds now
	done     bool
}

// Begin starts a transaction. The hub hears nothing of it until [Tx.Commit].
func (c *Client) Begin() *Tx { return &Tx{ID: rand.Text(), client: c} }

// Receive is [Client.Receive], for messages that Commit acknowledges and Rollback releases.
func (tx *Tx) Receive(ctx context.Context, queue string, options ReceiveOptions) ([]Delivery, error) {
	if tx.sealed {
		return nil, ErrTxDone
	}
	messages, err := tx.client.Receive(ctx, queue, options)
	tx.Ack(messages...)
	return messages, err
}

// Ack adds messages that were received outside the transaction.
func (tx *Tx) Ack(messages ...Delivery) {
	if tx.open() {
		tx.received = append(tx.received, messages...)
	}
}

// Publish adds a copy of m. If anything is wrong with it, Commit says so.
func (tx *Tx) Publish(m Message) {
	if !tx.open() {
		return
	}
	e, err := outgoing(&m)
	if err != nil {
		tx.err = cmp.Or(tx.err, fmt.Errorf("publish[%d]: %w", len(tx.publish), err))
	}
	e.BodyBase64, e.CorrelationIDBase64 = bytes.Clone(e.BodyBase64), bytes.Clone(e.CorrelationIDBase64)
	e.Headers, e.Via = slices.Clone(e.Headers), slices.Clone(e.Via)
	tx.publish = append(tx.publish, e)
}

// open reports whether tx takes more. If not, the next Commit fails rather than leave it out.
func (tx *Tx) open() bool {
	if tx.sealed {
		tx.err = ErrTxDone
	}
	return !tx.sealed
}

// Commit makes the transaction take effect, once, however often it has to be sent.
// It fails with [code.LeaseLost] if a received message has gone to someone else.
// After [code.OutcomeUnknown], calling it again within ten minutes is safe.
func (tx *Tx) Commit(ctx context.Context) (Committed, error) {
	var committed Committed
	switch {
	case tx.done:
		return committed, ErrTxDone
	case tx.err != nil:
		return committed, tx.err
	}
	var err error
	if len(tx.publish)+len(tx.received) > 0 {
		err = tx.client.post(ctx, "/v1/commit", &envelope.Commit{ID: tx.ID, Publish: tx.publish, Ack: receipts(tx.received)}, &committed)
	}
	tx.sealed, tx.done = true, err == nil
	return committed, err
}

// Rollback publishes nothing, and releases what was received. After a successful
// Commit it does nothing, so it can be deferred.
func (tx *Tx) Rollback(ctx context.Context) error {
	if tx.done {
		return nil
	}
	tx.sealed, tx.done = true, true
	err := tx.client.Release(ctx, tx.received...)
	if code.Of(err) == code.LeaseLost {
		return nil // the queue has taken it back already
	}
	return err
}
