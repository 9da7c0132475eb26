package bridge_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func pair(t *testing.T) (edge, cloud *site) {
	t.Parallel()
	cloud, edge = newSite(t), newSite(t)
	edge.queue("all", "#")
	cloud.queue("all", "#")
	return edge, cloud
}

func TestAMessageIsTheSameOnTheOtherHub(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	line.Cut()
	edge.put(address, `"out":["sensors/#"], "local_prefix":"plant/", "remote_prefix":"site/7/", "token":%q`, cloud.key("site-7", `{"publish":["site/7/#"]}`))
	body := make([]byte, message.DefaultMaxBodyBytes)
	must(rand.Read(body))
	edge.publish(message.Message{
		Topic: "plant/sensors/oven", Body: body, ID: "reading-1", Key: "oven", ContentType: "image/png", Retain: true, TTL: time.Hour,
		Headers: []message.Header{{Name: "a", Value: "1"}, {Name: "a", Value: "2"}}, CorrelationID: []byte{0xff}, ReplyTo: "plant/answers",
	}, message.Message{Topic: "plant/sensors"})
	sent := edge.take("all", 2)
	line.Mend()

	for i, got := range cloud.take("all", 2) {
		want := sent[i].Message
		want.Topic, want.ReplyTo = strings.Replace(want.Topic, "plant", "site/7", 1), strings.Replace(want.ReplyTo, "plant", "site/7", 1)
		want.ID, want.Sender, want.Via = sent[i].MessageID(), "site-7", []string{edge.hub.ID()}
		if got.TTL > want.TTL || got.TTL < want.TTL-patience {
			t.Errorf("a ttl of %s became %s", want.TTL, got.TTL)
		}
		if !bytes.Equal(got.Body, want.Body) || got.Time.Sub(want.Time).Abs() >= time.Microsecond {
			t.Errorf("the body or the time of message %d changed", i)
		}
		if want.TTL, want.Body, want.Time = got.TTL, got.Body, got.Time; !reflect.DeepEqual(got.Message, want) {
			got.Body, want.Body = nil, nil
			t.Errorf("got  %+v\nwant %+v", got.Message, want)
		}
	}
}

func TestBothSidesHoldTheirMessagesThroughAnOutage(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	edge.connect(address, `"out":["up"], "in":["down"]`)
	line.Cut()
	edge.awaitState(link.Down)
	edge.send("up", "1", "2")
	edge.publish(message.Message{Topic: "up", TTL: time.Millisecond})
	cloud.send("down", "3", "4")
	edge.await("two wait and one has expired", func(b bridge.Description) bool { return b.Backlog == 2 && b.Dead == 1 && b.OldestAge > 0 })
	cloud.await("two wait", func(b bridge.Description) bool {
		return b.Kind == link.Incoming && b.State == link.Down && b.Backlog == 2
	})
	line.Mend()
	cloud.want("all", "down 3", "down 4", "up 1", "up 2")
	edge.take("all", 2)
	if b := edge.await("all has crossed", func(b bridge.Description) bool { return b.Sent == 2 && b.Received == 2 }); b.Notice != "" || b.Invalid != 0 {
		t.Errorf("%+v", b)
	}
}

func TestMessagesWhoseAnswersWereLostAreNotStoredTwice(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	edge.connect(address, `"out":["#"]`)
	line.Deaf.Store(true)
	// More than one lease of a key, and more than a client's window, are on their way at once.
	batch := make([]message.Message, message.MaxBatchItems)
	for i := range batch {
		batch[i] = message.Message{Topic: "a", Key: "one"}
	}
	edge.publish(batch...)
	edge.publish(batch...)
	cloud.await("all are stored", func(b bridge.Description) bool { return b.Received == 2*message.MaxBatchItems })
	line.Cut()
	line.Mend()
	edge.send("a", "new")
	edge.awaitDrained()
	if q := must(cloud.admin.Queue(t.Context(), "all")); q.Ready != 2*message.MaxBatchItems+1 {
		t.Fatalf("the cloud has %d messages", q.Ready)
	}
}

