package bridge_test

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

func TestMistakesShowAsPlainErrorsAndLoseNothing(t *testing.T) {
	edge, cloud := pair(t)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	key := cloud.key("site", `{"publish":["up"]}`)
	edge.put(other.URL, `"out":["up"]`)
	edge.send("up", "patient")
	edge.awaitError("not as a hub does")
	edge.put(edge.web.URL, `"out":["up"]`)
	edge.awaitError("the same hub")
	edge.put(cloud.web.URL, `"out":["up"], "token":"wrong-secret"`)
	edge.awaitError("401 unauthorized")
	edge.put(cloud.web.URL, `"out":["up"], "in":["secrets/#"], "token":%q`, key)
	edge.awaitError("may not subscribe")
	if queues := must(cloud.admin.Queues(t.Context())); len(queues) != 1 {
		t.Errorf("a refused bridge left a queue: %v", queues)
	}

	edge.connect(strings.Replace(cloud.web.URL, "//", "//site:"+key+"@", 1), `"out":["up"], "token":""`)
	cloud.want("all", "up patient")
	if _, shown := edge.call("GET", "/v1/bridges", ""); strings.Contains(shown, key) || strings.Contains(shown, "token") {
		t.Errorf("a credential is shown: %s", shown)
	}
}

func TestWhatWaitsIsSentOnlyUnderTheRightsOfTheDay(t *testing.T) {
	edge, cloud := pair(t)
	edge.connect(cloud.web.URL, `"in":["#"], "token":%q`, cloud.key("site", `{"subscribe":["#"]}`))
	check(cloud.auth.DeleteKey(t.Context(), cloud.admin, "site"))
	edge.awaitState(link.Down)
	cloud.send("secret", "1")
	cloud.send("public", "2")
	edge.put(cloud.web.URL, `"in":["public"], "token":%q`, cloud.key("site", `{"subscribe":["public"]}`))
	edge.want("all", "public 2")
	cloud.wantWhy(cloud.bridges()[0].Queue+":invalid", "secret", "may not subscribe")
}

func TestBadSettingsAreRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const to = `"url":"http://127.0.0.1:1", `
	for fields, advice := range map[string]string{
		`"out":["a"]`: "url must be",
		`"url":"htp://u:hush@127.0.0.1", "out":["a"]`:      "url must be",
		`"url":"http://127.0.0.1?token=hush", "out":["a"]`: "as token",
		`"url":"http://127.0.0.2", "out":["a"]`:            "--allow-destinations",
		`"url":"amqp://127.0.0.1", "in":["a"]`:             "source",
		`"url":"https://127.0.0.1", "in":["a"], "ca":"x"`:  "PEM",
		to + `"out":[]`:                              "a filter",
		to + `"out":["a/#/b"]`:                       "#",
		to + `"in":["$reply/#"]`:                     "an address",
		to + `"out":["a"], "remote_prefix":"site"`:   "end in a slash",
		to + `"out":["a"], "max_bytes_per_second":5`: "1000 or more",
		to + `"out":["a"], "mqtt_version":"5"`:       "mqtt(s)://",
		to + `"outt":["a"]`:                          "outt",
	} {
		status, answer := s.call("PUT", "/v1/bridges/b", "{"+fields+"}")
		if status/100 != 4 || !strings.Contains(answer, advice) || strings.Contains(answer, "hush") {
			t.Errorf("%s: %d %s", fields, status, answer)
		}
	}
	if queues := must(s.admin.Queues(t.Context())); len(queues)+len(s.bridges()) > 0 {
		t.Error("a refused bridge left something behind")
	}
}

func TestDeletingABridgeLeavesNothingBehind(t *testing.T) {
	edge, cloud := pair(t)
	edge.connect(cloud.web.URL, `"out":["a"], "in":["b"]`)
	for _, s := range []*site{edge, cloud} {
		if status, answer := s.call("DELETE", "/v1/bridges/"+url.PathEscape(s.bridges()[0].Name), ""); status != http.StatusNoContent {
			t.Fatal(answer)
		}
		if queues := must(s.admin.Queues(t.Context())); len(queues) != 1 || len(s.bridges()) != 0 {
			t.Errorf("there are still %v and %v", queues, s.bridges())
		}
		if s == edge {
			cloud.await("it is down", func(b bridge.Description) bool { return b.State == link.Down })
		}
	}
}

func TestALinkGoesThroughAProxyAndChecksTheCertificate(t *testing.T) {
	edge, cloud := pair(t)
	secure := httptest.NewTLSServer(cloud.router)
	defer secure.Close()
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels.Add(1)
		far := must(net.Dial("tcp", secure.Listener.Addr().String()))
		near, _, err := http.NewResponseController(w).Hijack()
		check(err)
		must(io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"))
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}))
	defer proxy.Close()
	edge.proxy = must(url.Parse(proxy.URL))

	edge.put(secure.URL, `"out":["#"]`)
	edge.send("a", "tunnelled")
	edge.awaitError("certificate")
	edge.put(secure.URL, `"out":["#"], "ca":%q`, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	if cloud.want("all", "a tunnelled"); tunnels.Load() < 2 {
		t.Error("the link went past the proxy")
	}
}

func TestABadHandshakeEndsOnlyItsOwnLink(t *testing.T) {
	edge, cloud := pair(t)
	const greeting = `G{"version":1,"hub":"other","bridge":"b","client_id":"c"}`
	for _, frames := range [][]string{
		{""}, {"G{"}, {`G{"version":99}`}, {strings.Replace(greeting, `"c"`, `"c@admin"`, 1)},
		{greeting, "X"}, {greeting, "C"}, {greeting, "C\x00\x00\x00\x00\x00\x00"},
	} {
		ws, _, err := new(websocket.Dialer).Dial("ws://"+cloud.web.Listener.Addr().String()+"/v1/bridge?token="+adminToken, nil)
		check(err)
		for _, frame := range frames {
			check(ws.WriteMessage(websocket.BinaryMessage, []byte(frame)))
		}
		for err == nil {
			_, _, err = ws.ReadMessage()
		}
		if _ = ws.Close(); !websocket.IsCloseError(err, websocket.CloseGoingAway) || strings.Contains(err.Error(), "stopping") {
			t.Errorf("%q ended with %v", frames, err)
		}
	}
	edge.connect(cloud.web.URL, `"out":["#"]`)
	edge.send("a", "fine")
	cloud.want("all", "a fine")
}
