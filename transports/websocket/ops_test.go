package websocket_test

import (
	"fmt"
	"strings"
	"testing"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/hub/message"
)

func TestEachMatchingSubscriptionGetsAMessageUntilItEnds(t *testing.T) {
	f := start(t, setup{})
	listener, speaker := f.dial(""), f.dial("")
	listener.do(`{"op":"subscribe","ref":0,"topic":"site/+/alarm"}`)
	stored := speaker.do(`{"op":"publish","ref":2,"topic":"site/7/alarm","body":"hot","headers":{"a":["1","2"]}}`)
	listener.want(`{"op":"message","sub":0,"topic":"site/7/alarm","body":"hot","headers":{"a":["1","2"]},"id":%q,"cursor":%q}`,
		stored["id"], stored["cursor"])

	listener.do(`{"op":"subscribe","ref":9007199254740991,"topics":["site/#","site/8/#"]}`)
	listener.do(`{"op":"unsubscribe","ref":3,"sub":0}`)
	speaker.send(`{"op":"publish","topic":"site/8/alarm","body_base64":"/wA="}`)
	listener.want(`{"op":"message","sub":9007199254740991,"body_base64":"/wA="}`)
	listener.do(`{"op":"ping","ref":4}`) // and no second copy
	speaker.send(`{"op":"ping","ref":5}`)
	speaker.want(`{"op":"ok","ref":5}`) // and no answer to a publish without a ref
}

func TestPipelinedPublishesKeepTheirOrderAndRepeatsAreStoredOnce(t *testing.T) {
	const count = 2000
	f := start(t, setup{})
	listener, speaker := f.dial(""), f.dial("")
	listener.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
	for n := range 2 * count {
		speaker.send(`{"op":"publish","ref":%d,"topic":"a","id":"m%d","body":"%[2]d"}`, n, n/2)
	}
	for n := range count {
		speaker.want(`{"op":"ok","ref":%d,"duplicate":null}`, 2*n)
		speaker.want(`{"op":"ok","ref":%d,"duplicate":true}`, 2*n+1)
		listener.want(`{"body":"%d"}`, n)
	}
}

func TestResumingYieldsWhatWasMissedAndNoRetainedValues(t *testing.T) {
	f := start(t, setup{})
	f.publish(message.Message{Topic: "a/state", Body: []byte("on"), Retain: true})
	first := f.dial("")
	cursor := first.do(`{"op":"subscribe","ref":1,"topic":"a/#","mark_retained":true}`)["cursor"]
	first.want(`{"body":"on","retain":true}`)
	first.want(`{"op":"position","sub":1,"cursor":%q}`, cursor)
	f.publish(message.Message{Topic: "a/1", Body: []byte("missed"), Retain: true})

	second := f.dial("")
	second.send(`{"op":"subscribe","ref":1,"topic":"a/#","after":%q}`, cursor)
	second.want(`{"op":"ok","cursor":%q}`, cursor)
	f.publish(message.Message{Topic: "a/2", Body: []byte("live")})
	second.want(`{"body":"missed","retain":null}`)
	second.want(`{"body":"live"}`)
}

func TestNoPositionComesBeforeTheFirstMessageUnlessAsked(t *testing.T) {
	f := start(t, setup{})
	c := f.dial("")
	c.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
	f.publish(message.Message{Topic: "a"})
	if got := c.next(); got["op"] != "message" {
		t.Fatalf("got %v", got)
	}
}

func TestCursorOfAnotherStoreIsAGap(t *testing.T) {
	other := start(t, setup{})
	c := start(t, setup{}).dial("")
	c.do(`{"op":"subscribe","ref":1,"topic":"a","after":%q}`, other.hub.Cursor())
	c.want(`{"op":"gap","sub":1}`)
}

func TestStalledClientIsHeardAndCatchesUpInOrder(t *testing.T) {
	const count = 300 // far more than the outbox and the kernel hold
	f := start(t, setup{})
	slow, other := f.dial(""), f.dial("")
	slow.do(`{"op":"subscribe","ref":1,"topic":"bulk"}`)
	other.do(`{"op":"subscribe","ref":1,"topic":"other"}`)
	body := []byte(strings.Repeat("x", 64<<10))
	for n := range count {
		f.publish(message.Message{Topic: "bulk", Key: fmt.Sprint(n), Body: body})
	}
	for range 3 {
		slow.send(`{"op":"publish","topic":"other"}`)
		other.want(`{"topic":"other"}`)
	}
	for n := range count {
		slow.want(`{"op":"message","key":"%d"}`, n)
	}
}

