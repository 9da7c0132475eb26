package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// readAhead is how many frames a subscription holds for its reader. The rest wait at the hub.
const readAhead = 32

// ErrGap says that a subscription may have missed messages, mostly because the
// hub's history no longer reaches back to its cursor. The subscription goes on.
var ErrGap = code.Gap.Errorf("messages may have been missed: the hub's history does not reach back to the subscription's cursor")

// SubscribeOptions say what a subscription hears.
type SubscribeOptions struct {
	// Filters are in MQTT's syntax. A message that matches several comes once.
	Filters []string
	// After is a cursor: the history after it comes first. Without one, retained values do.
	After string
	// LatestOnly gives a reader that falls behind only the newest message of each topic.
	LatestOnly bool
}

type subscribeOp struct {
	Op         string   `json:"op"`
	Ref        uint64   `json:"ref"`
	Topics     []string `json:"topics"`
	After      string   `json:"after,omitempty"`
	LatestOnly bool     `json:"latest_only,omitempty"`
	// MarkRetained asks for a position after the last retained value. After stays empty until then.
	MarkRetained bool `json:"mark_retained,omitempty"`
}

// A Subscription is a live listener. It has a connection of its own, so that a
// slow reader holds up nobody else; when that breaks, it resumes where it was.
type Subscription struct {
	client *Client
	op     subscribeOp // After is where the next connection resumes
	frames chan *frame // closed when run has ended

	life context.Context // its cause is why the subscription ended
	end  context.CancelCauseFunc

	mu     sync.Mutex
	cursor string // of what the reader has been given
}

// Subscribe returns once the hub has confirmed the subscription, so that it
// hears all that is published from then on. Ctx bounds only that wait.
func (c *Client) Subscribe(ctx context.Context, options SubscribeOptions) (*Subscription, error) {
	if err := checkFilters(options.Filters); err != nil {
		return nil, err
	}
	s := &Subscription{
		client: c,
		op:     subscribeOp{Op: "subscribe", Ref: 1, Topics: options.Filters, After: options.After, LatestOnly: options.LatestOnly},
		frames: make(chan *frame, readAhead),
		cursor: options.After, // the hub's answer may lie beyond a gap that the reader has yet to hear of
	}
	s.life, s.end = context.WithCancelCause(c.life)
	untie := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })

	var first *socket
	err := c.retry(s.life, true, func() (err error) {
		first, err = s.open()
		return err
	})
	if !untie() && err == nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		err = c.spawn(func() { s.run(first) })
	}
	if err != nil {
		s.end(err) // which also closes the socket
		return nil, err
	}
	return s, nil
}

func checkFilters(filters []string) error {
	if len(filters) == 0 {
		return code.BadTopic.Errorf("there is no filter; give one, such as site/+/alarm")
	}
	for _, filter := range filters {
		if strings.HasPrefix(filter, QueueTopic("")) {
			return code.BadTopic.Errorf("%q is a queue, whose messages must be acknowledged; use Work or Receive", filter)
		}
		if err := topic.CheckFilter(filter); err != nil {
			return err
		}
	}
	return nil
}

// open connects and subscribes.
func (s *Subscription) open() (*socket, error) {
	s.op.MarkRetained = s.op.After == ""
	op, err := envelope.Append(nil, &s.op)
	if err != nil {
		return nil, err
	}
	socket, err := s.client.dial(s.life)
	if err != nil {
		return nil, err
	}
	socket.write(op)
	answer, err := socket.read()
	if err == nil {
		err = answer.err()
	}
	if err != nil {
		socket.close()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursor = cmp.Or(s.cursor, answer.Cursor)
	return socket, nil
}

// run relays from one socket after another, until the subscription ends.
func (s *Subscription) run(socket *socket) {
	defer close(s.frames)
	pacer := newPacer()
	for {
		err := s.relay(socket, pacer)
		if passing(err) && s.life.Err() == nil {
			s.client.config.Logger.Warn("resubscribing", "filters", s.op.Topics, "error", err)
		}
		for passing(err) && pacer.wait(s.life) {
			socket, err = s.open()
		}
		if err != nil {
			s.end(err)
			return
		}
		if s.op.After == "" {
			// Cut off among the retained values, it had to start afresh to get them all.
			s.offer(&frame{Op: "gap"})
		}
	}
}

func (s *Subscription) relay(socket *socket, pacer *pacer) error {
	defer socket.close()
	for s.life.Err() == nil {
		f, err := socket.read()
		if err == nil {
			err = f.err()
		}
		if err != nil {
			return err
		}
		pacer.Reset()
		advance(&s.op.After, f)
		s.offer(f)
	}
	return context.Cause(s.life)
}

// offer waits until the reader has room for f, or the subscription ends.
func (s *Subscription) offer(f *frame) {
	select {
	case s.frames <- f:
	case <-s.life.Done():
	}
}

// advance moves cursor to f. A retained value is from the past, and leaves it where it is.
func advance(cursor *string, f *frame) {
	if f.Cursor != "" && (f.Op == "position" || f.Op == "message" && !f.Retain) {
		*cursor = f.Cursor
	}
}

// Next waits for the next message. After [ErrGap] or the end of ctx it can be
// called again; any other error is the end of the subscription.
func (s *Subscription) Next(ctx context.Context) (Delivery, error) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case f, open := <-s.frames:
			if !open {
				return Delivery{}, fmt.Errorf("the subscription has ended: %w", context.Cause(s.life))
			}
			s.mu.Lock()
			advance(&s.cursor, f)
			s.mu.Unlock()
			switch f.Op {
			case "message":
				return incoming(&f.Envelope)
			case "gap":
				return Delivery{}, ErrGap
			}
		}
	}
	return Delivery{}, context.Cause(ctx)
}

// All yields what [Subscription.Next] returns, up to the first error other than [ErrGap].
func (s *Subscription) All(ctx context.Context) iter.Seq2[Delivery, error] {
	return func(yield func(Delivery, error) bool) {
		for {
			d, err := s.Next(ctx)
			if !yield(d, err) || err != nil && code.Of(err) != code.Gap {
				return
			}
		}
	}
}

// Cursor returns the position after all that Next has returned. Keep it, and
// pass it as [SubscribeOptions.After], to resume in another process.
func (s *Subscription) Cursor() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cursor
}

// Close ends the subscription, and drops what has not been read.
func (s *Subscription) Close() {
	s.end(ErrClosed)
	for range s.frames { //nolint:revive // draining is how it waits for run
	}
}
