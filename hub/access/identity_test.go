package access_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

func TestSubscriptionNeedsOneGrantThatCoversIt(t *testing.T) {
	id := &access.Identity{Grants: access.Grants{
		Subscribe:     []string{"site/7/#", "+/status", "$queue/jobs", "device/{client}"},
		DenySubscribe: []string{"site/7/secret/#"},
	}}
	for filter, allowed := range map[string]bool{
		"site/7/+": true, "site/7": true, "site/7/#": true, "pump/status": true, "$queue/jobs": true,
		"site/+/temp": false, "#": false, "$SYS/status": false, "$queue/jobs:dead": false,
		"site/7/secret/pin": false, "device/{client}": false,
	} {
		if err := id.CheckSubscribe(filter); (err == nil) != allowed {
			t.Errorf("%s: %v", filter, err)
		}
	}
	if !id.Denies("site/7/#") || !id.Denies("site/7/secret/pin") || id.Denies("site/7/temp") {
		t.Error("the deny rule should withhold site/7/secret/# and nothing else")
	}
	wantError(t, id.CheckPublish("site/7/temp"), code.Forbidden, "publish grant")
}

func TestDenyRulesBindEveryoneInLocalMode(t *testing.T) {
	d := newDoor(t, access.Config{Everyone: access.Grants{DenyPublish: []string{"frozen/#"}, DenySubscribe: []string{"secret"}}})
	id := d.admits(access.Credentials{Username: "any", Password: "thing"}, "")
	if !d.LocalMode() || id.CheckPublish("$queue/x") != nil || id.CheckSubscribe("#") != nil {
		t.Error("local mode should allow what is not denied")
	}
	wantError(t, id.CheckPublish("frozen/a"), code.Forbidden, "deny rule")
	wantError(t, id.CheckSubscribe("secret"), code.Forbidden, "deny rule")
}

func TestNoNameWidensAPlaceholder(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "/", "+", "#", "$", "$queue", "{sub}", "{client}", "{", "client}"})
	text := rapid.Map(rapid.SliceOfN(pieces, 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	d := newDoor(t, access.Config{AdminToken: adminToken})
	rapid.Check(t, func(t *rapid.T) {
		name, client := text.Draw(t, "name"), text.Draw(t, "client")
		secret := d.put(name, access.KeySettings{Rotate: true, Grants: access.Grants{Subscribe: []string{"{sub}/x", "c/{client}"}}})
		id := d.admits(token(secret), name).ForClient(client)
		for _, asked := range []string{name + "/x", client + "/x", "c/" + client, "a/x", "c/a", "c/#"} {
			first, second, _ := strings.Cut(asked, "/")
			own := topic.CheckName(asked) == nil && asked[0] != '$' && !strings.Contains(second, "/") &&
				(first == name && second == "x" || first == "c" && second == client)
			if topic.CheckFilter(asked) == nil && id.CheckSubscribe(asked) == nil && !own {
				t.Fatalf("%q was allowed by %v", asked, id.Grants.Subscribe)
			}
		}
	})
	secret := d.put("ada", access.KeySettings{Grants: publishing("{sub}/{client}")})
	if err := d.admits(token(secret), "ada").ForClient("phone").CheckPublish("ada/phone"); err != nil {
		t.Error(err)
	}
}

func TestOddNameDoesNotEscapeADenyRule(t *testing.T) {
	id := &access.Identity{Grants: access.Grants{Publish: []string{"#"}, DenyPublish: []string{"device/{client}/config"}}}
	wantError(t, id.ForClient("$7").CheckPublish("device/$7/config"), code.Forbidden, "deny rule")
}

func BenchmarkCheckPublish(b *testing.B) {
	id := &access.Identity{Grants: publishing("logs/#", "site/+/device/7/#")}
	for b.Loop() {
		if err := id.CheckPublish("site/3/device/7/temperature"); err != nil {
			b.Fatal(err)
		}
	}
}
