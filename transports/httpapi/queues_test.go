package httpapi_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// settle sends the receipts of messages, with any further fields.
func (s site) settle(verb, fields string, messages ...envelope.Envelope) answer {
	s.t.Helper()
	var receipts []string
	for _, m := range messages {
		receipts = append(receipts, m.Receipt)
	}
	return s.do("POST /v1/"+verb, `{"receipts":`+toJSON(receipts)+fields+`}`)
}

func TestAQueueKeepsItsSettingsAndMessages(t *testing.T) {
	s := start(t)
	s.get("/v1/queues").is(200, `{"queues":[]}`)
	const settings = `{"topics":["a/#"],"lease":"1m","max_attempts":3,"retry":["1s","2d"],"where":"key != 'x'","ttl":"7d","max_messages":1,"overflow":"refuse"}`
	equal(t, "creating", s.do("PUT /v1/queues/q", settings).status, 201)
	equal(t, "the settings", toJSON(s.queue("q").QueueSettings), settings)
	s.publish("a/1?key=x", "filtered out")
	s.publish("a/1", "kept")
	s.do("POST /v1/topics/a/2", "one too many").fails(429, code.QueueFull, "max_messages")

	equal(t, "replacing", s.do("PUT /v1/queues/q", "").status, 200)
	listed := decode[envelope.Queues](s.get("/v1/queues")).Queues
	equal(t, "the list", toJSON([]any{len(listed), listed[0].Ready, listed[0].Topics, listed[0].Lease, listed[0].MaxAttempts}), `[1,1,null,"30s",10]`)

	s.do("DELETE /v1/queues/q", "").is(204, "")
	s.get("/v1/queues/q").fails(404, code.UnknownQueue, "q")
}

func TestLeasesAreSettledOneByOne(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/q", "")
	for _, body := range []string{"ack", "release", "extend", "reject"} {
		s.ok("POST /v1/queues/q/messages", body)
	}
	got := s.receive("q", "ack", "release", "extend", "reject")
	s.settle("ack", "", got[0]).is(200, `{"failed":[]}`)
	s.settle("ack", "", got[0]).is(200, `{"failed":[]}`)
	s.settle("release", `,"delay":"0s"`, got[1]).succeeds()
	s.settle("extend", `,"lease":"1h"`, got[2]).succeeds()
	s.settle("reject", `,"description":"no such customer"`, got[3]).succeeds()
	equal(t, "the attempt", s.receive("q", "release")[0].Attempt, 2)

	lost := s.settle("ack", "", got[1]).fails(409, code.LeaseLost, "")
	some := decode[envelope.Settled](s.settle("ack", "", got[2], got[1]))
	for _, failed := range [][]envelope.Failed{lost.Failed, some.Failed} {
		if len(failed) != 1 || failed[0].Receipt != got[1].Receipt || failed[0].Code != code.LeaseLost {
			t.Errorf("failed: %+v", failed)
		}
	}
	invalid := s.page("/v1/queues/q:invalid/messages").Messages[0]
	equal(t, "the invalid message", toJSON([]any{invalid.ID, invalid.Reason, invalid.Description, invalid.Attempts, invalid.Receipt}),
		toJSON([]any{got[3].ID, "rejected", "no such customer", 1, ""}))
}

func TestAReceiveAcknowledgesTheLastBatchFirst(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/q", "")
	for _, body := range []string{"1", "2", "3"} {
		s.ok("POST /v1/queues/q/messages?key=k", body)
	}
	type received struct {
		Messages []envelope.Envelope
		Failed   []envelope.Failed
	}
	next := func(receipts ...string) answer {
		return s.do("POST /v1/queues/q/receive?wait=0s", toJSON(envelope.Receipts{Ack: receipts}))
	}
	first := s.receive("q", "1")[0]
	next(first.Receipt, "nonsense").fails(400, code.BadReceipt, "ack[1]")
	s.receive("q") // the key is still held

	second := decode[received](next(first.Receipt))
	wantBodies(t, second.Messages, "2")
	equal(t, "failed", toJSON(second.Failed), "[]")

	stale := second.Messages[0]
	s.settle("release", "", stale).succeeds()
	third := decode[received](next(s.receive("q", "2")[0].Receipt, stale.Receipt, first.Receipt))
	wantBodies(t, third.Messages, "3")
	if f := third.Failed; len(f) != 1 || f[0].Receipt != stale.Receipt || f[0].Code != code.LeaseLost {
		t.Errorf("failed: %+v", f)
	}
	next(third.Messages[0].Receipt).is(200, `{"messages":[],"failed":[]}`)
	s.do("POST /v1/queues/q/receive?wait=0s", `{"ack":[]}`).is(200, `{"messages":[],"failed":[]}`)
	equal(t, "leased", s.queue("q").Leased, 0)
}

