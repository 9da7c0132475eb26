package client_test

import (
	"bytes"
	"context"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

func TestEveryFieldSurvivesTheRoundTrip(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	for i, body := range [][]byte{{}, []byte("naïve \"text\"\n"), {0, 0xff, 0xfe}, bytes.Repeat([]byte{1}, 1<<20)} {
		want := client.Message{
			Topic: s.name + "/a b//温度.1", Body: body, ID: "id" + strconv.Itoa(i), Key: "k", ContentType: "x/y",
			Headers: []client.Header{{Name: "b", Value: "1"}, {Name: "b", Value: "2"}, {Name: "a", Value: ""}},
			ReplyTo: "answers/here", CorrelationID: []byte{0xff, 0},
		}
		published, err := s.c.Publish(s.ctx, want)
		check(t, err)
		got, err := s.c.Receive(s.ctx, s.name, client.ReceiveOptions{})
		check(t, err)
		if len(got) != 1 || got[0].Cursor != published.Cursor || got[0].Attempt != 1 || got[0].Time.IsZero() || !bytes.Equal(got[0].Body, body) {
			t.Fatalf("body %d came back as %.200v", i, got)
		}
		if want.Time, want.Body = got[0].Time, got[0].Body; !reflect.DeepEqual(got[0].Message, want) {
			t.Fatalf("got %+.50v, want %+.50v", got[0].Message, want)
		}
		check(t, s.c.Ack(s.ctx, got...))
	}
}

func TestPublishesWhoseAnswersAreLostAreStoredOnceAndInOrder(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	_, err := s.c.Publish(s.ctx, s.message("connect"))
	check(t, err)

	s.link.muted.Store(true)
	want := []string{"connect"}
	var pending []*client.Pending
	for i := range 200 {
		if i == 100 {
			hubbubtest.Eventually(t, "the first half is stored", func() bool { return s.queue().Ready == 101 })
			s.link.cut()
		}
		want = append(want, strconv.Itoa(i))
		p, err := s.c.PublishAsync(s.ctx, s.message(strconv.Itoa(i)))
		check(t, err)
		pending = append(pending, p)
	}
	for i, p := range pending {
		published, err := p.Wait(s.ctx)
		check(t, err)
		if i < 100 && !published.Duplicate {
			t.Fatalf("message %d was repeated, and the hub did not know it", i)
		}
	}
	s.wantHeld("", want...)
}

func TestAVolatileMessageIsNotSentTwice(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	_, err := s.c.Publish(s.ctx, s.message("connect"))
	check(t, err)

	s.link.muted.Store(true)
	m := s.message("once")
	m.Volatile = true
	volatile, err := s.c.PublishAsync(s.ctx, m)
	check(t, err)
	behind, err := s.c.PublishAsync(s.ctx, s.message("behind"))
	check(t, err)
	hubbubtest.Eventually(t, "both have come", func() bool { return s.queue().Ready == 3 })
	s.link.cut()
	_, err = volatile.Wait(s.ctx)
	wantError(t, err, code.OutcomeUnknown, "lost the connection")
	_, err = behind.Wait(s.ctx)
	check(t, err)
	s.wantHeld("", "connect", "once", "behind")
}

func TestGivingUpSaysWhetherTheMessageMayBeStored(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	c := connect(t, client.Config{URL: s.link.url(), RetryFor: 100 * time.Millisecond})
	_, err := c.Publish(s.ctx, s.message("confirmed"))
	check(t, err)

	s.link.muted.Store(true)
	sent, err := c.PublishAsync(s.ctx, s.message("unconfirmed"))
	check(t, err)
	hubbubtest.Eventually(t, "it is stored", func() bool { return s.queue().Ready == 2 })
	s.link.down.Store(true)
	s.link.cut()
	_, err = sent.Wait(s.ctx)
	wantError(t, err, code.OutcomeUnknown, "may have got it")

	_, err = c.Publish(s.ctx, s.message("never sent"))
	if code.Of(err) != code.Unavailable {
		t.Fatalf("got %v; want unavailable", err)
	}
	s.link.down.Store(false)
	_, err = c.Publish(s.ctx, s.message("back"))
	check(t, err)
	s.wantHeld("", "confirmed", "unconfirmed", "back")
}

func TestARefusedMessageHarmsNoOther(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	for name, bad := range map[string]struct {
		message client.Message
		want    code.Code
	}{
		"wildcard":       {client.Message{Topic: s.name + "/+"}, code.BadTopic},
		"unknown queue":  {client.Message{Topic: client.QueueTopic("nowhere")}, code.UnknownQueue},
		"binary topic":   {client.Message{Topic: s.name + "/\xff"}, code.BadRequest},
		"over the limit": {client.Message{Topic: s.name + "/big", Body: make([]byte, 2<<20)}, code.TooLarge},
		"over any limit": {client.Message{Topic: s.name + "/big", Body: make([]byte, 9<<20)}, code.TooLarge},
	} {
		if _, err := s.c.Publish(s.ctx, bad.message); code.Of(err) != bad.want {
			t.Errorf("%s: got %v; want %s", name, err, bad.want)
		}
	}
	_, err := s.c.Publish(s.ctx, s.message("good"))
	check(t, err)
	s.wantHeld("", "good")
}

func TestPublishAsyncBlocksAtAFullWindow(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	s.link.down.Store(true)
	for range 1000 {
		_, err := s.c.PublishAsync(s.ctx, s.message("waiting"))
		check(t, err)
	}
	ctx, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
	defer cancel()
	_, err := s.c.PublishAsync(ctx, s.message("one too many"))
	wantError(t, err, context.DeadlineExceeded, "")

	s.link.down.Store(false)
	_, err = s.c.Publish(s.ctx, s.message("last"))
	check(t, err)
	if got := s.queue().Ready; got != 1001 {
		t.Fatalf("the queue holds %d messages; want 1001", got)
	}
}

func TestARequestThatNobodyAnswersTimesOut(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	for s.queue().Ready == 0 { // the first may run out while connecting
		ctx, cancel := context.WithTimeout(s.ctx, 100*time.Millisecond)
		_, err := s.c.Request(ctx, s.message("anyone?"))
		cancel()
		if code.Of(err) != code.Unavailable {
			wantError(t, err, code.Timeout, "no reply")
		}
	}
}

func TestARequestIsNotSentTwice(t *testing.T) {
	s := newScene(t, client.QueueSettings{})
	failed := make(chan error)
	go func() {
		_, err := s.c.Request(s.ctx, s.message("once"))
		failed <- err
	}()
	hubbubtest.Eventually(t, "the request is stored", func() bool { return s.queue().Ready == 1 })
	s.link.cut()
	wantError(t, <-failed, code.OutcomeUnknown, "lost the connection")
	s.wantHeld("", "once")
}
