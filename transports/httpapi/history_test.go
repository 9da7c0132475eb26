package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/transports/envelope"
)

func TestTheHistoryIsPagedBothWays(t *testing.T) {
	s := start(t)
	var cursors []string
	for i := range 5 {
		s.publish("elsewhere", "x")
		cursors = append(cursors, s.publish(fmt.Sprint("a/", i), fmt.Sprint(i)).Cursor)
	}
	read := func(query string, more bool, want ...string) string {
		t.Helper()
		page := s.page("/v1/history/a/+?" + query)
		wantBodies(t, page.Messages, want...)
		equal(t, query+": more and gap", [2]bool{page.More, page.Gap}, [2]bool{more, false})
		return page.Next
	}
	end := read("after="+read("limit=3", true, "0", "1", "2"), false, "3", "4")
	read("after="+end, false)
	read("before="+read("limit=2&before="+read("last=2", true, "3", "4"), true, "1", "2"), false, "0")
	read("after="+cursors[0]+"&before="+cursors[3], false, "1", "2")
	read("since=1h", false, "0", "1", "2", "3", "4")
	read("since="+time.Now().Add(time.Hour).In(time.FixedZone("", 7200)).Format(time.RFC3339), false)

	now := decode[envelope.Position](s.get("/v1/cursor")).Cursor
	s.publish("a/5", "5")
	read("after="+now, false, "5")
}

func TestAllRetainedValuesAreListed(t *testing.T) {
	s := start(t)
	s.get("/v1/retained/%23").is(200, `{"messages":[],"more":false}`)
	var commit envelope.Commit
	for i := range 500 {
		commit.Publish = append(commit.Publish, envelope.Envelope{Topic: fmt.Sprint("lamp/", i), Body: strings.Repeat("x", 500), Retain: true})
	}
	s.ok("POST /v1/commit", toJSON(commit))
	s.publish("lamp/7?retain", "")

	all, some := s.page("/v1/retained/lamp/+"), s.page("/v1/retained/lamp/+?limit=2")
	equal(t, "all, then some", toJSON([]any{len(all.Messages), all.More, len(some.Messages), some.More}), `[499,false,2,true]`)
	wantBodies(t, s.page("/v1/retained/lamp/7").Messages)
}
