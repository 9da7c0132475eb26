package httpapi_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Whatever is asked, the hub neither fails nor redirects, and answers in JSON.
func FuzzRequests(f *testing.F) {
	f.Add("POST", "topics/a//../b?ttl=1d&header=a:b&headers={\"c\":[\"d\"]}&retain", "text/plain", "x")
	f.Add("POST", "topics/a", "application/cloudevents-batch+json", `[{"specversion":"1.0","id":"1","source":"s","type":"t"}]`)
	f.Add("POST", "commit", "", `{"id":"c","publish":[{"topic":"$queue/q","body":"x","delay":"1s"}],"ack":[]}`)
	f.Add("PUT", "queues/q", "", `{"topics":["a/#"],"where":"body.n > 1","retry":["1s"],"start":{}}`)
	f.Add("PUT", "channels/c", "", `{"topic":"a/+","schema":{"type":"object"}}`)
	f.Add("POST", "queues/q/receive?wait=0s&max=5", "", "")
	f.Add("POST", "queues/q:dead/redrive", "", `{"ids":["a"]}`)
	f.Add("POST", "release", "", `{"receipts":["r"],"delay":"1s"}`)
	f.Add("GET", "history?topic=%23&last=3&since=1h", "", "")
	f.Add("GET", "asyncapi.json", "", "")
	f.Add("GET", "..", "", "")
	f.Add("GET", "/queues//", "", "")
	s := start(f, guarded)
	f.Fuzz(func(t *testing.T, method, target, contentType, body string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(200*time.Millisecond, cancel).Stop() // as a client that gives up on a long poll
		r, err := http.NewRequestWithContext(ctx, method, "http://localhost/v1/"+target, strings.NewReader(body))
		if err != nil || r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/v1/topics") {
			return // not a request, or a stream, which needs a real connection
		}
		r.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {contentType}}
		w := httptest.NewRecorder()
		s.router.ServeHTTP(w, r)
		if w.Code == http.StatusInternalServerError || w.Code/100 == 3 || w.Body.Len() > 0 && !json.Valid(w.Body.Bytes()) {
			t.Fatalf("%d %s\n%s", w.Code, w.Body, s.logged())
		}
	})
}
