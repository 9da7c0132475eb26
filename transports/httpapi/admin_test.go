package httpapi_test

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const readings = `{"topic":"site/+/temp/#","owner":"plant","content_type":"application/json",` +
	`"schema":{"properties":{"c":{"$ref":"#/$defs/celsius"}},"$defs":{"celsius":{"minimum":-273.15}}}}`

func TestAChannelGovernsItsTopicsUntilItIsDeleted(t *testing.T) {
	s := start(t)
	s.get("/v1/channels").is(200, `{"channels":[]}`)
	equal(t, "creating", s.do("PUT /v1/channels/readings", readings).status, 201)
	equal(t, "putting back what was read", s.do("PUT /v1/channels/readings", s.get("/v1/channels/readings").body).status, 200)
	s.do("PUT /v1/channels/readings", `{"name":"other","topic":"a"}`).fails(400, code.BadRequest, `"name"`)

	const json = "Content-Type: application/json"
	s.publish("site/1/temp", `{"c":20}`, json)
	s.do("POST /v1/topics/site/1/temp", `{"c":-300}`, json).fails(422, code.InvalidMessage, "/c")
	wantBodies(t, s.page("/v1/queues/hub:invalid/messages").Messages, `{"c":-300}`)

	s.ok("DELETE /v1/channels/readings", "")
	s.get("/v1/channels/readings").fails(404, code.NotFound, "readings")
	s.publish("site/1/temp", `{"c":-300}`, json)
}

func TestTheCatalogueIsAsyncAPIWhoseSchemasStillWork(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/channels/readings", readings)
	catalogue := decode[map[string]any](s.get("/v1/asyncapi.json"))
	channel := catalogue["channels"].(map[string]any)["readings"].(map[string]any)
	equal(t, "the address", channel["address"], "site/{level2}/temp/{rest}")
	equal(t, "its parameters", len(channel["parameters"].(map[string]any)), 2)

	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("hubbub:///asyncapi", catalogue))
	payload := compiler.MustCompile("hubbub:///asyncapi#/channels/readings/messages/message/payload")
	equal(t, "20 fits", payload.Validate(map[string]any{"c": 20}) == nil, true)
	equal(t, "-300 fits", payload.Validate(map[string]any{"c": -300}) == nil, false)
}

func TestAKeyWorksWithinItsGrantsUntilItIsRevoked(t *testing.T) {
	s := start(t, guarded)
	holder := s.withKey("till", `{"publish":["sales/#"]}`)
	holder.publish("sales/1", "x")
	holder.do("POST /v1/topics/payroll", "x").fails(403, code.Forbidden, "payroll")
	holder.do("PUT /v1/keys/till", `{"admin":true}`).fails(403, code.Forbidden, "admin")
	if list := s.get("/v1/keys").body; !strings.Contains(list, `"till"`) || strings.Contains(list, holder.token) || strings.Contains(list, "hash") {
		t.Errorf("the list is %s", list)
	}
	s.ok("PUT /v1/keys/device", `{"password":"correct horse battery","publish":["a"]}`)
	s.as("").publish("a", "x", "Authorization: Basic ZGV2aWNlOmNvcnJlY3QgaG9yc2UgYmF0dGVyeQ==")

	s.ok("DELETE /v1/keys/till", "")
	holder.do("POST /v1/topics/sales/1", "x").fails(401, code.Unauthorized, "revoked")
}

func TestAnAdminThatRotatesItsOwnKeyLearnsTheNewOne(t *testing.T) {
	s := start(t).withKey("root", `{"admin":true}`)
	s.withKey("root", `{"admin":true,"rotate":true}`).ok("GET /v1/keys", "")
	s.get("/v1/keys").fails(401, code.Unauthorized, "")
}

type deaf struct{}

func (deaf) Deliver(*hub.Delivery) bool { return false }
func (deaf) Gap()                       {}
func (deaf) Position(hub.Cursor)        {}
func (deaf) Ended(error)                {}

func TestAQueuesConsumersAreListed(t *testing.T) {
	s := start(t)
	s.ok("PUT /v1/queues/jobs", "{}")
	s.ok("PUT /v1/queues/mail", "{}")
	connect := func(address string) *hub.Conn {
		c, err := s.hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "test", RemoteAddr: address})
		must(err)
		t.Cleanup(func() { c.Close() })
		return c
	}
	for _, queue := range []string{"jobs", "mail"} {
		_, err := connect(queue+" worker").Consume(t.Context(), queue, hub.ConsumeOptions{}, deaf{})
		must(err)
		session, err := connect(queue+" device").OpenSession(t.Context(), hub.SessionOptions{ClientID: queue}, deaf{})
		must(err)
		_, err = hub.Await(t.Context(), func(done func([]hub.Granted, error)) {
			session.Subscribe([]hub.Filter{{Filter: "$queue/" + queue}}, done)
		})
		must(err)
	}
	listed := decode[struct{ Clients []struct{ Address string } }](s.get("/v1/clients?queue=jobs"))
	equal(t, "the consumers", toJSON(listed.Clients), `[{"Address":"jobs worker"},{"Address":"jobs device"}]`)
}

func TestSessionsAreListedDisconnectedAndDeleted(t *testing.T) {
	s := start(t)
	closed := make(chan error, 3)
	for _, id := range []string{"a//..", "b", "c"} {
		c, err := s.hub.Connect(hub.ConnOptions{Identity: access.Local(), Protocol: "mqtt", OnClose: func(err error) { closed <- err }})
		must(err)
		defer c.Close()
		_, err = c.OpenSession(t.Context(), hub.SessionOptions{ClientID: id, Expiry: hub.Forever}, deaf{})
		must(err)
	}
	type entry struct {
		ClientID string `json:"client_id"`
	}
	type page struct {
		Sessions, Clients []entry
		Next              string
		More              bool
	}
	list := func(target string, more bool, want ...string) string {
		t.Helper()
		p := decode[page](s.get(target))
		var ids []string
		for _, e := range append(p.Sessions, p.Clients...) {
			ids = append(ids, e.ClientID)
		}
		equal(t, target, toJSON([]any{ids, p.More}), toJSON([]any{want, more}))
		return p.Next
	}
	list("/v1/sessions?after="+list("/v1/sessions?limit=2", true, "a//..", "b"), false, "c")
	list("/v1/clients?search=c&after="+list("/v1/clients?limit=2", true, "a//..", "b"), false, "c")

	s.ok("POST /v1/sessions/a%2F%2F../disconnect", "")
	equal(t, "why it was closed", code.Of(<-closed), code.Disconnected)
	list("/v1/sessions?search=..", false, "a//..")
	s.ok("DELETE /v1/sessions/a%2F%2F..", "")
	list("/v1/sessions", false, "b", "c")
	s.do("DELETE /v1/sessions/nobody", "").fails(404, code.NotFound, "")
}

func TestProbesFollowTheHubAndNeedNoCredential(t *testing.T) {
	s := start(t, guarded).as("")
	s.get("/healthz").is(200, "ok")
	s.get("/readyz").is(200, "ok")
	must(s.hub.Close())
	s.get("/readyz").fails(503, code.Unavailable, "commit")
	s.get("/healthz").fails(503, code.Unavailable, "stopped")
}
