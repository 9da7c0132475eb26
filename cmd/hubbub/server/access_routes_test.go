package server_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// A route says who may make a request. Every pattern that the hub serves needs a row.
type route struct {
	pattern    string
	path, body string // the path defaults to the pattern's
	least      rank
	outcome    code.Code // for those who may, unless it is success
	hides      string    // from a stranger
}

const receipts = `{"receipts": ["{receipt}"]}`

var routes = []route{
	{pattern: "GET /healthz", least: nobody},
	{pattern: "GET /readyz", least: nobody},
	{pattern: "GET /hubbub.js", least: nobody},
	{pattern: "GET /{$}", path: "/", least: nobody},
	{pattern: "GET /console/", path: "/console/main.js", least: nobody},
	{pattern: "GET /v1/openapi.json", least: nobody},
	{pattern: "GET /v1/cursor", least: stranger},
	{pattern: "GET /v1/whoami", least: stranger},
	{pattern: "GET /v1/status", least: admin},
	{pattern: "GET /v1/tree", least: admin},
	{pattern: "GET /v1/messages", path: "/v1/messages?id=missing", least: admin, outcome: code.NotFound},
	{pattern: "GET /metrics", least: admin},
	{pattern: "GET /debug/pprof/{name...}", path: "/debug/pprof/goroutine", least: admin},

	{pattern: "POST /v1/topics/{topic...}", path: "/v1/topics/mine/a", least: holder},
	{pattern: "POST /v1/topics/{topic...}", path: "/v1/topics/mine/a?reply_to=theirs/a", least: admin},
	{pattern: "OPTIONS /v1/topics/{topic...}", path: "/v1/topics/mine/a", least: stranger},
	{pattern: "GET /v1/topics/{topic...}", path: "/v1/topics/mine/%23", least: holder},
	{pattern: "GET /v1/topics/{topic...}", path: "/v1/topics?topic=mine/a&topic=theirs/a", least: admin},
	{pattern: "POST /v1/request/{topic...}", path: "/v1/request/mine/a?timeout=1ms", least: holder, outcome: code.Timeout},
	{pattern: "GET /v1/history/{topic...}", path: "/v1/history/mine/%23", least: holder},
	{pattern: "GET /v1/history/{topic...}", path: "/v1/history/%23", least: admin},
	{pattern: "GET /v1/retained/{topic...}", path: "/v1/retained/mine/%23", least: holder},
	{pattern: "GET /v1/retained/{topic...}", path: "/v1/retained/%23", least: admin},
	{pattern: "GET /v1/presence/{topic...}", path: "/v1/presence/mine/a", least: holder},
	{pattern: "POST /v1/commit", body: `{"ack": ["{receipt}"]}`, least: holder},
	{pattern: "POST /v1/commit", body: `{"publish": [{"topic": "mine/a"}, {"topic": "theirs/a"}]}`, least: admin},

	{pattern: "GET /v1/queues", least: stranger, hides: "jobs"},
	{pattern: "GET /v1/queues/{name}", least: holder},
	{pattern: "PUT /v1/queues/{name}", body: "{}", least: admin},
	{pattern: "DELETE /v1/queues/{name}", least: admin},
	{pattern: "POST /v1/queues/{name}/pause", least: admin},
	{pattern: "POST /v1/queues/{name}/resume", least: admin},
	{pattern: "POST /v1/queues/{name}/purge", least: admin},
	{pattern: "POST /v1/queues/{name}/rewind", body: `{"since": "2020-01-01T00:00:00Z"}`, least: admin},
	{pattern: "POST /v1/queues/{name}/redrive", path: "/v1/queues/jobs:dead/redrive", least: admin},
	{pattern: "POST /v1/queues/{name}/messages", least: holder},
	{pattern: "GET /v1/queues/{name}/messages", least: holder},
	{pattern: "GET /v1/queues/{name}/messages", path: "/v1/queues/hub:invalid/messages", least: admin},
	{pattern: "POST /v1/queues/{name}/receive", path: "/v1/queues/jobs/receive?wait=0s", least: holder},
	{pattern: "POST /v1/ack", body: receipts, least: holder},
	{pattern: "POST /v1/release", body: receipts, least: holder},
	{pattern: "POST /v1/extend", body: receipts, least: holder},
	{pattern: "POST /v1/reject", body: receipts, least: holder},

	{pattern: "GET /v1/channels", least: stranger, hides: "mine/things"},
	{pattern: "GET /v1/asyncapi.json", least: stranger, hides: "mine/things"},
	{pattern: "GET /v1/channels/{name}", path: "/v1/channels/things", least: holder, hides: "mine/things"},
	{pattern: "PUT /v1/channels/{name}", path: "/v1/channels/things", body: `{"topic": "mine/things/+"}`, least: admin},
	{pattern: "DELETE /v1/channels/{name}", path: "/v1/channels/things", least: admin},

	{pattern: "GET /v1/backup", least: admin},
	{pattern: "GET /v1/cluster", least: admin},
	{pattern: "GET /v1/keys", least: admin},
	{pattern: "PUT /v1/keys/{name}", body: "{}", least: admin},
	{pattern: "DELETE /v1/keys/{name}", path: "/v1/keys/missing", least: admin, outcome: code.NotFound},
	{pattern: "GET /v1/clients", least: admin},
	{pattern: "DELETE /v1/clients/{id}", path: "/v1/clients/999999", least: admin, outcome: code.NotFound},
	{pattern: "GET /v1/sessions", least: admin},
	{pattern: "DELETE /v1/sessions/{name}", least: admin, outcome: code.NotFound},
	{pattern: "POST /v1/sessions/{name}/disconnect", least: admin, outcome: code.NotFound},
	{pattern: "GET /v1/bridge", least: stranger, outcome: code.BadRequest},
	{pattern: "GET /v1/bridges", least: admin},
	{pattern: "GET /v1/bridges/{name}", least: admin, outcome: code.NotFound},
	{pattern: "PUT /v1/bridges/{name}", body: "{}", least: admin, outcome: code.BadRequest},
	{pattern: "DELETE /v1/bridges/{name}", least: admin, outcome: code.NotFound},
	{pattern: "GET /v1/webhooks", least: admin},
	{pattern: "GET /v1/webhooks/{name}/attempts", least: admin, outcome: code.NotFound},
	{pattern: "POST /v1/webhooks/{name}/test", least: admin, outcome: code.NotFound},
}