func TestQueueLeasesUpToPrefetchAndTakesEachVerb(t *testing.T) {
	f := start(t, setup{})
	f.putQueue("jobs")
	for _, body := range []string{"a", "b", "c"} {
		f.publish(message.Message{Topic: "$queue/jobs", Body: []byte(body)})
	}
	c, settler := f.dial(""), f.dial("")
	c.do(`{"op":"subscribe","ref":1,"topic":"$queue/jobs","prefetch":2,"lease":"1m"}`)
	a, b := c.want(`{"sub":1,"body":"a","attempt":1}`), c.want(`{"sub":1,"body":"b"}`)
	c.do(`{"op":"extend","ref":2,"receipts":[%q],"lease":"1h"}`, a["receipt"]) // and no third message

	settler.do(`{"op":"ack","ref":3,"receipts":[%q]}`, a["receipt"])
	last := c.want(`{"body":"c"}`)
	settler.do(`{"op":"release","ref":4,"receipts":[%q],"delay":"0s"}`, b["receipt"])
	c.want(`{"body":"b","attempt":2}`)
	settler.send(`{"op":"ack","ref":5,"receipts":[%q]}`, b["receipt"])
	settler.want(`{"op":"error","ref":5,"code":"lease_lost"}`)
	failed := settler.do(`{"op":"extend","ref":5,"receipts":[%q,%q]}`, last["receipt"], b["receipt"])["failed"].([]any)
	if len(failed) != 1 || failed[0].(map[string]any)["receipt"] != b["receipt"] {
		t.Fatalf("failed: %v", failed)
	}

	c.do(`{"op":"reject","ref":6,"receipts":[%q],"description":"unreadable"}`, last["receipt"])
	c.do(`{"op":"subscribe","ref":7,"topic":"$queue/jobs:invalid"}`)
	c.want(`{"sub":7,"body":"c","description":"unreadable"}`)

	must(t, c.Close())
	settler.do(`{"op":"subscribe","ref":8,"topic":"$queue/jobs"}`)
	settler.want(`{"sub":8,"body":"b"}`) // given back
}

func TestDeletedQueueEndsItsSubscriptionAndFreesTheNumber(t *testing.T) {
	f := start(t, setup{})
	f.putQueue("jobs")
	c := f.dial("")
	c.do(`{"op":"subscribe","ref":1,"topic":"$queue/jobs"}`)
	must(t, f.admin.DeleteQueue(t.Context(), "jobs"))
	c.want(`{"op":"error","sub":1,"ref":null,"code":"unknown_queue"}`)
	c.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
}

func TestCommitIsAllOrNothingAndSafeToRepeat(t *testing.T) {
	f := start(t, setup{})
	listener, c := f.dial(""), f.dial("")
	listener.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
	c.send(`{"op":"commit","ref":1,"publish":[{"topic":"a","body":"half"},{"topic":"$queue/nowhere"}]}`)
	c.want(`{"op":"error","ref":1,"code":"unknown_queue"}`)

	const commit = `{"op":"commit","ref":2,"id":"t1","publish":[{"topic":"a","body":"whole"}]}`
	published := c.do(commit)["published"].([]any)[0].(map[string]any)
	listener.want(`{"body":"whole","cursor":%q}`, published["cursor"])
	c.send(commit)
	c.want(`{"op":"ok","ref":2,"duplicate":true}`)
}

func TestRequestIsAnsweredByItsReplyOrATimeout(t *testing.T) {
	f := start(t, setup{})
	service, c := f.dial(""), f.dial("")
	service.do(`{"op":"subscribe","ref":1,"topic":"quote"}`)
	c.send(`{"op":"request","ref":1,"topic":"quote","body":"ACME","timeout":"1m"}`)
	request := service.want(`{"body":"ACME"}`)

	c.send(`{"op":"request","ref":2,"topic":"nobody","timeout":"10ms"}`)
	c.want(`{"op":"error","ref":2,"code":"timeout"}`)
	service.do(`{"op":"publish","ref":2,"topic":%q,"body":"41.5"}`, request["reply_to"])
	c.want(`{"op":"ok","ref":1,"body":"41.5"}`)
}

func TestARequestKeepsItsPlaceAmongPublishes(t *testing.T) {
	f := start(t, setup{})
	service, c := f.dial(""), f.dial("")
	service.do(`{"op":"subscribe","ref":1,"topic":"quote"}`)
	const count = 200
	for i := range count {
		c.send(`{"op":%q,"ref":%d,"topic":"quote","body":"%[2]d"}`, []string{"request", "publish"}[i%2], i)
	}
	for i := range count {
		service.want(`{"body":"%d"}`, i)
	}
}

