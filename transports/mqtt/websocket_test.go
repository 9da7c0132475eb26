package mqtt_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

func (b *broker) dialWebSocket(frames byte) *Client {
	web := httptest.NewServer(b.server)
	b.Cleanup(web.Close)
	ws, err := websocket.Dial(strings.Replace(web.URL, "http", "ws", 1), "mqtt", web.URL)
	b.must(err)
	ws.PayloadType = frames
	return New(b, ws, b.version)
}

func TestWebSocket(t *testing.T) {
	tell(t, []story{
		{"MQTT-6.0.0-2 packets need not line up with frames", both, func(b *broker) {
			c := b.dialWebSocket(websocket.BinaryFrame)
			for _, one := range (Options{Version: b.version}).Packet() {
				c.Send([]byte{one})
			}
			b.equal(c.Connack(), 0)
			large := strings.Repeat("x", 300_000)
			c.Subscribe("a", 0).Send(Message{Topic: "a", Body: "small"}.Packet(b.version), Message{Topic: "a", Body: large}.Packet(b.version))
			c.Take("small", large)
		}},
		{"MQTT-6.0.0-1 a text frame closes it", v4, func(b *broker) {
			c := b.dialWebSocket(websocket.TextFrame)
			c.Send(Options{Version: 4}.Packet())
			c.WantClosed()
		}},
		{"MQTT-6.0.0-3 the subprotocol is needed", v4, func(b *broker) {
			answer := httptest.NewRecorder()
			b.server.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/mqtt", nil))
			b.equal([]any{answer.Code, strings.Contains(answer.Body.String(), `subprotocol "mqtt"`)}, []any{400, true})
		}},
		{"keep-alive and wills work as over TCP", v5, func(b *broker) {
			watcher := b.client().Subscribe("will", 0)
			c := b.dialWebSocket(websocket.BinaryFrame).Handshake(Options{Version: 5, KeepAlive: 1, Will: &Message{Topic: "will", Body: "gone"}})
			c.WantDisconnect(0x8D)
			watcher.Take("gone")
		}},
	})
}
