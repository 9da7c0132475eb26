//go:build interop

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// A story has clients at three nodes.
type story func(t *testing.T, a, b, c hubbubtest.Client)

func TestEachFeatureWorksAcrossNodes(t *testing.T) {
	t.Parallel()
	at := start(t).at
	for name, tell := range map[string]story{
		"FanOut": fanOut, "Volatile": volatile, "Resume": resume, "CompetingConsumers": competingConsumers,
		"Transaction": transaction, "RequestReply": requestReply, "Takeover": takeover, "QoS2": qos2,
		"Retained": retained, "Will": will, "Presence": presence, "Revocation": revocation,
	} {
		t.Run(name, func(t *testing.T) {
			a, b, c := at[0], at[1], at[2]
			a.T, b.T, c.T = t, t, t
			tell(t, a, b, c)
		})
	}
}

func fanOut(t *testing.T, a, b, c hubbubtest.Client) {
	var listeners []*hubbubtest.Peer
	for _, protocol := range hubbubtest.Protocols {
		listeners = append(listeners, b.Connect(protocol, "news/#"), c.Connect(protocol, "news/+"))
	}
	for _, protocol := range hubbubtest.Protocols {
		a.Connect(protocol).Send("news/today", string(protocol))
		for _, listener := range listeners {
			listener.Want("news/today", string(protocol))
		}
	}
}

func volatile(t *testing.T, a, b, c hubbubtest.Client) {
	listener, sensor := device(t, b, mqtttest.Options{}).Subscribe("readings", 0), device(t, a, mqtttest.Options{})
	for i := range 100 { // none overtakes the stored message before it
		sensor.Send(
			mqtttest.Message{Topic: "readings", Body: fmt.Sprint("stored ", i), QoS: 1, ID: uint16(i + 1)}.Packet(5),
			mqtttest.Message{Topic: "readings", Body: fmt.Sprint("volatile ", i)}.Packet(5))
	}
	for stored, volatile := 0, 0; volatile < 100; {
		switch body := listener.Receive().Body; {
		case body == fmt.Sprint("stored ", stored):
			stored++
		case body == fmt.Sprint("volatile ", volatile) && volatile < stored:
			volatile++
		default:
			t.Fatalf("%q came after %d stored and %d volatile messages", body, stored, volatile)
		}
	}

	page := browser(t, c, object{"topic": "pointer"})
	a.Must(http.MethodPost, "/v1/topics/pointer?volatile=true", "here", nil)
	if m := next(t, page, "message"); m.Body != "here" || m.Cursor != "" {
		t.Fatalf("got %+v, want it without a cursor", m)
	}

	// Once a binding is confirmed, every node stores what it wants.
	b.Must(http.MethodPut, "/v1/queues/pointers", `{"topics":["pointer"]}`, nil)
	a.Must(http.MethodPost, "/v1/topics/pointer?volatile=true", "kept", nil)
	if got := leaseOne(c, "pointers"); got.Body != "kept" {
		t.Fatalf("the queue has %+v", got)
	}
}

func resume(t *testing.T, a, b, c hubbubtest.Client) {
	var first entry
	a.Must(http.MethodPost, "/v1/topics/score", "1", &first)
	page := browser(t, b, object{"topic": "score", "after": first.Cursor}) // b may not have got there yet
	a.Must(http.MethodPost, "/v1/topics/score", "2", nil)
	seen := next(t, page, "message")
	must(t, page.Close())
	b.Must(http.MethodPost, "/v1/topics/score", "3", nil)
	if missed := next(t, browser(t, c, object{"topic": "score", "after": seen.Cursor}), "message"); seen.Body != "2" || missed.Body != "3" {
		t.Fatalf("got %+v and %+v", seen, missed)
	}
}

