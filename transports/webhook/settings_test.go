package webhook

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// prepare stores each webhook object over the one before. With no hub, nothing can be dialled.
func prepare(objects ...string) (stored Settings, err error) {
	var queue hub.QueueSettings
	for _, object := range objects {
		if _, err = New(Config{}).Prepare([]byte(object), queue.Webhook, &queue); err != nil {
			return stored, err
		}
	}
	err = json.Unmarshal(queue.Webhook, &stored)
	return stored, err
}

func TestBadSettingsAreRefusedWithTheirCause(t *testing.T) {
	const url = `"url":"https://receiver.test/",`
	for fields, want := range map[string]string{
		``:                                         "webhook.url",
		`"url":"receiver.test/sesame"`:             "webhook.url",
		`"url":"ftp://receiver.test/"`:             "webhook.url",
		`"url":"http://"`:                          "webhook.url",
		`"url":"http://me:sesame@a b/"`:            "webhook.url",
		`"url":"http://receiver.test/?a b"`:        "webhook.url",
		`"url":"http://receiver.test:70000/"`:      "port",
		`"url":"http://10.0.0.1/"`:                 "--allow-destinations",
		`"url":"http://localhost/"`:                "--allow-destinations",
		`"url":"http://[fe80::1]/"`:                "link-local",
		url + `"secret":"sesame, but not base64"`:  "base64",
		url + `"secret":"whsec_c2hvcnQ="`:          "16 to 64 bytes",
		url + `"previous_secret":"sesame"`:         "base64",
		url + `"headers":{"X-Key":"sesame\r\nB:"}`: "X-Key",
		url + `"headers":{"X-Key: sesame":""}`:     "a name",
		url + `"headers":{"Webhook-ID":"1"}`:       "sets Webhook-ID itself",
		url + `"format":"xml"`:                     "cloudevents-binary",
		url + `"format":"raw","batch":5`:           "envelope",
		url + `"batch":1001`:                       "1000",
		url + `"timeout":"1h"`:                     "timeout",
		url + `"concurrency":-1`:                   "concurrency",
		url + `"rate":-1`:                          "rate",
		url + `"origin":"a b"`:                     "origin",
		url + `"secrit":"sesame"`:                  "secrit",
	} {
		_, err := prepare("{" + fields + "}")
		if code.Of(err) != code.BadRequest || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v; want a refusal that says %q and quotes no secret", fields, err, want)
		}
	}
}

func TestAGeneratedSecretIsShownOnceAndKept(t *testing.T) {
	const object = `{"url":"https://receiver.test/"}`
	var first, second hub.QueueSettings
	shown, err := New(Config{}).Prepare([]byte(object), nil, &first)
	if secret := shown.(map[string]string)["secret"]; err != nil || !strings.HasPrefix(secret, secretPrefix) {
		t.Fatalf("showed %v (%v)", shown, err)
	}
	shown, err = New(Config{}).Prepare([]byte(object), first.Webhook, &second)
	if err != nil || shown != nil || string(first.Webhook) != string(second.Webhook) {
		t.Errorf("the second time showed %v (%v), and stored %s over %s", shown, err, second.Webhook, first.Webhook)
	}
}

func TestHeadersAreKeptOnlyForTheSameServer(t *testing.T) {
	for next, kept := range map[string]bool{
		`{"url":"https://receiver.test/v2"}`:            true,
		`{"url":"https://receiver.test/","headers":{}}`: false,
		`{"url":"http://receiver.test/"}`:               false,
		`{"url":"https://other.test/"}`:                 false,
	} {
		stored, err := prepare(`{"url":"https://receiver.test/","headers":{"X-Key":"k"}}`, next)
		if err != nil || (stored.Headers["X-Key"] == "k") != kept {
			t.Errorf("%s left the headers %v (%v)", next, stored.Headers, err)
		}
	}
}
