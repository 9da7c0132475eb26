package client_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

// work runs a worker on the scene's queue, until the test ends or calls stop.
func (s *scene) work(options client.WorkOptions, handle client.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	ended := make(chan error, 1)
	go func() { ended <- s.c.Work(ctx, s.name, options, handle) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			s.Error("Work:", err)
		}
	})
	s.Cleanup(stop)
	return stop
}

func TestAHandlerKeepsItsMessageLongPastTheLease(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	s := newScene(t, client.QueueSettings{Lease: client.Duration(lease), Retry: immediateRetry.Retry})
	s.publish("slow")
	started, finish := make(chan struct{}), make(chan struct{})
	s.work(client.WorkOptions{}, func(context.Context, *client.Job) error {
		close(started)
		<-finish
		return nil
	})
	<-started

	stolen, err := s.direct.Receive(s.ctx, s.name, client.ReceiveOptions{Wait: 2 * lease})
	close(finish)
	if err != nil || len(stolen) > 0 {
		t.Fatalf("a rival got %+v, %v", stolen, err)
	}
	hubbubtest.Eventually(t, "it is acknowledged", func() bool { return s.queue().Totals.Acked == 1 })
}

func TestAHandlerIsToldWhenItsLeaseIsLost(t *testing.T) {
	t.Parallel()
	s := newScene(t, immediateRetry)
	s.publish("contested")
	started, cause := make(chan struct{}), make(chan error, 1)
	stop := s.work(client.WorkOptions{Lease: time.Second}, func(ctx context.Context, job *client.Job) error {
		close(started)
		<-ctx.Done()
		cause <- context.Cause(ctx)
		job.Publish(s.message("too late"))
		return nil
	})
	<-started
	s.link.down.Store(true)
	s.link.cut()
	taken, err := s.direct.Receive(s.ctx, s.name, client.ReceiveOptions{Wait: hubbubtest.Patience, Lease: time.Hour})
	check(t, err)
	s.link.down.Store(false)

	wantError(t, <-cause, code.LeaseLost, "")
	stop()
	check(t, s.direct.Ack(s.ctx, taken...))
	s.wantHeld("")
}

func TestAHandlersResultSettlesItsMessage(t *testing.T) {
	s := newScene(t, client.QueueSettings{MaxAttempts: 2, Retry: immediateRetry.Retry})
	s.publish("good", "garbage", "broken", "early")
	s.work(client.WorkOptions{}, func(_ context.Context, job *client.Job) error {
		job.Publish(client.Message{Topic: "results/" + s.name, Body: job.Body})
		switch string(job.Body) {
		case "garbage":
			return client.Invalid(errors.New("not an order"))
		case "broken":
			return errors.New("the database is down")
		case "early":
			return client.RetryAfter(time.Hour, errors.New("not yet"))
		}
		return nil
	})
	hubbubtest.Eventually(t, "all four are settled", func() bool {
		q := s.queue()
		return q.Totals.Acked == 1 && q.Invalid == 1 && q.Dead == 1 && q.Delayed == 1
	})
	if d := s.wantHeld(":invalid", "garbage")[0]; d.Description != "not an order" {
		t.Errorf("the invalid message is described as %q", d.Description)
	}
	if d := s.wantHeld(":dead", "broken")[0]; d.Attempts != 2 || d.Description != "the database is down" {
		t.Errorf("the dead message is %+v", d)
	}
	results, err := s.direct.History(s.ctx, client.HistoryQuery{Filters: []string{"results/" + s.name}})
	if err != nil || len(results.Messages) != 1 || string(results.Messages[0].Body) != "good" {
		t.Fatalf("the jobs published %+v, %v; want only the good one's result", results.Messages, err)
	}
}

func TestAWorkerLeasesOnlyWhatItCanRunAndSettlesThatWhenStopped(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	s.publish("1", "2", "3", "4", "5")
	var running atomic.Int64
	stop := s.work(client.WorkOptions{Concurrency: 3}, func(ctx context.Context, _ *client.Job) error {
		running.Add(1)
		<-ctx.Done()
		return nil
	})
	hubbubtest.Eventually(t, "three handlers run", func() bool { return running.Load() == 3 })
	stop()
	if q := s.queue(); q.Totals.Acked != 3 || q.Leased != 0 || q.Ready != 2 {
		t.Fatalf("the queue is %+v; want three acknowledged and two untouched", q)
	}
}

func TestWorkEndsWhenItCannotGoOn(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	handle := func(context.Context, *client.Job) error { return nil }
	wantError(t, s.c.Work(s.ctx, "nowhere", client.WorkOptions{}, handle), code.UnknownQueue, "nowhere")

	ended := make(chan error)
	go func() { ended <- s.c.Work(s.ctx, s.name, client.WorkOptions{}, handle) }()
	s.c.Close()
	wantError(t, <-ended, client.ErrClosed, "")
}

// A bell is a log that rings at each line.
type bell func()

func (ring bell) Write(line []byte) (int, error) {
	ring()
	return len(line), nil
}

func TestAJobWaitsForRoomInAFullQueueAndLosesNoAttempt(t *testing.T) {
	t.Parallel()
	s, next := newScene(t, client.QueueSettings{MaxAttempts: 1}), newScene(t, client.QueueSettings{MaxMessages: 1})
	s.publish("order")
	next.publish("in the way")
	var refused atomic.Bool
	var err error
	s.c, err = client.New(client.Config{URL: hubURL, Logger: slog.New(slog.NewTextHandler(bell(func() { refused.Store(true) }), nil))})
	check(t, err)
	t.Cleanup(s.c.Close)
	s.work(client.WorkOptions{}, func(_ context.Context, job *client.Job) error {
		job.Publish(next.message("shipment"))
		return nil
	})

	hubbubtest.Eventually(t, "the commit is refused", refused.Load)
	_, err = s.direct.PurgeQueue(s.ctx, next.name)
	check(t, err)
	hubbubtest.Eventually(t, "the job is settled", func() bool { return s.queue().Leased == 0 })
	s.wantHeld(":dead")
	next.wantHeld("", "shipment")
}
