package main_test

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// mqttConnect is a CONNECT of version 3.1.1 with a clean session and no client id.
const mqttConnect = "\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00"

func TestBadInputIsNamedAndHarmsNobody(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--max-message", "1KiB")
	local := h.As("")
	local.Must("PUT", "/v1/queues/all", `{"topics": ["#"]}`, nil)
	bystander := local.Connect(hubbubtest.MQTT5, "#")
	tooBig := strings.Repeat("x", 1025)

	for _, c := range []struct {
		method, path, body string
		code               code.Code
		cause              string
	}{
		{"POST", "/v1/topics/a/+/b", "x", code.BadTopic, "wildcard"},
		{"POST", "/v1/topics/a%00b", "x", code.BadTopic, "NUL"},
		{"POST", "/v1/topics/a", tooBig, code.TooLarge, "1024"},
		{"POST", "/v1/topics/a?ttl=soon", "x", code.BadRequest, "ttl"},
		{"POST", "/v1/topics/$queue/missing", "x", code.UnknownQueue, "missing"},
		{"GET", "/v1/topics/sales.orders.%3E", "", code.BadTopic, "sales/orders/#"},
		{"POST", "/v1/commit", `{"publish": [`, code.BadRequest, "JSON"},
		{"POST", "/v1/commit", `{"publsh": []}`, code.BadRequest, "publsh"},
		{"POST", "/v1/commit", `{"publish": [{"topic": "fine"}, {"topic": "#"}]}`, code.BadTopic, "publish[1]"},
		{"PUT", "/v1/queues/q", `{"topics": ["a"], "where": "body.n >"}`, code.BadRequest, "column"},
	} {
		if err := local.Try(c.method, c.path, c.body); !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s %s: got %v, want %s naming %q", c.method, c.path, err, c.code, c.cause)
		}
	}

	socket, err := local.Socket()
	if err != nil {
		t.Fatal(err)
	}
	for frame, want := range map[string]code.Code{
		`{"op": "publish"`:                  code.BadRequest,
		`{"op": "shout"}`:                   code.BadRequest,
		`{"op": "publish", "topic": "a/#"}`: code.BadTopic,
		`{"op": "publish", "topic": "a", "body": "` + tooBig + `"}`: code.TooLarge,
	} {
		if got := exchange(t, socket, frame); got.Code != want || got.Detail == "" {
			t.Errorf("%.50s: got %+v, want %s", frame, got, want)
		}
	}

	for what, packets := range map[string]string{
		"HTTP on the MQTT port":   "GET / HTTP/1.1\r\nHost: 127.0.0.1:1883\r\nUser-Agent: curl/8.5.0\r\nAccept: */*\r\n\r\n",
		"PUBLISH before CONNECT":  "\x30\x03\x00\x01a",
		"a length of five bytes":  mqttConnect + "\x30\xff\xff\xff\xff\x01",
		"a packet of 256 MiB":     mqttConnect + "\x30\xff\xff\xff\x7f",
		"a topic past its packet": mqttConnect + "\x30\x03\x00\x09a",
		"a wildcard in a topic":   mqttConnect + "\x30\x03\x00\x01#",
	} {
		conn := dialRaw(t, h.MQTTAddr, packets)
		if !hangsUp(conn) {
			t.Errorf("%s: the connection stayed open", what)
		}
	}

	local.Must("POST", "/v1/topics/fine", "the only one", nil)
	bystander.Want("fine", "the only one")
	if stored := local.Take("all"); len(stored) != 1 {
		t.Errorf("stored %q", stored)
	}
}

type socketAnswer struct {
	Op, Detail string
	Code       code.Code
}

// exchange sends a frame and returns the ok or error that follows.
func exchange(t *testing.T, socket *websocket.Conn, frame string) (answer socketAnswer) {
	t.Helper()
	err := errors.Join(socket.SetReadDeadline(time.Now().Add(hubbubtest.Patience)), socket.WriteMessage(websocket.TextMessage, []byte(frame)))
	for err == nil && answer.Op != "ok" && answer.Op != "error" {
		err = socket.ReadJSON(&answer)
	}
	if err != nil {
		t.Fatalf("%.80s: %v", frame, err)
	}
	return answer
}

// dialRaw opens a connection for the length of the test, and sends some bytes.
func dialRaw(t *testing.T, address, opening string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, opening); err != nil {
		t.Fatal(err)
	}
	return conn
}

func hangsUp(conn net.Conn) bool {
	_ = conn.SetReadDeadline(time.Now().Add(hubbubtest.Patience))
	_, err := io.Copy(io.Discard, conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}
