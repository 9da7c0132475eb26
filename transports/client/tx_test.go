package client_test

import (
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

// begin starts a transaction that has taken the queue's first message, and would publish "reply".
func (s *scene) begin(lease time.Duration) *client.Tx {
	s.Helper()
	tx := s.c.Begin()
	got, err := tx.Receive(s.ctx, s.name, client.ReceiveOptions{Wait: hubbubtest.Patience, Lease: lease})
	if err != nil || len(got) != 1 {
		s.Fatalf("received %v, %v", got, err)
	}
	tx.Publish(s.message("reply"))
	return tx
}

func TestACommitWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	s.publish("request")
	tx := s.begin(0)

	s.link.muted.Store(true)
	var committed client.Committed
	failed := make(chan error)
	go func() {
		var err error
		committed, err = tx.Commit(s.ctx)
		failed <- err
	}()
	hubbubtest.Eventually(t, "the hub has applied it", func() bool { return s.queue().Totals.Acked == 1 })
	s.link.cut()
	check(t, <-failed)
	if !committed.Duplicate {
		t.Fatal("the hub did not know the commit again")
	}
	check(t, tx.Rollback(s.ctx))
	s.wantHeld("", "reply")
}

func TestRollbackPublishesNothingAndReleases(t *testing.T) {
	s := newScene(t, immediateRetry)
	s.publish("request")
	tx := s.begin(time.Hour)
	check(t, tx.Rollback(s.ctx))
	_, err := tx.Commit(s.ctx)
	wantError(t, err, client.ErrTxDone, "")

	again, err := s.c.Receive(s.ctx, s.name, client.ReceiveOptions{Max: 10, Wait: hubbubtest.Patience})
	if err != nil || len(again) != 1 || string(again[0].Body) != "request" || again[0].Attempt != 2 {
		t.Fatalf("got %+v, %v; want the request's second attempt", again, err)
	}
}

var immediateRetry = client.QueueSettings{Retry: []client.Duration{client.Duration(time.Millisecond)}}

func TestACommitWithAStaleReceiptPublishesNothing(t *testing.T) {
	s := newScene(t, immediateRetry)
	s.publish("request")
	slow := s.begin(time.Second)
	rival := s.begin(time.Hour)

	_, err := slow.Commit(s.ctx)
	wantError(t, err, code.LeaseLost, "ack[0]")
	check(t, slow.Rollback(s.ctx))
	_, err = rival.Commit(s.ctx)
	check(t, err)
	s.wantHeld("", "reply")
}

func TestOneBadMessageSpoilsTheWholeCommit(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	for _, topic := range []string{client.QueueTopic("nowhere"), "not text \xff"} {
		tx := s.c.Begin()
		tx.Publish(s.message("good"))
		tx.Publish(client.Message{Topic: topic})
		_, err := tx.Commit(s.ctx)
		wantError(t, err, nil, "publish[1]")
	}
	s.wantHeld("")
}

func TestPublishCopiesTheMessage(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	tx, m := s.c.Begin(), s.message("\xff1")
	tx.Publish(m)
	m.Body[1] = '2'
	tx.Publish(m)
	_, err := tx.Commit(s.ctx)
	check(t, err)
	s.wantHeld("", "\xff1", "\xff2")
}

func TestSettlingReportsTheReceiptsThatFailedAndSettlesTheRest(t *testing.T) {
	s := newScene(t, immediateRetry)
	s.publish("twice received")
	stale, err := s.c.Receive(s.ctx, s.name, client.ReceiveOptions{})
	check(t, err)
	check(t, s.c.ReleaseAfter(s.ctx, 0, stale...))
	fresh, err := s.c.Receive(s.ctx, s.name, client.ReceiveOptions{Wait: hubbubtest.Patience})
	check(t, err)

	wantError(t, s.c.Reject(s.ctx, "no good", stale[0], fresh[0]), code.LeaseLost, stale[0].Receipt)
	s.wantHeld(":invalid", "twice received")
}
