package main_test

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestThousandsOfStalledConnectionsLeaveAHealthyClientServed(t *testing.T) {
	t.Parallel()
	const each, memoryCap = 500, 256 << 20
	h := hubbubtest.Start(t, "--admin-token", testAdminToken)
	h.Env = []string{fmt.Sprint("GOMEMLIMIT=", memoryCap/2)}
	h.Restart("--handshake-timeout", "10m") // so that they are all there at once
	web := strings.TrimPrefix(h.URL, "http://")
	// Those that announce a size would take 1.5 GB, if they were taken at their word.
	post := "POST /v1/topics/a HTTP/1.1\r\nHost: hub\r\nContent-Length: 1000000\r\n"
	for range each {
		dialRaw(t, h.MQTTAddr, "")
		dialRaw(t, h.MQTTAddr, "\x10\xff\xff\x03\x00\x04MQ")
		dialRaw(t, h.MQTTAddr, mqttLogin(testAdminToken)+"\x30\xc0\x84\x3d\x00\x01a")
		dialRaw(t, web, "")
		dialRaw(t, web, "GET /v1/ws HTTP/1.1\r\nHost: h")
		dialRaw(t, web, post+"\r\nslow")
		dialRaw(t, web, post+"Authorization: Bearer "+testAdminToken+"\r\n\r\nslow")
	}

	// Unfinished headers are memory that has really come: another 300 MB, if all were kept.
	head := []byte("GET / HTTP/1.1\r\nHost: " + strings.Repeat("x", 200_000))
	for range 3 * each {
		_, _ = dialRaw(t, web, "").Write(head) // the hub may hang up first
	}

	for _, protocol := range hubbubtest.Protocols {
		healthy := h.As(testAdminToken).Connect(protocol, "pulse")
		healthy.Send("pulse", string(protocol))
		healthy.Want("pulse", string(protocol))
		healthy.Close()
	}
	if peak := peakMemory(t, h.PID()); peak > memoryCap {
		t.Errorf("the hub took %d MiB", peak>>20)
	}
	h.Stop()
}

func TestOldestStrangerMakesRoomAndAuthenticatedClientsStay(t *testing.T) {
	t.Parallel()
	const limit = 4
	h := hubbubtest.Start(t, "--admin-token", testAdminToken, "--max-strangers", fmt.Sprint(limit), "--handshake-timeout", "10m")
	admin := h.As(testAdminToken)
	var early []*hubbubtest.Peer
	for _, protocol := range hubbubtest.Protocols {
		early = append(early, admin.Connect(protocol, "pulse"))
	}
	for _, address := range []string{h.MQTTAddr, strings.TrimPrefix(h.URL, "http://")} {
		oldest := dialRaw(t, address, "")
		for range limit {
			dialRaw(t, address, "")
		}
		if !hangsUp(oldest) {
			t.Errorf("%s kept more than %d strangers", address, limit)
		}
	}

	admin.Connect(hubbubtest.MQTT5).Send("pulse", "from a newcomer")
	for _, peer := range early {
		peer.Want("pulse", "from a newcomer")
	}
	hubbubtest.Eventually(t, "the log names the limit", func() bool { return strings.Contains(h.Log(), "max-strangers") })
}

func TestUnfinishedHandshakeIsCutOff(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, append(newAuthority(t).serverFlags(), "--handshake-timeout", "100ms")...)
	web := strings.TrimPrefix(h.URL, "http://")
	for what, conn := range map[string]net.Conn{
		"silent MQTT":    dialRaw(t, h.MQTTAddr, ""),
		"half a CONNECT": dialRaw(t, h.MQTTAddr, mqttConnect[:6]),
		"silent HTTP":    dialRaw(t, web, ""),
		"half a request": dialRaw(t, web, "GET / HTTP/1.1\r\n"),
		"silent MQTTS":   dialRaw(t, h.MQTTSAddr, ""),
		"silent HTTPS":   dialRaw(t, strings.TrimPrefix(h.TLSURL, "https://"), ""),
	} {
		if !hangsUp(conn) {
			t.Errorf("%s stayed open", what)
		}
	}
}

// mqttLogin is mqttConnect with a short password.
func mqttLogin(password string) string {
	rest := "\x00\x04MQTT\x04\xc2\x00\x00\x00\x00\x00\x01u\x00" + string(rune(len(password))) + password
	return "\x10" + string(rune(len(rest))) + rest
}

// peakMemory returns the most that a process has had resident, which only Linux tells.
func peakMemory(t *testing.T, pid int) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		t.Skipf("served, but the memory in use is unknown: %v", err)
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	t.Logf("peak memory: %d MiB", kibibytes>>10)
	return kibibytes << 10
}