// upgrades lead to other protocols, whose operations have tables of their own.
var upgrades = []string{"GET /v1/ws", "GET /mqtt"}

func TestEveryRouteAsEveryCaller(t *testing.T) {
	w := newWorld(t)
	for _, pattern := range w.Routes() {
		if !slices.Contains(upgrades, pattern) && !slices.ContainsFunc(routes, func(r route) bool { return r.pattern == pattern }) {
			t.Errorf("%s has no row: say who may use it", pattern)
		}
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(strings.ReplaceAll(r.pattern, "{name}", "jobs"), " ")
		if r.path != "" {
			path = r.path
		}
		forEachRank(t, method+" "+path, func(t *testing.T, caller rank) {
			answer, err := w.as(t, caller).Do(method, path, w.prepare(t, r.body))
			if err != nil {
				t.Fatal(err)
			}
			if pretendsNotToExist := r.hides != "" && caller == stranger && answer.Status == http.StatusNotFound; !pretendsNotToExist {
				judge(t, caller, r.least, r.outcome, cause(answer))
			}
			if r.hides != "" && strings.Contains(answer.Body, r.hides) != (caller > stranger) {
				t.Errorf("only those who may use %q should see it: %s", r.hides, answer.Body)
			}
		})
	}
}

// cause looks inside the answer to a settlement, where each receipt fails on its own.
func cause(answer hubbubtest.Answer) error {
	var settled struct{ Failed []struct{ Code code.Code } }
	if json.Unmarshal([]byte(answer.Body), &settled) == nil && len(settled.Failed) > 0 {
		return settled.Failed[0].Code
	}
	return answer.Err()
}
