package httpapi_test

import (
	"testing"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

func TestStatusCountsTrafficAndDrops(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/jobs", `{"topics":["a"]}`)
	s.publish("a?retain", "1")
	s.ok("POST /v1/queues/jobs/purge", "")
	status := decode[envelope.Status](s.get("/v1/status"))
	equal(t, "received", status.Protocols["http"].Received, 1)
	equal(t, "retained", status.Retained, 1)
	equal(t, "purged", status.Dropped["purged"], 1)
	equal(t, "ready and live", status.Ready && status.Nodes[0].Live, true)
}

func TestWhoAmIShowsTheCallersOwnRights(t *testing.T) {
	start(t).get("/v1/whoami").is(200, `{"admin":true,"local_mode":true}`)
	start(t, guarded).withKey("ann", `{"publish":["a/#"]}`).get("/v1/whoami").is(200, `{"name":"ann","admin":false,"local_mode":false,"publish":["a/#"]}`)
}

func TestTheTreeIsReadALevelAtATime(t *testing.T) {
	s := start(t)
	level := func(query string) string {
		return toJSON(decode[struct{ Topics []map[string]any }](s.get("/v1/tree" + query)).Topics)
	}
	equal(t, "an empty hub", level(""), "[]")
	s.publish("site/1?retain", "x")
	s.publish("site/2", "x")
	equal(t, "the top", level(""), `[{"children":2,"level":"site","messages":0,"retained":false,"within":2}]`)
	equal(t, "a page", level("?prefix=site/&limit=1"), `[{"children":0,"level":"1","messages":1,"retained":true,"within":1}]`)
	equal(t, "the next page", level("?prefix=site/&after=1"), level("?prefix=site/&search=2"))
}

func TestAMessageIsFoundByItsIDInEachQueue(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/a", `{"topics":["orders"]}`)
	s.ok("PUT /v1/queues/b", `{"topics":["orders"]}`)
	s.publish("orders?id=../7", "tea")
	s.ok("POST /v1/reject", toJSON(envelope.Settlement{Receipts: []string{s.receive("b", "tea")[0].Receipt}, Description: "cold"}))

	found := decode[struct {
		Message envelope.Envelope
		Places  []struct{ Queue, State, Description string }
	}](s.get("/v1/messages?id=../7"))
	wantBodies(t, []envelope.Envelope{found.Message}, "tea")
	equal(t, "places", toJSON(found.Places), `[{"Queue":"a","State":"ready","Description":""},{"Queue":"b:invalid","State":"invalid","Description":"cold"}]`)
	s.get("/v1/messages?id=8").fails(404, code.NotFound, `"8"`)
	s.get("/v1/messages").fails(400, code.BadRequest, "id or cursor")
}