func TestDeadLettersAreRedrivenByIDByCursorOrAll(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/q", `{"max_attempts":1}`)
	for _, id := range []string{"a", "b", "c", "d"} {
		s.ok("POST /v1/queues/q/messages?id="+id, id)
	}
	s.settle("release", "", s.receive("q", "a", "b", "c", "d")...).succeeds()
	first := s.page("/v1/queues/q:dead/messages?limit=3")
	second := s.page("/v1/queues/q:dead/messages?after=" + first.Next)
	wantBodies(t, append(first.Messages, second.Messages...), "a", "b", "c", "d")
	equal(t, "more", [2]bool{first.More, second.More}, [2]bool{true, false})

	const redrive = "POST /v1/queues/q:dead/redrive"
	s.do(redrive, `{"ids":[]}`).fails(400, code.BadRequest, "empty")
	s.do(redrive, `{"cursors":[]}`).fails(400, code.BadRequest, "empty")
	s.do(redrive, `{"ids":["a","z"]}`).fails(404, code.NotFound, "ids[1]")
	s.do(redrive, `{"ids":["b"],"cursors":["`+second.Messages[0].Cursor+`"]}`).is(200, `{"redriven":2}`)
	equal(t, "the attempt", s.receive("q", "b", "d")[0].Attempt, 1)
	s.do(redrive, "").is(200, `{"redriven":2}`)
	s.receive("q", "a", "c")
}

func TestAQueueIsStartedPausedPurgedAndRewound(t *testing.T) {
	s := start(t)
	first := s.publish("a", "1")
	s.publish("a", "2")
	s.ok("PUT /v1/queues/q", `{"topics":["a"],"start":{"after":"`+first.Cursor+`"}}`)
	s.ok("POST /v1/queues/q/pause", "")
	s.receive("q")
	s.ok("POST /v1/queues/q/resume", "")
	s.receive("q", "2")
	s.do("POST /v1/queues/q/purge", "").is(200, `{"purged":1}`)
	s.do("POST /v1/queues/q/rewind", `{"since":"2020-01-01T00:00:00Z"}`).is(200, `{"added":2}`)
	s.receive("q", "1", "2")
}

func TestALongPollWaitsAndAnAbandonedOneTakesNothing(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/q", "")
	consumers := func(n int) func() bool { return func() bool { return s.queue("q").Consumers == n } }
	s.do("POST /v1/queues/q/receive?wait=10ms", "").is(200, `{"messages":[]}`)

	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	go func() { _, _ = s.open(ctx, "POST /v1/queues/q/receive?wait=2m", strings.NewReader("{}")) }()
	hubbubtest.Eventually(t, "the poll waits", consumers(1))
	abandon()
	hubbubtest.Eventually(t, "the poll has gone", consumers(0))

	polled := make(chan answer, 1)
	go func() { polled <- s.do("POST /v1/queues/q/receive", "") }()
	hubbubtest.Eventually(t, "the next poll waits", consumers(1))
	s.ok("POST /v1/queues/q/messages", "x")
	equal(t, "the attempt", decode[envelope.Page](<-polled).Messages[0].Attempt, 1)
}

func TestALongPollEndsWithItsKeyOrTheHub(t *testing.T) {
	s := start(t, guarded)
	s.ok("PUT /v1/queues/q", "")
	polled := make(chan answer, 2)
	for _, caller := range []site{s, s.withKey("worker", `{"subscribe":["$queue/q"]}`)} {
		go func() { polled <- caller.do("POST /v1/queues/q/receive?wait=2m", "") }()
	}
	hubbubtest.Eventually(t, "both wait", func() bool { return s.queue("q").Consumers == 2 })
	s.ok("DELETE /v1/keys/worker", "")
	(<-polled).fails(401, code.Unauthorized, "")
	s.api.Close()
	(<-polled).fails(503, code.Unavailable, "stopping")
}

// echoWebhooks stores what it is given, and shows what was stored before.
type echoWebhooks struct{}

func (echoWebhooks) Prepare(raw, previous []byte, s *hub.QueueSettings) (any, error) {
	s.Webhook = raw
	return map[string]string{"secret": "after " + string(previous)}, nil
}

func (echoWebhooks) Describe(name string, _ []byte) any { return map[string]string{"url": name} }

func TestAWebhookIsShownToAdminsAndItsSecretOnce(t *testing.T) {
	s := start(t, guarded, func(s *setup) { s.api.Webhooks = echoWebhooks{} })
	s.ok("PUT /v1/queues/q", `{"webhook":{"url":"1"}}`)
	replaced := decode[envelope.Queue](s.do("PUT /v1/queues/q", `{"webhook":{"url":"2"}}`))
	equal(t, "the answer", string(replaced.Webhook), `{"secret":"after {\"url\":\"1\"}","url":"q"}`)
	equal(t, "later", string(s.queue("q").Webhook), `{"url":"q"}`)
	equal(t, "to a consumer", string(s.withKey("k", `{"subscribe":["$queue/q"]}`).queue("q").Webhook), "")
}
