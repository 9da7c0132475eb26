//go:build interop

package cluster

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// device connects by MQTT 5.
func device(t *testing.T, at hubbubtest.Client, o mqtttest.Options) *mqtttest.Client {
	t.Helper()
	o.Version, o.Password = 5, admin
	return mqtttest.Connect(t, at.MQTTAddr, o)
}

// browser subscribes by WebSocket.
func browser(t *testing.T, at hubbubtest.Client, subscription object) *websocket.Conn {
	t.Helper()
	socket, err := at.Socket()
	must(t, err)
	subscription["op"], subscription["ref"] = "subscribe", 1
	must(t, socket.WriteJSON(subscription))
	next(t, socket, "ok")
	return socket
}

// next expects a frame with this op, after any positions.
func next(t *testing.T, socket *websocket.Conn, op string) (f frame) {
	t.Helper()
	must(t, socket.SetReadDeadline(time.Now().Add(hubbubtest.Patience)))
	for f.Op == "" || f.Op == "position" {
		f = frame{}
		must(t, socket.ReadJSON(&f))
	}
	if f.Op != op {
		t.Fatalf("got %+v, want %s", f, op)
	}
	return f
}

func wantEvent(t *testing.T, watcher *websocket.Conn, event string) {
	t.Helper()
	if m := next(t, watcher, "message"); !strings.Contains(m.Body, `"event":"`+event+`"`) {
		t.Fatalf("got %s, want a %s", m.Body, event)
	}
}

// leaseOne waits for a message of a queue.
func leaseOne(at hubbubtest.Client, queue string) frame {
	at.T.Helper()
	var batch struct{ Messages []frame }
	at.Must(http.MethodPost, "/v1/queues/"+queue+"/receive?wait=50s&lease=1h", "", &batch)
	if len(batch.Messages) == 0 {
		at.T.Fatalf("%s stayed empty", queue)
	}
	return batch.Messages[0]
}
