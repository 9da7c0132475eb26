package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/web"
)

func TestClientIsAModuleThatAnyPageMayLoadAndCache(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "/hubbub.js", nil)
	first := httptest.NewRecorder()
	web.Client().ServeHTTP(first, request)
	if !strings.Contains(first.Body.String(), "export function connect(") {
		t.Errorf("the body is not the client: %.100s", first.Body)
	}
	if h := first.Header(); !strings.HasPrefix(h.Get("Content-Type"), "text/javascript") || h.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("a browser would not import it: %v", h)
	}

	request.Header.Set("If-None-Match", first.Header().Get("ETag"))
	second := httptest.NewRecorder()
	web.Client().ServeHTTP(second, request)
	if second.Code != http.StatusNotModified {
		t.Errorf("a cached copy got status %d", second.Code)
	}
}

func TestConsoleServesItsOwnFilesUnderAStrictPolicy(t *testing.T) {
	for path, want := range map[string]int{"/": 200, "/console/pages/queue.js": 200, "/console/pages": 404, "/console/../web.go": 404} {
		answer := httptest.NewRecorder()
		web.Console().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		policy := answer.Header().Get("Content-Security-Policy")
		if answer.Code != want || want == 200 && !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: status %d under the policy %q", path, answer.Code, policy)
		}
	}
}