func competingConsumers(t *testing.T, a, b, c hubbubtest.Client) {
	a.Must(http.MethodPut, "/v1/queues/tasks", "{}", nil)
	pages := []*websocket.Conn{browser(t, a, object{"topic": "$queue/tasks"}), browser(t, b, object{"topic": "$queue/tasks"})}
	for i := range 3 {
		c.Must(http.MethodPost, "/v1/queues/tasks/messages", strconv.Itoa(i), nil)
	}
	got := []string{next(t, pages[0], "message").Body, next(t, pages[1], "message").Body, leaseOne(c, "tasks").Body}
	if slices.Sort(got); !slices.Equal(got, []string{"0", "1", "2"}) {
		t.Fatalf("the consumers hold %q", got)
	}

	var members []*mqtttest.Client
	for _, at := range []hubbubtest.Client{a, b} {
		members = append(members, device(t, at, mqtttest.Options{Properties: mqtttest.Properties{mqtttest.ReceiveMaximum, uint16(1)}}).Subscribe("$share/crew/calls", 1))
	}
	c.Must(http.MethodPost, "/v1/commit", `{"publish":[{"topic":"calls","body":"1"},{"topic":"calls","body":"2"}]}`, nil)
	if got := members[0].Receive().Body + members[1].Receive().Body; got != "12" && got != "21" {
		t.Fatalf("the members got %q", got)
	}
}

func transaction(t *testing.T, a, b, c hubbubtest.Client) {
	a.Must(http.MethodPut, "/v1/queues/orders", "{}", nil)
	b.Must(http.MethodPut, "/v1/queues/bills", "{}", nil)
	c.Must(http.MethodPost, "/v1/queues/orders/messages", "tea", nil)
	receipt := leaseOne(a, "orders").Receipt
	commit := func(id string) string {
		return fmt.Sprintf(`{"id":%q,"ack":[%q],"publish":[{"topic":"$queue/bills","body":%[1]q}]}`, id, receipt)
	}
	b.Must(http.MethodPost, "/v1/commit", commit("first"), nil)
	var repeat struct{ Duplicate bool }
	c.Must(http.MethodPost, "/v1/commit", commit("first"), &repeat)
	stale := a.Try(http.MethodPost, "/v1/commit", commit("second"))
	if bills := c.Take("bills"); !repeat.Duplicate || !errors.Is(stale, code.LeaseLost) || len(bills) != 1 || bills[0].Body != "first" {
		t.Fatalf("the repeat: %+v; the stale receipt: %v; the bills: %v", repeat, stale, bills)
	}
}

func requestReply(t *testing.T, a, b, _ hubbubtest.Client) {
	responder := device(t, b, mqtttest.Options{}).Subscribe("price", 0)
	for qos := range byte(2) { // a volatile reply, and a stored one
		var asking sync.WaitGroup
		asking.Go(func() {
			if answer, err := a.Do(http.MethodPost, "/v1/request/price?timeout=50s", "tea"); answer.Body != "5" {
				t.Errorf("got %v, %v", answer, err)
			}
		})
		replyTo := responder.WantBody("tea").Properties.Get(mqtttest.ResponseTopic).(string)
		responder.Publish(mqtttest.Message{Topic: replyTo, Body: "5", QoS: qos})
		asking.Wait()
	}
}

func takeover(t *testing.T, a, b, c hubbubtest.Client) {
	const takenOver = 0x8E
	for _, persistent := range []bool{false, true} {
		first := device(t, a, mqtttest.Options{ID: "valve", Persistent: persistent})
		device(t, b, mqtttest.Options{ID: "valve", Persistent: persistent})
		first.WantDisconnect(takenOver)
	}
	first := device(t, a, mqtttest.Options{ID: "valve", Persistent: true}).Subscribe("valve", 1)
	c.Must(http.MethodPost, "/v1/topics/valve", "open", nil)
	m := first.WantBody("open")
	m.Duplicate = true
	device(t, b, mqtttest.Options{ID: "valve", Persistent: true}).Want(m.Packet(5)) // under the same packet id
}

