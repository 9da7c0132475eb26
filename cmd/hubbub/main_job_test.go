package main_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestReadingReachesABrowserAQueueAndAWebhook(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var posted []string
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		posted = append(posted, string(body))
	}))
	defer receiver.Close()

	local := hubbubtest.Start(t).As("")
	local.Must("PUT", "/v1/queues/readings", `{"topics": ["site/+/temp"]}`, nil)
	local.Must("PUT", "/v1/queues/hook", `{"topics": ["site/#"], "webhook": {"url": "`+receiver.URL+`"}}`, nil)
	page := local.Connect(hubbubtest.WebSocket, "site/#")

	for _, protocol := range []hubbubtest.Protocol{hubbubtest.MQTT3, hubbubtest.MQTT5} {
		reading := "21.5 by " + string(protocol)
		device := local.Connect(protocol, "command/7")
		device.Send("site/7/temp", reading)

		page.Want("site/7/temp", reading)
		if got := local.Take("readings"); !slices.Equal(got, []hubbubtest.Message{{Topic: "site/7/temp", Body: reading}}) {
			t.Errorf("the queue held %q", got)
		}
		hubbubtest.Eventually(t, "the webhook has the reading", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.Contains(posted, reading)
		})

		local.Must("POST", "/v1/topics/command/7", "open", nil)
		device.Want("command/7", "open")
	}
}

func TestOddTopicsAndBodiesCrossEveryPairOfProtocols(t *testing.T) {
	t.Parallel()
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	messages := []hubbubtest.Message{
		{Topic: "living room/ lamp ", Body: ""},
		{Topic: "sales.orders.v1", Body: string(everyByte)},
		{Topic: "/a//b/", Body: "two\nlines\r\n\ndata: more"},
		{Topic: "/", Body: " "},
		{Topic: "../a/./b/..", Body: `{"quoted": "<b>\u2028&"}` + "\u2028\x00"},
		{Topic: "температура/温度/🌡", Body: "تحية 🎉"},
		{Topic: `100%/%2F/a?b=c&d;e/"\*>`, Body: "\xed\xa0\x80"},
		{Topic: "long/" + strings.Repeat("é", 2000), Body: strings.Repeat("\xff", 100_000)},
	}
	local := hubbubtest.Start(t).As("")
	subscribers := map[hubbubtest.Protocol]*hubbubtest.Peer{}
	for _, protocol := range hubbubtest.Protocols {
		subscribers[protocol] = local.Connect(protocol)
		for _, m := range messages {
			if err := subscribers[protocol].Subscribe(m.Topic); err != nil {
				t.Fatalf("%s, %.40q: %v", protocol, m.Topic, err)
			}
		}
	}
	for _, from := range hubbubtest.Protocols {
		publisher := local.Connect(from)
		for _, m := range messages {
			publisher.Send(m.Topic, m.Body)
			for to, subscriber := range subscribers {
				if got := subscriber.Next(); got != m {
					t.Errorf("from %s to %s: sent %.60q, got %.60q", from, to, m, got)
				}
			}
		}
	}
}
