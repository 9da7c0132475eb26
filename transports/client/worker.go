package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

const (
	workerWait   = 20 * time.Second
	defaultLease = 30 * time.Second
)

// WorkOptions say how to work on a queue.
type WorkOptions struct {
	// Concurrency is how many handlers may run at once. The default is 1.
	Concurrency int
	// Lease is how soon a message goes back to the queue if this process dies.
	// It does not limit a handler. The default is the queue's.
	Lease time.Duration
}

// A Handler processes one message, and its result settles it:
//   - nil acknowledges it, in one commit with all that the job published;
//   - an [Invalid] error rejects it;
//   - a [RetryAfter] error releases it for that long;
//   - any other error releases it, for the queue's retry schedule.
//
// Ctx ends when the worker is stopped, or the lease is lost.
type Handler func(ctx context.Context, job *Job) error

// A Job is a message in the hands of a [Handler].
type Job struct {
	Delivery
	tx *Tx
}

// Publish has m published if, and only if, the job is acknowledged.
func (j *Job) Publish(m Message) { j.tx.Publish(m) }

// Reply is Publish to the job's ReplyTo. If the sender asked for no reply, it does nothing.
func (j *Job) Reply(m Message) {
	if j.ReplyTo != "" {
		j.Publish(j.Answer(m))
	}
}

type (
	invalidError    struct{ error }
	retryAfterError struct {
		error
		delay time.Duration
	}
)

func (e invalidError) Unwrap() error    { return e.error }
func (e retryAfterError) Unwrap() error { return e.error }

// Invalid marks a handler's error as one that no retry would mend. Its text
// becomes the message's description in NAME:invalid.
func Invalid(err error) error { return invalidError{cmp.Or(err, errNoCause)} }

// RetryAfter marks a handler's error with how long the message should wait for its next attempt.
func RetryAfter(delay time.Duration, err error) error {
	return retryAfterError{cmp.Or(err, errNoCause), delay}
}

var errNoCause = errors.New("the handler gave no cause")

// Work hands a queue's messages to handle, and extends each lease while its
// handler runs. It leases no more than it has handlers free for.
//
// It outlasts any absence of the hub. When ctx ends it waits for the handlers,
// settles their messages and returns nil. It returns an error if it cannot go
// on: the queue does not exist, say, or the credential is refused.
func (c *Client) Work(ctx context.Context, queue string, options WorkOptions, handle Handler) error {
	if options.Concurrency < 0 || options.Lease < 0 {
		return code.BadRequest.Errorf("a worker's Concurrency and Lease cannot be negative")
	}
	w := &worker{
		client: c, queue: queue, lease: options.Lease, handle: handle,
		busy: make(chan struct{}, max(options.Concurrency, 1)),
	}
	working, stop := c.whileOpen(ctx)
	defer stop()
	defer w.jobs.Wait()

	for pacer := newPacer(); ; {
		err := w.poll(working)
		switch {
		case ctx.Err() != nil:
			return nil
		case working.Err() != nil:
			return ErrClosed
		case err == nil:
			pacer.Reset()
		case passing(err) && c.patient():
			c.config.Logger.Warn("waiting for the hub", "queue", queue, "error", err)
			pacer.wait(working)
		default:
			return err
		}
	}
}

type worker struct {
	client *Client
	queue  string
	lease  time.Duration
	handle Handler
	busy   chan struct{} // holds a token for each running job
	jobs   sync.WaitGroup
}

// poll waits until a handler is free, and then for messages to start jobs on.
func (w *worker) poll(ctx context.Context) error {
	if w.lease == 0 {
		q, err := w.client.Queue(ctx, w.queue)
		if err != nil {
			return err
		}
		w.lease = cmp.Or(time.Duration(q.Lease), defaultLease)
	}
	select {
	case w.busy <- struct{}{}:
		<-w.busy // only this goroutine adds tokens, so the room stays
	case <-ctx.Done():
		return ctx.Err()
	}
	free := min(cap(w.busy)-len(w.busy), message.MaxBatchItems)
	messages, err := w.client.Receive(ctx, w.queue, ReceiveOptions{Max: free, Wait: workerWait, Lease: w.lease})
	for _, d := range messages {
		w.busy <- struct{}{}
		w.jobs.Go(func() {
			defer func() { <-w.busy }()
			w.run(ctx, &Job{Delivery: d, tx: w.client.Begin()})
		})
	}
	return err
}

// run sees one job through. Work that is done gets settled even if ctx has ended.
func (w *worker) run(ctx context.Context, job *Job) {
	leased := job.Delivery // the handler may change the job
	handling, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	ctx = context.WithoutCancel(ctx)

	holding, letGo := context.WithCancel(ctx)
	defer letGo()
	w.jobs.Go(func() { interrupt(w.hold(holding, leased)) })

	err := w.handle(handling, job)
	if err == nil {
		err = w.finish(handling, leased, job.tx)
	}
	if err != nil {
		err = errors.Join(err, w.giveBack(ctx, leased, err))
		w.client.config.Logger.Warn("job failed", "queue", w.queue, "id", leased.ID, "attempt", leased.Attempt, "error", err)
	}
}

// hold extends d's lease until ctx ends or the lease is lost, and returns which.
func (w *worker) hold(ctx context.Context, d Delivery) error {
	ticker := time.NewTicker(max(w.lease/3, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if err := w.client.Extend(ctx, w.lease, d); err != nil && !passing(err) {
				return err
			}
		}
	}
}

// finish acknowledges a job. While its messages find no room it keeps the lease
// and waits, until handling ends: releasing it would use up its attempts in a
// moment, and so dead-letter the whole queue for another's being full.
func (w *worker) finish(handling context.Context, d Delivery, tx *Tx) error {
	ctx := context.WithoutCancel(handling)
	if len(tx.publish) == 0 {
		return w.client.Ack(ctx, d) // spares the hub remembering a commit's id
	}
	tx.Ack(d)
	start, pacer := time.Now(), newPacer()
	for first := true; ; first = false {
		_, err := tx.Commit(ctx)
		if err == nil {
			return nil
		}
		full := errors.Is(err, code.QueueFull) || errors.Is(err, code.StoreFull)
		if full && first {
			w.client.config.Logger.Warn("waiting for room", "queue", w.queue, "id", d.ID, "error", err)
		}
		if !full || time.Since(start) >= w.client.config.RetryFor || !pacer.wait(handling) {
			return fmt.Errorf("committing: %w", err)
		}
	}
}

func (w *worker) giveBack(ctx context.Context, d Delivery, cause error) error {
	if invalid, ok := errors.AsType[invalidError](cause); ok {
		return w.client.Reject(ctx, describe(invalid), d)
	}
	release := envelope.Settlement{Description: describe(cause)} // read by whoever finds it among the dead
	if retry, ok := errors.AsType[retryAfterError](cause); ok {
		release.Delay = new(Duration(max(retry.delay, 0)))
	}
	return w.client.settle(ctx, "release", release, []Delivery{d})
}

// describe returns err's text, cut to what the hub keeps with a message.
func describe(err error) string {
	const maxBytes = 1024
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
