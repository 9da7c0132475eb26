package httpapi_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/rest"
)

// raw sends what an HTTP client would not, and returns the head of the answer.
func (s site) raw(request string) *http.Response {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.server.Listener.Addr().String())
	must(err)
	defer conn.Close()
	must(conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, request)
	must(err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(err)
	return response
}

func TestLocalModeServesOnlyThisMachine(t *testing.T) {
	local, public := start(t), start(t, guarded)
	for _, header := range []string{
		"Host: localhost:8080", "Host: [::1]:8080", "Host: LOCALHOST", "Origin: http://localhost:5173",
		"Origin: https://app.localhost", "Origin: http://127.0.0.2", "Origin: http://[::1]:3000",
	} {
		local.publish("welcome", "x", header)
	}
	for _, header := range []string{
		"Host: hub.example", "Host: 127.0.0.1.example", "Host: localhost.example:8080", "Host: notlocalhost", "Host: 0.0.0.0:8080",
		"Origin: https://site.example", "Origin: null", "Origin: http://localhost@site.example", "Sec-Fetch-Site: cross-site",
		"X-Forwarded-For: 192.0.2.1", "Forwarded: for=192.0.2.1", "Via: 1.1 proxy", "X-Real-IP: 192.0.2.1",
	} {
		refusal := local.do("POST /v1/topics/refused", "x", header)
		refusal.fails(403, code.Forbidden, "--admin-token")
		equal(t, header+": the allowed origin", refusal.header.Get("Access-Control-Allow-Origin"), "")
		public.publish("welcome", "x", header)
	}
	wantBodies(t, local.page("/v1/history/refused").Messages)
	local.do("GET /healthz", "", "Host: hub.example").fails(403, code.Forbidden, "hub.example")
	equal(t, "a bare proxy_pass", local.raw("GET /v1/queues HTTP/1.0\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n").StatusCode, 403)
	equal(t, "an old client", local.raw("GET /v1/queues HTTP/1.0\r\n\r\n").StatusCode, 200)
}

func TestAPageElsewhereCanUseItsToken(t *testing.T) {
	s := start(t, guarded)
	const origin = "Origin: https://app.example"
	preflight := s.as("").ok("OPTIONS /v1/queues/q", "", origin, "Access-Control-Request-Method: PUT", "Access-Control-Request-Headers: authorization")
	equal(t, "the allowed headers", preflight.header.Get("Access-Control-Allow-Headers"), "authorization")
	stream, err := s.open(t.Context(), "GET /v1/topics/a", nil, origin)
	must(err)
	defer stream.Body.Close()
	for _, header := range []http.Header{preflight.header, stream.Header, s.ok("PUT /v1/queues/q", "", origin).header, s.as("").do("GET /v1/queues", "", origin).header} {
		equal(t, "the allowed origin", header.Get("Access-Control-Allow-Origin"), "*")
		equal(t, "cookies are allowed", header.Get("Access-Control-Allow-Credentials"), "")
	}
}

func TestOriginsCanBeListed(t *testing.T) {
	s := start(t, guarded, func(s *setup) { s.origins = []string{"https://*.app.example"} })
	equal(t, "the allowed origin", s.ok("GET /v1/queues", "", "Origin: https://eu.app.example").header.Get("Access-Control-Allow-Origin"), "https://eu.app.example")
	s.ok("GET /v1/queues", "", "Origin: "+s.server.URL)
	s.do("GET /v1/queues", "", "Origin: https://site.example").fails(403, code.Forbidden, "site.example")
}

func TestAnotherSiteCannotBorrowABrowsersCertificate(t *testing.T) {
	for origin, counts := range map[string]bool{"": true, "https://hub.example": true, "https://site.example": false, "null": false} {
		r := httptest.NewRequest(http.MethodPost, "https://hub.example/v1/commit", nil)
		r.TLS = &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{}}}}
		r.Header.Set("Origin", origin)
		equal(t, "the certificate counts from "+origin, rest.Credentials(r).Certificate != nil, counts)
	}
}

func TestTokensReachNoLogAndNoAnswer(t *testing.T) {
	s := start(t, guarded).as("")
	var answers strings.Builder
	for _, token := range []string{adminToken, "a-wrong-token-that-is-secret"} {
		for _, line := range []string{"PUT /v1/queues/q", "GET /v1/nothing", "GET /v1/commit", "POST /v1/topics/%23", "GET /v1//queues"} {
			answers.WriteString(s.do(line+"?token="+token, "").body)
			answers.WriteString(s.do(line+"?bad=%zz&token="+token, "").body)
			answers.WriteString(s.as(token).do(line, "").body)
		}
		if said := s.logged() + answers.String(); strings.Contains(said, token) {
			t.Errorf("%s is in %s", token, said)
		}
	}
	equal(t, "refused logins are logged", strings.Contains(s.logged(), "login refused"), true)
	equal(t, "the challenge", s.get("/v1/queues").header.Get("WWW-Authenticate"), `Bearer realm="hubbub"`)
}
