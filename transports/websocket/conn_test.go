package websocket_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/websocket"
)

func (f *fixture) wantRefusal(query string, header http.Header, status int) {
	f.t.Helper()
	_, response, err := gorilla.DefaultDialer.Dial(f.url+query, header)
	if response == nil || response.StatusCode != status {
		f.t.Fatalf("%s: got %v (%v), want status %d", query, response, err, status)
	}
}

func TestHandshakeIsRefusedWithAStatus(t *testing.T) {
	local, secured := start(t, setup{}), start(t, setup{secured: true})
	foreign := http.Header{"Origin": {"https://example.com"}}
	local.wantRefusal("", foreign, http.StatusForbidden)
	local.wantRefusal("?auth=op", foreign, http.StatusForbidden)
	local.wantRefusal("?compress=maybe", nil, http.StatusBadRequest)
	local.wantRefusal("?auth=secret", nil, http.StatusBadRequest)
	secured.wantRefusal("", nil, http.StatusUnauthorized)
	secured.wantRefusal("?token=wrong", nil, http.StatusUnauthorized)

	response, err := http.Get("http" + strings.TrimPrefix(local.url, "ws"))
	must(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), "WebSocket client") || len(local.clients()) > 0 {
		t.Fatalf("a plain GET got %s, and left %v", body, local.clients())
	}
}

func TestStrangerMustOpenWithAGoodAuthOp(t *testing.T) {
	f := start(t, setup{secured: true})
	for _, first := range []string{
		`{"op":"auth","ref":1,"token":"wrong"}`,
		`{"op":"auth","ref":1}`,
		`{"op":"subscribe","ref":1,"topic":"a"}`,
	} {
		c := f.dial("?auth=op")
		c.send("%s", first)
		c.want(`{"op":"error","ref":1,"code":"unauthorized"}`)
		c.wantClose(4401)
	}
	wordy := f.dial("?auth=op")
	wordy.send(`{"op":"auth","token":%q}`, strings.Repeat("x", 64<<10))
	wordy.wantClose(gorilla.CloseMessageTooBig)

	c := f.dial("?auth=op")
	c.send(`{"op":"auth","ref":1,"token":%q}`, sign(t, time.Hour, "a"))
	c.send(`{"op":"publish","ref":2,"topic":"b"}`)
	c.want(`{"op":"ok","ref":1,"name":"ann"}`)
	c.want(`{"op":"error","ref":2,"code":"forbidden"}`)
}

func TestStrangerWhoSaysNothingIsDropped(t *testing.T) {
	c := start(t, setup{config: websocket.Config{AuthTimeout: time.Millisecond}}).dial("?auth=op")
	c.want(`{"op":"error","code":"timeout"}`)
	c.wantClose(gorilla.ClosePolicyViolation)
}

func TestNarrowerTokenEndsOnlyWhatItDoesNotCover(t *testing.T) {
	f := start(t, setup{secured: true})
	c := f.dial("?token=" + sign(t, time.Hour, "a", "b"))
	c.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
	c.do(`{"op":"subscribe","ref":2,"topic":"b"}`)
	c.send(`{"op":"auth","ref":3,"token":"wrong"}`)
	c.want(`{"op":"error","ref":3,"code":"unauthorized"}`)

	c.send(`{"op":"auth","token":%q}`, sign(t, time.Hour, "a"))
	c.want(`{"op":"error","sub":2,"code":"forbidden"}`)
	f.publish(message.Message{Topic: "b"})
	f.publish(message.Message{Topic: "a"})
	c.want(`{"op":"message","sub":1}`)
}

func TestExpiryOfTheNewestTokenClosesWith4401(t *testing.T) {
	t.Parallel()
	c := start(t, setup{secured: true}).dial("?token=" + sign(t, time.Hour, "a"))
	c.do(`{"op":"auth","ref":1,"token":%q}`, sign(t, 4*time.Second, "a"))
	c.want(`{"op":"error","code":"unauthorized"}`)
	c.wantClose(4401)
}

func TestAdminAndConnectionLimitHaveTheirCloseCodes(t *testing.T) {
	f := start(t, setup{hub: func(c *hub.Config) { c.Limits.Connections = 1 }})
	first, second := f.dial(""), f.dial("?auth=op")
	second.send(`{"op":"auth"}`)
	second.want(`{"op":"error","code":"limit_reached"}`)
	second.wantClose(gorilla.CloseTryAgainLater)

	must(t, f.admin.DisconnectClient(f.clients()[0].ID))
	first.want(`{"op":"error","code":"disconnected"}`)
	first.wantClose(4403)
}

