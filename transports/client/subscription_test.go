package client_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

func (s *scene) subscribe(after string) *client.Subscription {
	s.Helper()
	sub, err := s.c.Subscribe(s.ctx, client.SubscribeOptions{Filters: []string{s.name + "/#"}, After: after})
	check(s.T, err)
	return sub
}

func (s *scene) wantNext(sub *client.Subscription, bodies ...string) {
	s.Helper()
	for _, want := range bodies {
		if d, err := sub.Next(s.ctx); err != nil || string(d.Body) != want {
			s.Fatalf("got %q, %v; want %q", d.Body, err, want)
		}
	}
}

func TestSubscriptionResumesAcrossAnOutage(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	_, err := s.direct.Publish(s.ctx, client.Message{Topic: s.name + "/state", Body: []byte("retained"), Retain: true})
	check(t, err)
	sub := s.subscribe("")
	s.publish("before")
	s.wantNext(sub, "retained", "before")

	s.link.muted.Store(true)
	s.publish("lost on the way")
	s.link.down.Store(true)
	s.link.cut()
	s.publish("while away")
	s.link.down.Store(false)
	s.publish("after")
	s.wantNext(sub, "lost on the way", "while away", "after")
}

func TestCursorFollowsTheReaderNotTheConnection(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	sub := s.subscribe("")
	s.publish("a", "b", "c")
	s.wantNext(sub, "a")
	sub.Close()
	_, err := sub.Next(s.ctx)
	wantError(t, err, client.ErrClosed, "")

	s.wantNext(s.subscribe(sub.Cursor()), "b", "c")
}

func TestCursorStaysBeforeAGapUntilTheReaderHasHeardOfIt(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	const ofAnotherStore = "5ndvmpmqob30d-2"
	sub := s.subscribe(ofAnotherStore)
	if got := sub.Cursor(); got != ofAnotherStore {
		t.Errorf("the cursor is %s, from which a resume would report no gap", got)
	}
	_, err := sub.Next(s.ctx)
	wantError(t, err, client.ErrGap, "")
}

func TestAnUnreadSubscriptionHoldsUpNothingAndMissesNothing(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	sub := s.subscribe("")
	const count = 200
	for i := range count {
		_, err := s.c.Publish(s.ctx, client.Message{Topic: s.name + "/" + strconv.Itoa(i), Body: bytes.Repeat([]byte("x"), 4<<10)})
		check(t, err)
	}
	for i := range count {
		if d, err := sub.Next(s.ctx); err != nil || d.Topic != s.name+"/"+strconv.Itoa(i) {
			t.Fatalf("message %d is on %s, %v", i, d.Topic, err)
		}
	}
}

func TestBeingCutOffAmongRetainedValuesLosesNoneOfThem(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	const count = 300 // more than the buffers on the way can hold
	for i := range count {
		_, err := s.direct.Publish(s.ctx, client.Message{Topic: s.name + "/" + strconv.Itoa(i), Body: bytes.Repeat([]byte("x"), 16<<10), Retain: true})
		check(t, err)
	}
	sub := s.subscribe("")
	s.link.cut()

	seen, gaps := map[string]bool{}, 0
	for d, err := range sub.All(s.ctx) {
		if errors.Is(err, client.ErrGap) {
			gaps++
			continue
		}
		check(t, err)
		if seen[d.Topic] = true; len(seen) == count {
			break
		}
	}
	if gaps != 1 {
		t.Fatalf("told of %d gaps; want 1, for what was published while it started afresh", gaps)
	}
}

func TestSubscriptionOutlivesTheContextsOfItsCalls(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	ctx, cancel := context.WithCancel(s.ctx)
	sub, err := s.c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{s.name + "/in"}})
	check(t, err)
	cancel()
	_, err = sub.Next(ctx)
	wantError(t, err, context.Canceled, "")

	s.publish("still heard")
	s.wantNext(sub, "still heard")
}

func TestSubscribeRefusesWhatCouldNotWork(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	for text, options := range map[string]client.SubscribeOptions{
		"no filter":        {},
		"use Work":         {Filters: []string{client.QueueTopic(s.name)}},
		`"sales/orders/#"`: {Filters: []string{"sales.orders.>"}},
	} {
		_, err := s.c.Subscribe(s.ctx, options)
		wantError(t, err, code.BadTopic, text)
	}
	_, err := s.c.Subscribe(s.ctx, client.SubscribeOptions{Filters: []string{"a"}, After: "yesterday"})
	wantError(t, err, code.BadCursor, "")
}

func TestHistoryAndRetainedReadByFilter(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	s.publish("a", "b")
	_, err := s.c.Publish(s.ctx, client.Message{Topic: s.name + "/x y", Body: []byte("c"), Retain: true})
	check(t, err)

	query := client.HistoryQuery{Filters: []string{s.name + "/+"}, Limit: 2}
	first, err := s.c.History(s.ctx, query)
	check(t, err)
	query.After = first.Next
	second, err := s.c.History(s.ctx, query)
	check(t, err)
	if len(first.Messages) != 2 || !first.More || len(second.Messages) != 1 || string(second.Messages[0].Body) != "c" {
		t.Fatalf("got the pages %+v and %+v", first, second)
	}
	if values, err := s.c.Retained(s.ctx, s.name+"/x y"); err != nil || len(values) != 1 {
		t.Fatalf("got %+v, %v; want one retained value", values, err)
	}
}
