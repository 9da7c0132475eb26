//go:build interop

package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestWebhookKeepsItsLimitAndMovesWhenItsNodeDies(t *testing.T) {
	t.Parallel()
	const concurrency = 2
	var open atomic.Int64
	var arrived sync.Map
	answer := make(chan struct{})
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		defer open.Add(-1)
		if n := open.Add(1); n > concurrency {
			t.Errorf("%d requests are open at once", n)
		}
		select {
		case <-answer:
			arrived.Store(string(body), true)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(endpoint.Close)
	c := start(t)
	c.at[1].Must(http.MethodPut, "/v1/queues/hook", fmt.Sprintf(
		`{"topics":["events"],"retry":["1ms"],"webhook":{"url":%q,"concurrency":%d,"timeout":"5m"}}`, endpoint.URL, concurrency), nil)
	const events = 12
	for i := range events {
		c.at[i%3].Must(http.MethodPost, "/v1/topics/events", strconv.Itoa(i), nil)
	}
	hubbubtest.Eventually(t, "the endpoint is called", func() bool { return open.Load() > 0 })

	c.nodes[0].Kill()
	hubbubtest.Eventually(t, "its requests have ended with it", func() bool { return open.Load() == 0 })
	hubbubtest.Eventually(t, "another node calls", func() bool { return open.Load() > 0 })
	close(answer)
	for i := range events {
		hubbubtest.Eventually(t, "all have arrived", func() bool { _, ok := arrived.Load(strconv.Itoa(i)); return ok })
	}
}

func TestBridgeMovesWhenItsNodeDiesAndCarriesEachMessageOnce(t *testing.T) {
	t.Parallel()
	c, cloud := start(t), hubbubtest.Start(t, "--admin-token", admin).As(admin)
	site := c.at[2]
	site.Must(http.MethodPut, "/v1/bridges/cloud", fmt.Sprintf(`{"url":%q,"token":%q,"out":["up"],"in":["down"]}`, cloud.URL, admin), nil)
	state := func(node int) string {
		var bridge struct{ State string }
		c.at[node].Must(http.MethodGet, "/v1/bridges/cloud", "", &bridge)
		return bridge.State
	}
	hubbubtest.Eventually(t, "one node runs it", func() bool { return state(0) == "connected" && state(1) == "standby" && state(2) == "standby" })

	above, below := cloud.Connect(hubbubtest.WebSocket, "up"), site.Connect(hubbubtest.WebSocket, "down")
	const messages = 40
	for i := range messages {
		site.Must(http.MethodPost, "/v1/topics/up", strconv.Itoa(i), nil)
		cloud.Must(http.MethodPost, "/v1/topics/down", strconv.Itoa(i), nil)
		if i == messages/2 {
			c.nodes[0].Kill()
		}
	}
	for i := range messages {
		above.Want("up", strconv.Itoa(i))
		below.Want("down", strconv.Itoa(i))
	}
}
