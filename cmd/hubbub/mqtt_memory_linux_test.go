package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// anonymousKiB returns the hub's resident memory, without the pages of its binary.
func anonymousKiB(t *testing.T, h *hubbubtest.Hub) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.PID()))
	if err != nil {
		t.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status)[1]))
	return kib
}

func TestMQTTServesAHealthyClientAmongThousandsOfUnfinishedHandshakes(t *testing.T) {
	t.Parallel()
	const strangers, allowedKiBEach = 2000, 32
	h := hubbubtest.Start(t, "--handshake-timeout", "10m")
	before := anonymousKiB(t, h)

	large := mqtttest.Packet(mqtttest.CONNECT, make([]byte, 120<<10))
	for i := range strangers {
		sent := []int{0, 1, 600, 40 << 10}[i%4]
		mqtttest.Dial(t, h.MQTTAddr, 4).Send(large[:sent])
	}
	c := mqtttest.Connect(t, h.MQTTAddr, mqtttest.Options{Version: 4}).Subscribe("health", 1)
	c.Publish(mqtttest.Message{Topic: "health", Body: "served", QoS: 1})
	c.Take("served")

	grown := anonymousKiB(t, h) - before
	if t.Logf("the hub grew by %d KiB", grown); grown > strangers*allowedKiBEach {
		t.Fatalf("that is more than %d KiB for each of %d strangers", allowedKiBEach, strangers)
	}
}
