package main_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// A counter publishes 1, 2, 3... on its own topic, and notes which were acknowledged.
type counter struct {
	protocol hubbubtest.Protocol
	topic    string
	sent     int
	acked    []int
	progress atomic.Int64 // acknowledgements since the last start
}

func (c *counter) publishUntilCutOff(peer *hubbubtest.Peer) {
	for {
		c.sent++
		if peer.Publish(c.topic, strconv.Itoa(c.sent)) != nil {
			return
		}
		c.acked = append(c.acked, c.sent)
		c.progress.Add(1)
	}
}

func TestAcknowledgedMessagesSurviveKill9InOrder(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	local := h.As("")
	local.Must("PUT", "/v1/queues/all", `{"topics": ["load/#"]}`, nil)
	device := local
	device.ClientID, device.Persistent = "away", true
	device.Connect(hubbubtest.MQTT3, "load/#").Close()

	var counters []*counter
	for i, protocol := range slices.Repeat(hubbubtest.Protocols, 2) {
		counters = append(counters, &counter{protocol: protocol, topic: fmt.Sprint("load/", i)})
	}
	for range 3 {
		var load sync.WaitGroup
		for _, c := range counters {
			c.progress.Store(0)
			peer := local.Connect(c.protocol)
			load.Go(func() { c.publishUntilCutOff(peer) })
		}
		enough := 10 + rand.Int64N(40)
		t.Logf("killing after %d acknowledgements each", enough)
		hubbubtest.Eventually(t, "every publisher is under way", func() bool {
			return !slices.ContainsFunc(counters, func(c *counter) bool { return c.progress.Load() < enough })
		})
		h.Kill()
		load.Wait()
		h.Restart()
	}
	local.Must("POST", "/v1/topics/load/end", "", nil)

	var queued []hubbubtest.Message
	for batch := local.Take("all"); len(batch) > 0; batch = local.Take("all") {
		queued = append(queued, batch...)
	}
	wantEveryAcknowledgedCount(t, "the queue", counters, queued)

	var resumed []hubbubtest.Message
	returned := device.Connect(hubbubtest.MQTT3)
	for m := returned.Next(); m.Topic != "load/end"; m = returned.Next() {
		resumed = append(resumed, m)
	}
	wantEveryAcknowledgedCount(t, "the session", counters, resumed)

	h.Kill()
	h.Restart()
	if again := local.Take("all"); len(again) > 0 {
		t.Errorf("%d acknowledged messages came back", len(again))
	}
}

// wantEveryAcknowledgedCount allows a count that was in flight at a crash to be there or not.
func wantEveryAcknowledgedCount(t *testing.T, holder string, counters []*counter, messages []hubbubtest.Message) {
	t.Helper()
	counts := map[string][]int{}
	for _, m := range messages {
		n, _ := strconv.Atoi(m.Body)
		if earlier := counts[m.Topic]; len(earlier) > 0 && n <= earlier[len(earlier)-1] {
			t.Fatalf("in %s, %s has %d after %d", holder, m.Topic, n, earlier[len(earlier)-1])
		}
		counts[m.Topic] = append(counts[m.Topic], n)
	}
	for _, c := range counters {
		for _, n := range c.acked {
			if _, found := slices.BinarySearch(counts[c.topic], n); !found {
				t.Fatalf("%s lost %d of %s, acknowledged over %s", holder, n, c.topic, c.protocol)
			}
		}
	}
}
