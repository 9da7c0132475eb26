package server_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const adminToken = "the-admin-token-of-tests"

// A rank is a kind of caller. Each may do all that those before it may.
type rank int

const (
	nobody   rank = iota // has no credential
	stranger             // has grants, but elsewhere
	holder               // has grants for mine/# and the queue jobs
	admin
)

var ranks = []rank{nobody, stranger, holder, admin}

func (r rank) String() string { return [...]string{"nobody", "stranger", "holder", "admin"}[r] }

// A world is a guarded hub, with a token for each rank.
type world struct {
	*server.Server
	tokens map[rank]string
}

func newWorld(t *testing.T) *world {
	config := testConfig(t)
	config.AdminToken = adminToken
	w := &world{start(t, config), map[rank]string{admin: adminToken}}
	for r, filters := range map[rank]string{stranger: `["other/#", "$queue/other"]`, holder: `["mine/#", "$queue/jobs"]`} {
		var key struct{ Secret string }
		w.as(t, admin).Must("PUT", "/v1/keys/"+r.String(), fmt.Sprintf(`{"publish": %s, "subscribe": %[1]s}`, filters), &key)
		w.tokens[r] = key.Secret
	}
	return w
}

func (w *world) as(t *testing.T, r rank) hubbubtest.Client {
	return hubbubtest.Client{T: t, URL: w.URL("http"), MQTTAddr: strings.TrimPrefix(w.URL("mqtt"), "mqtt://"), Token: w.tokens[r]}
}

// prepare puts back what the last operation may have changed, and fills in {receipt}.
func (w *world) prepare(t *testing.T, text string) string {
	c := w.as(t, admin)
	c.Must("PUT", "/v1/queues/jobs", "{}", nil)
	c.Must("POST", "/v1/queues/jobs/resume", "", nil)
	c.Must("PUT", "/v1/channels/things", `{"topic": "mine/things/#"}`, nil)
	if !strings.Contains(text, "{receipt}") {
		return text
	}
	var leased struct{ Messages []struct{ Receipt string } }
	c.Must("POST", "/v1/queues/jobs/messages", "work", nil)
	c.Must("POST", "/v1/queues/jobs/receive?lease=1h", "", &leased)
	return strings.ReplaceAll(text, "{receipt}", leased.Messages[0].Receipt)
}

// judge fails the test unless callers from the least rank on got the outcome, and all others a refusal.
func judge(t *testing.T, caller, least rank, outcome code.Code, err error) {
	t.Helper()
	want := outcome
	switch {
	case caller >= least:
	case caller == nobody:
		want = code.Unauthorized
	default:
		want = code.Forbidden
	}
	if want == "" && err != nil || want != "" && !errors.Is(err, want) {
		t.Errorf("as %s: got %v, want %q", caller, err, want)
	}
}

// forEachRank runs an operation as each kind of caller, in a test of its own.
func forEachRank(t *testing.T, name string, try func(*testing.T, rank)) {
	t.Run(name, func(t *testing.T) {
		for _, caller := range ranks {
			t.Run(caller.String(), func(t *testing.T) { try(t, caller) })
		}
	})
}

func TestEveryWebSocketOpAsEveryCaller(t *testing.T) {
	w := newWorld(t)
	socket, err := w.as(t, admin).Socket()
	if err != nil {
		t.Fatal(err)
	}
	// The refusal of an unknown op lists the real ones.
	_, listed, _ := strings.Cut(ask(socket, `{"op": "?"}`).Error(), "the ops are: ")
	untested := strings.Split(listed, ", ")
	defer func() {
		if len(untested) > 0 {
			t.Errorf("the table has no row for the ops %q", untested)
		}
	}()
	for _, op := range []struct {
		frame   string
		least   rank
		outcome code.Code
	}{
		{`"op": "ping"`, stranger, ""},
		{`"op": "unsubscribe", "sub": 9`, stranger, code.NotFound},
		{`"op": "auth", "token": "wrong"`, stranger, code.Unauthorized},
		{`"op": "subscribe", "topic": "mine/a", "presence": {}`, holder, ""},
		{`"op": "subscribe", "topic": "$presence/mine/a"`, holder, ""},
		{`"op": "subscribe", "topics": ["mine/a", "theirs/a"]`, admin, ""},
		{`"op": "presence", "topic": "mine/a"`, holder, ""},
		{`"op": "publish", "topic": "mine/a", "reply_to": "mine/b"`, holder, ""},
		{`"op": "publish", "topic": "mine/a", "reply_to": "theirs/b"`, admin, ""},
		{`"op": "request", "topic": "mine/a", "timeout": "1ms"`, holder, code.Timeout},
		{`"op": "commit", "publish": [{"topic": "mine/a"}], "ack": ["{receipt}"]`, holder, ""},
		{`"op": "commit", "publish": [{"topic": "mine/a"}, {"topic": "theirs/a"}]`, admin, ""},
		{`"op": "ack", "receipts": ["{receipt}"]`, holder, ""},
		{`"op": "release", "receipts": ["{receipt}"]`, holder, ""},
		{`"op": "extend", "receipts": ["{receipt}"]`, holder, ""},
		{`"op": "reject", "receipts": ["{receipt}"]`, holder, ""},
	} {
		untested = slices.DeleteFunc(untested, func(name string) bool { return strings.HasPrefix(op.frame, `"op": "`+name+`"`) })
		forEachRank(t, op.frame, func(t *testing.T, caller rank) {
			socket, err := w.as(t, caller).Socket()
			if err == nil {
				err = ask(socket, `{"ref": 1, `+w.prepare(t, op.frame)+`}`)
			}
			judge(t, caller, op.least, op.outcome, err)
		})
	}
}