func TestStoppingTellsClientsToComeBack(t *testing.T) {
	f := start(t, setup{})
	c := f.dial("")
	c.send(`{"op":"request","ref":1,"topic":"nobody","timeout":"2m"}`) // must not hold it up
	c.do(`{"op":"ping","ref":2}`)
	f.server.Close()
	c.want(`{"op":"error","ref":null,"code":"unavailable"}`)
	c.wantClose(gorilla.CloseServiceRestart)
	f.wantRefusal("", nil, http.StatusServiceUnavailable)
}

func TestOversizeFrameClosesWith1009AlsoOnceInflated(t *testing.T) {
	f := start(t, setup{})
	for _, query := range []string{"", "?compress=true"} {
		c := f.dial(query)
		c.send(`{"op":"publish","ref":1,"topic":"a","body":"%s"}`, strings.Repeat("x", 9<<20))
		c.wantClose(gorilla.CloseMessageTooBig)
	}
}

func TestTextThatIsNotUTF8ClosesWith1007(t *testing.T) {
	f := start(t, setup{})
	for _, frame := range []string{`{"op":"publish","ref":1,"topic":"a","body":"%s"}`, `%s`} {
		c := f.dial("")
		c.send(frame, "\xff")
		c.wantClose(gorilla.CloseInvalidFramePayloadData)
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	f := start(t, setup{config: websocket.Config{PingInterval: 10 * time.Millisecond}})
	f.dial("") // never reads, so never answers a ping
	hubbubtest.Eventually(t, "it is dropped", func() bool { return len(f.clients()) == 0 })
}

func TestClientThatAnswersPingsStays(t *testing.T) {
	t.Parallel()
	f := start(t, setup{config: websocket.Config{PingInterval: time.Second}})
	c := f.dial("")
	pong, pings := c.PingHandler(), 0
	c.SetPingHandler(func(data string) error {
		if pings++; pings == 4 {
			c.send(`{"op":"ping","ref":1}`)
		}
		return pong(data)
	})
	c.want(`{"op":"ok","ref":1}`)
}

func TestBodiesOfEverySizeArriveWithAndWithoutCompression(t *testing.T) {
	f := start(t, setup{})
	f.putQueue("jobs")
	clients := []*client{f.dial(""), f.dial("?compress=true"), f.dial("?compress=true")}
	for i, c := range clients {
		c.do(`{"op":"subscribe","ref":%d,"topic":"a"}`, 1000*i)
	}
	speaker := f.dial("?compress=true")
	for _, size := range []int{0, 1, 255, 256, 511, 512, 32 << 10, 65535, 1 << 20} {
		body := strings.Repeat("hubbub, ", size/8+1)[:size]
		speaker.do(`{"op":"publish","ref":1,"topic":"a","body":%q}`, body)
		for i, c := range clients {
			if got, _ := c.want(`{"sub":%d}`, 1000*i)["body"].(string); got != body {
				t.Fatalf("client %d got %d bytes that differ from the %d sent", i, len(got), size)
			}
		}
	}
	job := strings.Repeat("work ", 100)
	f.publish(message.Message{Topic: "$queue/jobs", Body: []byte(job)})
	speaker.do(`{"op":"subscribe","ref":2,"topic":"$queue/jobs"}`)
	speaker.want(`{"sub":2,"attempt":1,"body":%q}`, job)
}

func TestOnlyAClientThatAsksGetsCompressedFrames(t *testing.T) {
	f := start(t, setup{})
	for query, wantFirstByte := range map[string]byte{"": 0x81, "?compress=true": 0xC1} {
		c := f.dial(query)
		c.do(`{"op":"subscribe","ref":1,"topic":"a"}`)
		f.publish(message.Message{Topic: "a", Body: []byte(strings.Repeat("x", 1000))})
		var header [4]byte
		_, err := io.ReadFull(c.NetConn(), header[:])
		must(t, err)
		if shrunk := header[1] < 126 || header[2] == 0; header[0] != wantFirstByte || shrunk != (query != "") {
			t.Errorf("%q: the frame starts % x", query, header)
		}
	}
}

func TestWaitingRequestsAreBounded(t *testing.T) {
	c := start(t, setup{}).dial("")
	for n := range 1001 {
		c.send(`{"op":"request","ref":%d,"topic":"nobody","timeout":"2m"}`, n)
	}
	c.want(`{"op":"error","ref":1000,"code":"limit_reached"}`)
}

func TestBrokenFramingClosesWith1002(t *testing.T) {
	c := start(t, setup{}).dial("")
	_, err := c.NetConn().Write([]byte("\x81\x02{}")) // a client must mask
	must(t, err)
	c.wantClose(gorilla.CloseProtocolError)
}
