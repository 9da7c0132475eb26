package load

import (
	"fmt"
	"time"
)

// console times what the console's pages ask for, on a hub with n sessions connected, ten topics for each,
// and a queue for every ten.
func console(t *trial, n int) error {
	err := t.each(n/10, func(i int) error {
		return t.create("/v1/queues/"+t.clientID("q", i), fmt.Sprintf(`{"topics":["%s/%d"]}`, t.topic(0), i))
	})
	if err != nil {
		return err
	}
	if _, err := storeAll(t, mqtt{qos: 1, suffix: distinct}.protocol(), bulk, 10*n); err != nil {
		return err
	}
	if _, err := startSubscribers(t, mqtt{qos: 1, session: left}.protocol(), shape{layout: paired, publishers: n, subscribers: n}); err != nil {
		return err
	}
	c, err := t.caller()
	if err != nil {
		return err
	}
	calls := []struct{ name, path string }{
		{"status", "/v1/status"},
		{"queues", "/v1/queues"},
		{"clients", "/v1/clients?limit=100"},
		{"sessions", "/v1/sessions?limit=100"},
		{"tree", "/v1/tree?limit=100&prefix=" + t.topic(0)},
		{"history", "/v1/history/?last=100&topic=%23"},
		{"metrics", "/metrics"},
	}
	_, err = t.timed(func() error {
		for _, call := range calls {
			var took []float64
			for end := time.Now().Add(t.Duration / time.Duration(len(calls))); len(took) == 0 || time.Now().Before(end); {
				start := time.Now()
				if _, err := c.call(t.requestHead("GET", t.HTTP+call.path), nil); err != nil {
					return err
				}
				took = append(took, 1e6*time.Since(start).Seconds())
			}
			t.record(call.name, median(took), micros)
		}
		return nil
	})
	return err
}