func TestRefusedMessagesAreParkedAndCrossWhenRedriven(t *testing.T) {
	edge, cloud := pair(t)
	check(cloud.admin.PutChannel(t.Context(), hub.Channel{Name: "json", Topic: "mine/json", Schema: []byte(`{"type":"object"}`)}))
	line, address := cloud.uplink()
	edge.connect(address, `"out":["#"], "token":%q`, cloud.key("site", `{"publish":["mine/#"]}`))
	line.Deaf.Store(true) // so the refusals have to be made again
	edge.send("theirs", "1")
	edge.send("mine/json", "2")
	edge.send("mine/a", "3")
	cloud.want("all", "mine/a 3")
	line.Cut()
	line.Mend()
	edge.await("two are invalid", func(b bridge.Description) bool { return b.Invalid == 2 && b.Backlog == 0 })
	edge.wantWhy("bridge:up:invalid", "theirs", "may not publish")

	check(cloud.admin.DeleteChannel(t.Context(), "json"))
	must(edge.admin.Redrive(t.Context(), "bridge:up:invalid", nil))
	edge.send("mine/a", "4")
	cloud.want("all", "mine/json 2", "mine/a 4")
}

func TestAMessageThatExpiredInAnOutageCrossesWhenRedriven(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	line.Cut()
	edge.put(address, `"out":["#"]`)
	edge.publish(message.Message{Topic: "a", Body: []byte("late"), TTL: time.Millisecond})
	edge.await("it has expired", func(b bridge.Description) bool { return b.Dead == 1 })
	must(edge.admin.Redrive(t.Context(), "bridge:up:dead", nil))
	edge.send("a", "next")
	line.Mend()
	if got := cloud.want("all", "a late", "a next")[0]; got.TTL != 0 {
		t.Errorf("it has a ttl of %s", got.TTL)
	}
}

func TestAMessageTooLargeForTheOtherHubBlocksNothing(t *testing.T) {
	t.Parallel()
	cloud, edge := newSite(t, func(c *hub.Config) { c.Limits.BodyBytes = 10 }), newSite(t)
	cloud.queue("all", "#")
	edge.connect(cloud.web.URL, `"out":["#"]`)
	edge.send("a", strings.Repeat("x", message.DefaultMaxBodyBytes), "small")
	cloud.want("all", "a small")
	edge.wantWhy("bridge:up:invalid", "a", "limit is 10")
}

func TestARemoteQueueGetsEachMessageAsItHasRoom(t *testing.T) {
	edge, cloud := pair(t)
	edge.connect(cloud.web.URL, `"out":["orders/#"], "in":["news"], "remote_queue":"jobs"`)
	edge.send("orders/0", "early")
	edge.wantWhy("bridge:up:invalid", "orders/0", "no queue")

	must(cloud.admin.PutQueue(t.Context(), "jobs", hub.QueueSettings{MaxMessages: 2}, nil))
	var orders []message.Message
	var want []string
	for i := range 5 { // one id on different topics is no duplicate
		orders = append(orders, message.Message{Topic: fmt.Sprint("orders/", i), ID: "same", Retain: true, Body: fmt.Append(nil, i)})
		want = append(want, fmt.Sprint("$queue/jobs ", i))
	}
	edge.publish(orders...)
	edge.awaitError("holds its limit")
	edge.queue("news", "news")
	cloud.send("news", "the other way is open")
	edge.want("news", "news the other way is open")
	if got := cloud.want("jobs", want...)[4].Headers; !reflect.DeepEqual(got, []message.Header{{Name: link.TopicHeader, Value: "orders/4"}}) {
		t.Errorf("the headers are %v", got)
	}
}