func ask(socket *websocket.Conn, frame string) error {
	var answer struct {
		Op, Detail string
		Code       code.Code
	}
	err := errors.Join(socket.SetReadDeadline(time.Now().Add(hubbubtest.Patience)), socket.WriteMessage(websocket.TextMessage, []byte(frame)))
	if err == nil {
		err = socket.ReadJSON(&answer)
	}
	if err == nil && answer.Op != "ok" {
		err = answer.Code.Errorf("%s", answer.Detail)
	}
	return err
}

func TestSubscribingOnEveryProtocolAsEveryCaller(t *testing.T) {
	w := newWorld(t)
	w.prepare(t, "")
	for _, protocol := range hubbubtest.Protocols {
		filters := map[string]rank{"mine/a": holder, "mine/#": holder, "+/a": admin, "#": admin, "$events/#": admin}
		if protocol != hubbubtest.HTTP {
			filters["$queue/jobs"], filters["$queue/jobs:dead"] = holder, admin
		}
		if strings.HasPrefix(string(protocol), "MQTT") {
			filters["$share/g/mine/+"], filters["$share/g/theirs/+"], filters["$SYS/#"] = holder, admin, admin
		}
		for filter, least := range filters {
			forEachRank(t, string(protocol)+" "+filter, func(t *testing.T, caller rank) {
				peer, err := w.as(t, caller).Dial(protocol)
				if err == nil {
					err = peer.Subscribe(filter)
				}
				judge(t, caller, least, "", err)
			})
		}
	}
}

// MQTT 3.1.1 cannot voice a refusal, so this test goes by what arrives.
func TestPublishingOnEveryProtocolAsEveryCaller(t *testing.T) {
	w := newWorld(t)
	w.as(t, admin).Must("PUT", "/v1/queues/jobs", `{"topics": ["#"]}`, nil)
	for _, protocol := range hubbubtest.Protocols {
		for topic, least := range map[string]rank{"mine/a": holder, "$queue/jobs": holder, "theirs/a": admin} {
			forEachRank(t, string(protocol)+" "+topic, func(t *testing.T, caller rank) {
				peer, err := w.as(t, caller).Dial(protocol)
				if err == nil {
					err = peer.Publish(topic, "hello")
				}
				if mute := protocol == hubbubtest.MQTT3 || protocol == hubbubtest.MQTTWebSocket; !mute || caller == nobody || caller >= least {
					judge(t, caller, least, "", err)
				}
				if arrived := w.as(t, admin).Take("jobs"); (len(arrived) == 1) != (caller >= least) {
					t.Errorf("arrived: %q", arrived)
				}
			})
		}
	}
}

func TestWillNeedsTheRightToPublishIt(t *testing.T) {
	w := newWorld(t)
	for _, protocol := range []hubbubtest.Protocol{hubbubtest.MQTT3, hubbubtest.MQTT5} {
		forEachRank(t, string(protocol), func(t *testing.T, caller rank) {
			c := w.as(t, caller)
			c.WillTopic = "mine/gone"
			if _, err := c.Dial(protocol); errors.Is(err, code.Unauthorized) != (caller < holder) || err != nil && caller >= holder {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSessionBelongsToItsMakerAndIsCheckedAgainOnReturn(t *testing.T) {
	w := newWorld(t)
	device, thief := w.as(t, holder), w.as(t, stranger)
	device.ClientID, device.Persistent, thief.ClientID = "pump", true, "pump"
	device.Connect(hubbubtest.MQTT5, "mine/kept", "mine/lost").Close()
	if _, err := thief.Dial(hubbubtest.MQTT5); err == nil {
		t.Error("a stranger took the client id")
	}

	w.as(t, admin).Must("POST", "/v1/topics/mine/lost", "owed from before", nil)
	w.as(t, admin).Must("PUT", "/v1/keys/holder", `{"subscribe": ["mine/kept"]}`, nil)
	returned := device.Connect(hubbubtest.MQTT5)
	w.as(t, admin).Must("POST", "/v1/topics/mine/lost", "new", nil)
	w.as(t, admin).Must("POST", "/v1/topics/mine/kept", "new", nil)
	returned.Want("mine/kept", "new")
}
