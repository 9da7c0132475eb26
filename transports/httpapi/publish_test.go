package httpapi_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

func TestATopicArrivesUnchangedHoweverItIsSpelled(t *testing.T) {
	s := start(t)
	feed := s.follow("/%23")
	level := rapid.SampledFrom([]string{"", "", ".", "..", "a", "a.b", " ", "a b", "%", "%2F", "?", "&;=", "日本", `\`, "v1"})
	rapid.Check(t, func(t *rapid.T) {
		levels := rapid.SliceOfN(level, 1, 5).Filter(func(l []string) bool { return len(l) > 1 || l[0] != "" }).Draw(t, "levels")
		topic := strings.Join(levels, "/")
		for i := range levels {
			levels[i] = url.PathEscape(levels[i])
		}
		for _, target := range []string{"/" + strings.Join(levels, "/"), "/" + url.PathEscape(topic), "?topic=" + strings.ReplaceAll(url.QueryEscape(topic), "+", "%20")} {
			s.ok("POST /v1/topics"+target, "x")
			if got, _ := feed.message("x"); got.Topic != topic {
				t.Fatalf("%s arrived on %q", target, got.Topic)
			}
		}
	})
}

func TestTheQueryCarriesTheEnvelope(t *testing.T) {
	s := start(t, guarded)
	published := s.publish(`a?id=m1&key=k&reply_to=b&correlation_id_base64=/+8=&ttl=7d&header=z:1:2&header=z:3&headers={"y":"0"}`,
		"\x00\xff", "Content-Type: image/png", "Traceparent: 00-ab-cd-01", "Tracestate: x=y")
	got := s.page("/v1/history/a").Messages[0]
	if got.TTL <= 0 || got.Time == nil {
		t.Errorf("no ttl or no time in %+v", got)
	}
	got.TTL, got.Time = 0, nil
	equal(t, "the envelope", toJSON(got), `{"topic":"a","body_base64":"AP8=","id":"m1","content_type":"image/png",`+
		`"headers":{"y":"0","z":["1:2","3"],"traceparent":"00-ab-cd-01","tracestate":"x=y"},"reply_to":"b",`+
		`"correlation_id_base64":"/+8=","key":"k","cursor":"`+published.Cursor+`","sender":"admin"}`)

	published.Duplicate = true
	equal(t, "a repeat", s.publish("a?id=m1", "again"), published)
	wantBodies(t, s.page("/v1/history/a").Messages, "\x00\xff")
}

func TestBadRequestsSayWhatToSendAndChangeNothing(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/q", `{"topics":["#"]}`)
	before := s.get("/v1/queues").body
	for _, tc := range []struct {
		line, body string
		status     int
		code       code.Code
		says       string
	}{
		{"POST /v1/topics/a/+", "x", 400, code.BadTopic, ""},
		{"POST /v1/topics/", "x", 400, code.BadTopic, "name a topic"},
		{"POST /v1/topics/%ff", "x", 400, code.BadTopic, "UTF-8"},
		{"POST /v1/topics/a?topic=b", "x", 400, code.BadRequest, "not both"},
		{"POST /v1/topics?topic=a&topic=b", "x", 400, code.BadRequest, "one topic"},
		{"POST /v1/topics/a?ttl=30", "x", 400, code.BadRequest, `query parameter ttl: "30" is not a duration with a unit`},
		{"POST /v1/topics/a?delay=400d", "x", 400, code.BadRequest, "delay"},
		{"POST /v1/topics/a?retian=true", "x", 400, code.BadRequest, "retain"},
		{"POST /v1/topics/a?retain=yes", "x", 400, code.BadRequest, "true or false"},
		{"POST /v1/topics/a?id=1&id=2", "x", 400, code.BadRequest, "once"},
		{"POST /v1/topics/a?key=%ff", "x", 400, code.BadRequest, "UTF-8"},
		{"POST /v1/topics/a?key=a;b", "x", 400, code.BadRequest, "percent-encode"},
		{"POST /v1/topics/a?header=x", "x", 400, code.BadRequest, "name:value"},
		{"POST /v1/topics/a?headers=[1]", "x", 400, code.BadRequest, "an object"},
		{"POST /v1/topics/a?correlation_id=a&correlation_id_base64=YQ==", "x", 400, code.BadRequest, "not both"},
		{"POST /v1/topics/$queue/nope", "x", 404, code.UnknownQueue, "PUT /v1/queues"},
		{"POST /v1/queues/nope/messages", "x", 404, code.UnknownQueue, "nope"},
		{"POST /v1/queues/nope/receive", "", 404, code.UnknownQueue, "nope"},
		{"POST /v1/queues/q/receive?wait=20", "", 400, code.BadRequest, "unit"},
		{"POST /v1/queues/q/receive?wait=3m", "", 400, code.BadRequest, "at most 2m"},
		{"POST /v1/queues/q/receive?lease=13h", "", 400, code.BadRequest, "lease"},
		{"POST /v1/queues/q/receive?max=1001", "", 400, code.BadRequest, "from 1 to 1000"},
		{"POST /v1/queues/q/receive", `{"max":10}`, 400, code.BadRequest, "in the query"},
		{"POST /v1/queues/q/purge", `{"ids":["a"]}`, 400, code.BadRequest, "no body"},
		{"PUT /v1/queues/q", `{"lease":30}`, 400, code.BadRequest, `lease must be a duration with a unit`},
		{"PUT /v1/queues/q", `{"topic":"a"}`, 400, code.BadRequest, "the fields are: topics, lease"},
		{"PUT /v1/queues/q", `{"topics":["sales.orders.>"]}`, 400, code.BadTopic, "sales/orders/#"},
		{"PUT /v1/queues/q", `{"topics":["a"],"where":"body.n >"}`, 400, code.BadRequest, "column"},
		{"PUT /v1/queues/q", `{"overflow":"drop"}`, 400, code.BadRequest, "drop_oldest"},
		{"PUT /v1/queues/q", `{"webhook":{}}`, 400, code.BadRequest, "without webhooks"},
		{"POST /v1/commit", `{"publish":[{"topic":"a"},{"topic":"#"}]}`, 400, code.BadTopic, "publish[1]"},
		{"POST /v1/commit", `{"publish":[{"topic":"a"},{"topic":"$queue/nope"}]}`, 404, code.UnknownQueue, "publish[1]"},
		{"POST /v1/commit", `{"publish":[{"topic":"a","body":"a","body_base64":"YQ=="}]}`, 400, code.BadRequest, "publish[0]"},
		{"POST /v1/commit", `{"publish":[{"topic":"a"}],"ack":["forged"]}`, 400, code.BadReceipt, "ack[0]"},
		{"POST /v1/commit", `{"publish":[` + strings.Repeat(`{"topic":"a"},`, 1000) + `{"topic":"a"}]}`, 413, code.TooLarge, "1000"},
		{"POST /v1/ack", `{"receipts":["forged"]}`, 400, code.BadReceipt, "receipts[0]"},
		{"POST /v1/ack", ``, 400, code.BadRequest, `send "receipts"`},
		{"POST /v1/ack", `{"receipts":["r"],"delay":"1s"}`, 400, code.BadRequest, "only a release"},
		{"POST /v1/request/a?timeout=0s", "x", 400, code.BadRequest, "more than zero"},
		{"GET /v1/topics/orders.*", "", 400, code.BadTopic, "orders/+"},
		{"GET /v1/topics/a?after=yesterday", "", 400, code.BadCursor, "after"},
		{"GET /v1/topics/a?info=1", "", 400, code.BadRequest, "presence=true"},
		{"GET /v1/history/a?since=today", "", 400, code.BadRequest, "2030-01-31T12:00:00Z"},
		{"GET /v1/retained/a/%23/b", "", 400, code.BadTopic, ""},
		{"DELETE /v1/clients/sensor", "", 400, code.BadRequest, "/v1/sessions"},
		{"GET /v1/queue", "", 404, code.NotFound, "openapi.json"},
		{"GET /v1/queues/q/receive", "", 405, code.BadRequest, "takes POST"},
	} {
		s.do(tc.line, tc.body).fails(tc.status, tc.code, tc.says)
	}
	equal(t, "the queues", s.get("/v1/queues").body, before)
}

func TestBodiesAreBounded(t *testing.T) {
	s := start(t, func(s *setup) { s.hub = func(c *hub.Config) { c.Limits.BodyBytes = 1000 } })
	s.publish("a", strings.Repeat("x", 1000))
	s.do("POST /v1/topics/a", strings.Repeat("x", 1001)).fails(413, code.TooLarge, "1000 bytes")
	s.do("POST /v1/topics/a", "x", "Content-Encoding: gzip").fails(400, code.BadRequest, "gzip")

	undeclared := io.MultiReader(strings.NewReader(strings.Repeat("x", 1001)))
	response, err := s.open(t.Context(), "POST /v1/topics/a", undeclared)
	must(err)
	defer response.Body.Close()
	equal(t, "the status for a chunked body", response.StatusCode, http.StatusRequestEntityTooLarge)

	// The claim alone is refused: the body never has to be sent.
	reply := s.raw("POST /v1/commit HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + toJSON(rest.MaxJSONBytes+1) + "\r\n\r\n")
	equal(t, "the status for a large claim", reply.StatusCode, http.StatusRequestEntityTooLarge)
	equal(t, "messages stored", len(s.page("/v1/history/a").Messages), 1)
}

func TestACommitIsAllOrNothingAndSafeToRepeat(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/in", "")
	s.ok("PUT /v1/queues/out", "\uFEFF{}")
	s.ok("POST /v1/queues/in/messages", "question")
	commit := envelope.Commit{
		ID: "c1", Ack: []string{s.receive("in", "question")[0].Receipt},
		Publish: []envelope.Envelope{{Topic: "$queue/out", Body: "answer"}, {Topic: "audit", ID: "a1"}},
	}
	published := decode[envelope.Committed](s.do("POST /v1/commit", toJSON(commit))).Published
	s.do("POST /v1/commit", toJSON(commit)).is(200, `{"duplicate":true}`)
	commit.ID = "c2"
	s.do("POST /v1/commit", toJSON(commit)).fails(409, code.LeaseLost, "ack[0]")

	answer := s.receive("out", "answer")[0]
	equal(t, "the first item", published[0], envelope.Published{ID: answer.ID, Cursor: answer.Cursor})
	equal(t, "the second id", published[1].ID, "a1")
	equal(t, "acked", s.queue("in").Totals.Acked, 1)
}

func TestNothingOfOneCommitShowsInTheNext(t *testing.T) {
	s := start(t)
	const secret = `{"topic":"secret","body":"secret","key":"secret"}`
	for range 20 {
		s.ok("POST /v1/commit", `{"publish":[`+secret+`,`+secret+`],"publish":[`+secret+`]}`)
		s.do("POST /v1/commit", `{"id":"secret","publish":[`+secret+`,`+secret+`,{"body":"secret","ttl":1}]}`).fails(400, code.BadRequest, "ttl")
		s.ok("POST /v1/commit", `{"publish":[{"topic":"a"},{"topic":"a"},{"topic":"a"}]}`)
	}
	page := s.get("/v1/history/a")
	equal(t, "messages", len(decode[envelope.Page](page).Messages), 60)
	equal(t, "the secret shows", strings.Contains(page.body, "secret"), false)
}

func TestARequestIsAnsweredWithTheRawReply(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/sums", `{"topics":["sum"]}`)
	replied := make(chan answer, 1)
	go func() { replied <- s.do("POST /v1/request/sum?timeout=25s", "1+2") }()
	s.publish(s.receive("sums", "1+2")[0].ReplyTo, "<b>3</b>", "Content-Type: text/html")

	reply := <-replied
	reply.is(200, "<b>3</b>")
	equal(t, "the type", reply.header.Get("Content-Type"), "text/html")
	equal(t, "sandboxed", strings.HasPrefix(reply.header.Get("Content-Security-Policy"), "sandbox"), true)
	s.do("POST /v1/request/sum?timeout=10ms", "2+2").fails(504, code.Timeout, "")
}

func TestCloudEventsAreAcceptedInAllThreeModes(t *testing.T) {
	s := start(t)
	event := func(source string) string {
		return `{"specversion":"1.0","id":"1","type":"sale","subject":"é","source":"` + source + `","data":{"n":1}}`
	}
	const structured, batch = "Content-Type: application/cloudevents+json; charset=utf-8", "Content-Type: application/cloudevents-batch+json"
	s.publish("sales", `{"n":1}`, "Content-Type: application/json", "ce-specversion: 1.0", "ce-id: 1", "ce-type: sale", "ce-subject: %C3%A9", "ce-source: a")
	s.publish("sales", event("b"), structured)
	s.ok("POST /v1/topics/sales", "["+event("c")+","+event("d")+"]", batch)

	equal(t, "the same source and id again is a duplicate", s.publish("sales", event("a"), structured).Duplicate, true)
	s.do("POST /v1/topics/sales", "[]", batch).is(200, `{"published":[]}`)
	s.do("POST /v1/topics/sales", "["+event("e")+",{}]", batch).fails(400, code.BadRequest, "event 1")
	s.do("POST /v1/topics/sales", "", "ce-specversion: 1.0").fails(400, code.BadRequest, `"id"`)

	got := s.page("/v1/history/sales").Messages
	wantBodies(t, got, `{"n":1}`, `{"n":1}`, `{"n":1}`, `{"n":1}`)
	for i, source := range []string{"a", "b", "c", "d"} {
		equal(t, "the type", got[i].ContentType, "application/json")
		equal(t, "the attributes", toJSON(got[i].Headers), `{"ce-id":"1","ce-source":"`+source+`","ce-specversion":"1.0","ce-subject":"é","ce-type":"sale"}`)
	}
}

func TestTheHandshakeWelcomesThoseWhoMayPublish(t *testing.T) {
	s := start(t, guarded)
	token := s.withKey("till", `{"publish":["sales"]}`).token
	const origin = "WebHook-Request-Origin: till.example"
	welcome := s.as("").ok("OPTIONS /v1/topics/sales?access_token="+token, "", origin)
	equal(t, "the origin", welcome.header.Get("WebHook-Allowed-Origin"), "till.example")
	equal(t, "the rate", welcome.header.Get("WebHook-Allowed-Rate"), "*")

	refusal := s.as(token).do("OPTIONS /v1/topics/payroll", "", origin)
	refusal.fails(403, code.Forbidden, "payroll")
	equal(t, "the origin", refusal.header.Get("WebHook-Allowed-Origin"), "")
}