func TestPresenceListsWhoSubscribedWithIt(t *testing.T) {
	f := start(t, setup{})
	watcher := f.dial("")
	watcher.do(`{"op":"subscribe","ref":1,"topic":"$presence/room"}`)
	f.dial("").do(`{"op":"subscribe","ref":1,"topic":"room","presence":{"name":"ann","info":{"colour":"teal"}}}`)
	watcher.want(`{"op":"message","topic":"$presence/room"}`)
	members := fmt.Sprint(watcher.do(`{"op":"presence","ref":2,"topic":"room"}`)["members"])
	if !strings.HasPrefix(members, "[map[connections:1 info:map[colour:teal] name:ann since:") {
		t.Fatalf("members: %s", members)
	}
}

func TestBadFrameGetsAnErrorAndTheConnectionGoesOn(t *testing.T) {
	c := start(t, setup{}).dial("")
	c.do(`{"op":"subscribe","ref":7,"topic":"#"}`)
	for _, bad := range []struct{ frame, ref, code, hint string }{
		{``, "null", "bad_request", `"op"`},
		{`hello`, "null", "bad_request", "malformed"},
		{`["op","ping"]`, "null", "bad_request", `"op"`},
		{`{"ref":1}`, "1", "bad_request", `"op"`},
		{`{"op":"ping","ref":1`, "1", "bad_request", "malformed"},
		{`{"op":"ping","ref":1} {}`, "1", "bad_request", "one JSON object"},
		{`{"op":"dance","ref":1}`, "1", "bad_request", "subscribe"},
		{`{"op":"ping","ref":"one"}`, "null", "bad_request", "whole number"},
		{`{"op":"ping","ref":-1}`, "null", "bad_request", "whole number"},
		{`{"op":"publish","topic":"a","bdoy":"x","ref":1}`, "1", "bad_request", "bdoy"},
		{`{"op":"publish","ref":1,"topic":"a","body":{"n":1}}`, "1", "bad_request", "string"},
		{`{"op":"publish","ref":1,"topic":"a","body":"\ud800"}`, "1", "bad_request", "UTF-8"},
		{`{"op":"publish","ref":-1,"topic":"a"}`, "null", "bad_request", "whole number"},
		{`{"op":"publish","ref":9007199254740992,"topic":"a"}`, "null", "bad_request", "whole number"},
		{`{"op":"publish","ref":1,"topic":"a","ttl":30}`, "1", "bad_request", "30s"},
		{`{"op":"publish","topic":"a/#"}`, "null", "bad_topic", ""},
		{`{"op":"publish","ref":1,"topic":"a","body":"` + strings.Repeat("x", 1<<20+1) + `"}`, "1", "too_large", ""},
		{`{"op":"publish","ref":1,"headers":` + strings.Repeat("[", 4<<20), "1", "too_large", "nested"},
		{`{"op":"subscribe","topic":"a"}`, "null", "bad_request", `"ref"`},
		{`{"op":"subscribe","ref":1}`, "1", "bad_request", `"topic"`},
		{`{"op":"subscribe","ref":7,"topic":"a"}`, "7", "conflict", "another ref"},
		{`{"op":"subscribe","ref":1,"topic":"sales.orders.>"}`, "1", "bad_topic", "sales/orders/"},
		{`{"op":"subscribe","ref":1,"topic":"a","after":"soon"}`, "1", "bad_cursor", ""},
		{`{"op":"subscribe","ref":1,"topic":"a","prefetch":5}`, "1", "bad_request", "$queue/"},
		{`{"op":"subscribe","ref":1,"topic":"$queue/q","latest_only":true}`, "1", "bad_request", "prefetch"},
		{`{"op":"subscribe","ref":1,"topic":"$queue/q"}`, "1", "unknown_queue", ""},
		{`{"op":"unsubscribe","ref":1,"sub":99}`, "1", "not_found", ""},
		{`{"op":"ack","ref":1,"receipts":["forged"]}`, "1", "bad_receipt", ""},
		{`{"op":"request","ref":1,"topic":"a","timeout":"1h"}`, "1", "bad_request", "2m"},
	} {
		c.send("%s", bad.frame)
		detail := c.want(`{"op":"error","ref":%s,"code":%q}`, bad.ref, bad.code)["detail"].(string)
		if !strings.Contains(detail, bad.hint) {
			t.Errorf("%.80s: the detail %q does not mention %s", bad.frame, detail, bad.hint)
		}
	}
	must(t, c.WriteMessage(gorilla.BinaryMessage, []byte(`{"op":"ping"}`)))
	c.want(`{"op":"error","code":"bad_request"}`)
	c.send(`{"op":"publish","topic":"a","body":"the first to be stored"}`)
	c.want(`{"sub":7,"body":"the first to be stored"}`)
}