func TestARingOfTwoWayBridgesMakesNoLoop(t *testing.T) {
	t.Parallel()
	ring := []*site{newSite(t), newSite(t), newSite(t)}
	for i, s := range ring {
		s.queue("all", "#")
		s.connect(ring[(i+1)%3].web.URL, `"out":["#"], "in":["#"]`)
	}
	ring[0].send("a", "round")
	for _, s := range ring[1:] {
		s.want("all", "a round", "a round") // once by each way
	}
	for _, s := range ring {
		s.await("it has drained", func(b bridge.Description) bool { return b.Name == "up" && b.Backlog == 0 })
		s.await("it has drained", func(b bridge.Description) bool { return b.Name != "up" && b.Backlog == 0 })
	}
	for i, want := range []uint64{1, 2, 2} {
		if got := must(ring[i].admin.Queue(t.Context(), "all")).Totals.Added; got != want {
			t.Errorf("hub %d got the message %d times, want %d", i, got, want)
		}
	}
}

func TestBatchesAreCompressedAndKeepToTheCap(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	edge.connect(address, `"out":["#"], "max_bytes_per_second":50000`)
	edge.send("a", strings.Repeat("hot ", 100_000))
	if cloud.take("all", 1); line.Bytes.Load() > 10_000 {
		t.Errorf("400 kB of one word took %d bytes", line.Bytes.Load())
	}
	noise, start := make([]byte, 55_000), time.Now()
	must(rand.Read(noise))
	edge.send("a", string(noise))
	if cloud.take("all", 1); time.Since(start) < time.Second {
		t.Errorf("a second's worth and a burst crossed in %s", time.Since(start))
	}
}

func TestABatchThatItsPrefixMakesLargerStillCrosses(t *testing.T) {
	edge, cloud := pair(t)
	line, address := cloud.uplink()
	line.Cut()
	edge.put(address, `"out":["a"], "remote_prefix":"%s/"`, strings.Repeat("p", 2000))
	edge.publish(slices.Repeat([]message.Message{{Topic: "a"}}, message.MaxBatchItems)...)
	line.Mend()
	cloud.take("all", message.MaxBatchItems)
}

func TestAnUndeclaredTopicBlocksNothing(t *testing.T) {
	t.Parallel()
	cloud, edge := newSite(t, func(c *hub.Config) { c.StrictChannels = true }), newSite(t)
	check(cloud.admin.PutChannel(t.Context(), hub.Channel{Name: "known", Topic: "known"}))
	cloud.queue("all", "#")
	edge.connect(cloud.web.URL, `"out":["#"]`)
	edge.send("unknown", "1")
	edge.send("known", "2")
	cloud.want("all", "known 2")
	edge.wantWhy("bridge:up:invalid", "unknown", "channel")
}

func TestALeaseHeldByHandHoldsUpNothing(t *testing.T) {
	t.Parallel()
	cloud, edge := newSite(t), newSite(t)
	cloud.queue("held", "held")
	line, address := cloud.uplink()
	line.Cut()
	edge.put(address, `"out":["#"]`)
	edge.send("held", "late")
	held := must(edge.admin.Receive(t.Context(), "bridge:up", hub.ReceiveOptions{Lease: time.Hour}))[0]
	line.Mend()
	before := edge.awaitState(link.Connected)
	const commits = 70 // more messages than a position may hold
	for range commits {
		edge.publish(slices.Repeat([]message.Message{{Topic: "a"}}, message.MaxBatchItems)...)
	}
	edge.await("the others have crossed", func(b bridge.Description) bool { return b.Backlog == 1 })
	edge.admin.Settle(hub.Settlement{Verb: hub.Return, Receipts: []hub.Receipt{held.Receipt}}, nil)
	cloud.want("held", "held late")
	if b := edge.awaitDrained(); b.LastError != before.LastError || b.Sent != commits*message.MaxBatchItems+1 {
		t.Errorf("%+v", b)
	}
}