// Each step of the two exchanges is at another node.
func qos2(t *testing.T, a, b, c hubbubtest.Client) {
	till, ledger := mqtttest.Options{ID: "till", Persistent: true}, mqtttest.Options{ID: "ledger", Persistent: true}
	device(t, c, ledger).Subscribe("payments", 2).Disconnect()
	payment := mqtttest.Message{Topic: "payments", Body: "once", QoS: 2, ID: 7}
	for _, at := range []hubbubtest.Client{a, b} {
		sender := device(t, at, till)
		sender.Send(payment.Packet(5))
		sender.WantAck(mqtttest.PUBREC, payment.ID)
		payment.Duplicate = true
	}
	sender := device(t, c, till)
	sender.Send(mqtttest.Packet(mqtttest.PUBREL, payment.ID))
	sender.WantAck(mqtttest.PUBCOMP, payment.ID)

	receiver := device(t, a, ledger)
	id := receiver.WantBody("once").ID
	receiver.Send(mqtttest.Packet(mqtttest.PUBREC, id))
	receiver.WantAck(mqtttest.PUBREL, id)
	receiver = device(t, b, ledger)
	receiver.WantAck(mqtttest.PUBREL, id)
	receiver.Send(mqtttest.Packet(mqtttest.PUBCOMP, id))
	sender.Publish(mqtttest.Message{Topic: "payments", Body: "last", QoS: 2})
	receiver.Take("last")
}

func retained(t *testing.T, a, b, c hubbubtest.Client) {
	a.Must(http.MethodPost, "/v1/topics/mode?retain=true", "day", nil)
	b.Must(http.MethodPost, "/v1/topics/mode?retain=true", "night", nil)
	if m := device(t, c, mqtttest.Options{ID: "lamp"}).Subscribe("mode", 1).WantBody("night"); !m.Retain {
		t.Fatalf("got %+v, want it retained", m)
	}
}

func withWill(id string) mqtttest.Options {
	return mqtttest.Options{ID: id, Persistent: true, Will: &mqtttest.Message{Topic: "wills", Body: id, QoS: 1}}
}

func will(t *testing.T, _, b, c hubbubtest.Client) {
	monitor := device(t, c, mqtttest.Options{}).Subscribe("wills", 1)
	device(t, b, withWill("polite")).Disconnect()
	device(t, b, withWill("abrupt")).Drop()
	monitor.Take("abrupt")

	// Repeated, since a node that this machine stalls for seconds is rightly taken for dead.
	b.Must(http.MethodPut, "/v1/queues/wills", `{"topics":["wills"]}`, nil)
	hubbubtest.Eventually(t, "a takeover from a live node sends the will", func() bool {
		device(t, b, withWill("taken over"))
		device(t, c, mqtttest.Options{ID: "taken over"})
		return len(c.Take("wills")) > 0
	})
}

func presence(t *testing.T, a, b, c hubbubtest.Client) {
	watcher := browser(t, c, object{"topic": "$presence/room"})
	var tabs []*websocket.Conn
	for _, at := range []hubbubtest.Client{a, b} {
		tabs = append(tabs, browser(t, at, object{"topic": "room", "presence": object{}}))
	}
	wantEvent(t, watcher, "join")
	hubbubtest.Eventually(t, "one member has both tabs", func() bool {
		var room struct{ Members []struct{ Connections int } }
		c.Must(http.MethodGet, "/v1/presence/room", "", &room)
		return len(room.Members) == 1 && room.Members[0].Connections == 2
	})
	must(t, errors.Join(tabs[0].Close(), tabs[1].Close()))
	wantEvent(t, watcher, "leave")
}

func revocation(t *testing.T, a, b, c hubbubtest.Client) {
	var key struct{ Secret string }
	a.Must(http.MethodPut, "/v1/keys/guest", `{"publish":["lobby"],"subscribe":["lobby"]}`, &key)
	b.Token = key.Secret
	guests := []*hubbubtest.Peer{b.Connect(hubbubtest.MQTT5), b.Connect(hubbubtest.WebSocket), b.Connect(hubbubtest.HTTP, "lobby")}
	c.Must(http.MethodDelete, "/v1/keys/guest", "", nil)
	if err := b.Try(http.MethodPost, "/v1/topics/lobby", ""); !errors.Is(err, code.Unauthorized) {
		t.Fatalf("right after the revocation was confirmed: %v", err)
	}
	for _, guest := range guests {
		guest.WantEnded()
	}
}
