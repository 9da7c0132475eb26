package webhook

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	// A consumer's leases end with it, even in a crash, so they can be long and need no extending.
	streamLease = hub.MaxLease

	// A stream leases about as many messages ahead as it sent in the last pace:
	// enough that a fast endpoint never waits for an fsync, and few for a slow one.
	pace = 100 * time.Millisecond
	// spareRequests leaves room for fresh messages beside the ledger's suspects.
	spareRequests = 4

	// stopGrace is how long requests in flight may take to finish once the courier must stop.
	stopGrace = 2 * time.Second
)

// A stream is a courier's work while its endpoint is well.
type stream struct {
	*courier
	consumer *hub.Consumer
	inbox    *inbox
	singles  []*hub.Delivery // from refused batches

	senders           sync.WaitGroup
	posts, answered   chan *post
	inFlight, started int // requests; senders

	prefetch, sent int
	pacedAt        time.Time
}

// stream delivers until ctx ends, the breaker opens or the endpoint is held.
// It returns holding no lease.
func (c *courier) stream(ctx context.Context) error {
	s := &stream{
		courier: c, inbox: newInbox(), pacedAt: time.Now(),
		posts: make(chan *post, c.target.Concurrency), answered: make(chan *post, c.target.Concurrency),
	}
	s.prefetch = s.leastPrefetch()
	var err error
	if s.consumer, err = c.conn.Consume(ctx, c.queue, hub.ConsumeOptions{Prefetch: s.prefetch, Lease: streamLease}, s.inbox); err != nil {
		return err
	}
	defer s.consumer.Close()
	s.consumer.Start()

	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	err = s.flow(ctx, sending)
	s.drain(ctx, abandon)
	if ctx.Err() != nil {
		s.ledger.reprieve()
	}
	s.ledger.close()
	return err
}

func (s *stream) flow(ctx, sending context.Context) error {
	timer := time.NewTimer(pace)
	defer timer.Stop()
	var armed time.Time
	for now := time.Now(); !s.breaker.Open() && !s.heldUntil.After(now); now = time.Now() {
		next := s.dispatch(sending, now)
		waiting, wake, err := s.inbox.state()
		if err != nil {
			return err
		}
		if wake {
			s.conn.Wake()
		}
		next = earliest(next, earliest(s.ledger.settleDue(now, waiting, s.inFlight), s.adjustPrefetch(now)))
		if !next.IsZero() && !next.Equal(armed) {
			armed = next
			timer.Reset(next.Sub(now))
		}

		select {
		case p := <-s.answered:
			s.finish(ctx, p)
			// Hear all that have answered before sending more: one may ask us to stop.
			for len(s.answered) > 0 {
				s.finish(ctx, <-s.answered)
			}
		case <-s.inbox.changed:
		case <-timer.C:
			armed = time.Time{}
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// dispatch starts as many requests as it may. If it must wait for a time, it returns that.
func (s *stream) dispatch(sending context.Context, now time.Time) (next time.Time) {
	limit := s.limiter.Limit()
	for s.inFlight < s.breaker.Window(s.target.Concurrency) {
		if limit != rate.Inf {
			if lacking := 1 - s.limiter.TokensAt(now); lacking > 0 {
				return now.Add(time.Duration(lacking/float64(limit)*float64(time.Second)) + 1)
			}
		}
		if until := s.inbox.fillingUntil(s.target.Batch); until.After(now) {
			return until
		}
		messages := s.take(now)
		if len(messages) == 0 {
			break
		}
		s.limiter.ReserveN(now, 1)
		if s.inFlight++; s.inFlight > s.started {
			s.started++
			s.senders.Go(func() { s.send(sending) })
		}
		s.sent += len(messages)
		s.posts <- s.newPost(messages)
	}
	return time.Time{}
}

func (s *stream) take(now time.Time) (messages []*hub.Delivery) {
	if len(s.singles) > 0 {
		messages, s.singles = s.singles[:1], s.singles[1:]
		return messages
	}
	messages, stale := s.inbox.take(max(s.target.Batch, 1), now)
	s.ledger.giveBack(stale...)
	return messages
}

func (s *stream) send(ctx context.Context) {
	for p := range s.posts {
		s.target.send(ctx, p)
		s.answered <- p
	}
}

func (s *stream) finish(ctx context.Context, p *post) {
	s.inFlight--
	if !s.judge(ctx, p) {
		s.singles = append(s.singles, p.messages...)
	}
}

func (s *stream) leastPrefetch() int {
	return min((s.target.Concurrency+spareRequests)*max(s.target.Batch, 1), message.MaxBatchItems)
}

// adjustPrefetch follows the endpoint's pace, and returns when to look again, or zero.
func (s *stream) adjustPrefetch(now time.Time) (next time.Time) {
	least := s.leastPrefetch()
	if elapsed := now.Sub(s.pacedAt); elapsed >= pace {
		wanted := min(least+s.sent/int(elapsed/pace)/least*least, message.MaxBatchItems)
		if wanted != s.prefetch {
			s.prefetch = wanted
			s.consumer.SetPrefetch(wanted)
		}
		s.pacedAt, s.sent = now, 0
	}
	if s.prefetch > least {
		return s.pacedAt.Add(pace)
	}
	return time.Time{}
}

// drain gives back what was not sent, and hears out what was.
func (s *stream) drain(ctx context.Context, abandon func()) {
	s.consumer.SetPrefetch(0)
	s.ledger.giveBack(s.inbox.close()...)
	close(s.posts)
	var grace <-chan time.Time
	for stopped := ctx.Done(); s.inFlight > 0; {
		s.ledger.flush()
		select {
		case p := <-s.answered:
			s.finish(ctx, p)
		case <-stopped:
			stopped, grace = nil, time.After(stopGrace)
		case <-grace:
			abandon()
		}
	}
	s.ledger.giveBack(s.singles...)
	s.senders.Wait()
}
