//go:build interop

package cluster

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// A bug stands in front of a sound hub. It either answers a request wrongly, or
// returns false having done nothing. hub gives the true answer to a body.
type bug func(path string, body object, hub func(body object) object) (answer object, struck bool)

func TestCheckerCatchesPlantedFaults(t *testing.T) {
	published := func(body object) []any { list, _ := body["publish"].([]any); return list }
	for name, planted := range map[string]struct {
		breaks string
		bug    bug
	}{
		"acknowledging without storing": {lost, func(_ string, body object, _ func(object) object) (object, bool) {
			return object{}, len(published(body)) == 1
		}},
		"storing twice": {invented, func(_ string, body object, hub func(object) object) (object, bool) {
			if len(published(body)) != 1 {
				return nil, false
			}
			hub(object{"publish": body["publish"]})
			return hub(body), true
		}},
		"dropping the end of a commit": {halfCommit, func(_ string, body object, hub func(object) object) (object, bool) {
			if len(published(body)) != 3 {
				return nil, false
			}
			return hub(object{"publish": published(body)[:2]}), true
		}},
		"dropping the acknowledgement of a commit": {notOnce, func(_ string, body object, hub func(object) object) (object, bool) {
			if body["ack"] == nil {
				return nil, false
			}
			return hub(object{"publish": body["publish"]}), true
		}},
		"handing out a lease twice": {twoHolders, func(path string, _ object, hub func(object) object) (object, bool) {
			if !strings.HasSuffix(path, "/receive") {
				return nil, false
			}
			leased, _ := hub(nil)["messages"].([]any)
			return object{"messages": slices.Concat(leased, leased)}, true
		}},
		"keeping another order": {disorder, func(path string, _ object, hub func(object) object) (object, bool) {
			if !strings.HasPrefix(path, "/v1/history/") {
				return nil, false
			}
			page := hub(nil)
			if messages, _ := page["messages"].([]any); len(messages) > 2 {
				slices.Reverse(messages[:2])
			}
			return page, true
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := hubbubtest.Start(t, "--admin-token", admin)
			var mended atomic.Bool
			at := []hubbubtest.Client{h.As(admin), behind(t, h.As(admin), planted.bug, &mended)}
			w := startWorkload(t, at)
			hubbubtest.Eventually(t, "the fault has had its chances", func() bool {
				w.advance(0, 1)
				var leases int
				w.note(func() {
					leases = len(slices.DeleteFunc(slices.Clone(w.leases), func(l lease) bool { return l.until.IsZero() }))
				})
				return leases > 40
			})
			mended.Store(planted.breaks == notOnce) // or the queue would never be empty
			if found := w.finish(); len(found[planted.breaks]) == 0 {
				t.Errorf("want %q, found %q", planted.breaks, found)
			}
		})
	}
}

// behind returns a client that reaches the hub through a bug.
func behind(t *testing.T, sound hubbubtest.Client, b bug, mended *atomic.Bool) hubbubtest.Client {
	target, _ := url.Parse(sound.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body object
		text, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(text, &body) // not all requests have one
		hub := func(body object) (answer object) {
			var text []byte
			if body != nil {
				text, _ = json.Marshal(body)
			}
			got, _ := sound.Do(r.Method, r.RequestURI, string(text))
			_ = json.Unmarshal([]byte(got.Body), &answer)
			return answer
		}
		if !mended.Load() {
			if answer, struck := b(r.URL.Path, body, hub); struck {
				_ = json.NewEncoder(w).Encode(answer)
				return
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(text))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	faulty := sound
	faulty.URL = server.URL
	return faulty
}
