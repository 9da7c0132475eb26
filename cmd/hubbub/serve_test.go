package main_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func serveCommand(t *testing.T, flags ...string) *exec.Cmd {
	return hubbubtest.Command(t, append([]string{"serve", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"}, flags...)...)
}

func TestSignalStopsTheHubCleanlyAndKeepsItsMessages(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	local := h.As("")
	local.Must("PUT", "/v1/queues/kept", `{"topics": ["a"]}`, nil)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		peers := connectOnEveryProtocol(local, "quiet")
		local.Must("POST", "/v1/topics/a", signal.String(), nil)
		h.StopBy(signal)
		for _, peer := range peers {
			peer.WantEnded()
		}
		h.Restart()
		if got := local.Take("kept"); len(got) != 1 || got[0].Body != signal.String() {
			t.Errorf("after %s the queue held %q", signal, got)
		}
	}
	if strings.Contains(h.Log(), "level=ERROR") {
		t.Error("a clean stop logged an error")
	}
}

func TestHubThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	wantComplaint(t, serveCommand(t, "--data", h.Dir), h.Dir, "in use")
	wantComplaint(t, serveCommand(t, "--mqtt", h.MQTTAddr), h.MQTTAddr+" is already in use", "--mqtt")
	wantComplaint(t, serveCommand(t, "--http", h.MQTTAddr), h.MQTTAddr+" is already in use", "--http")
	wantComplaint(t, serveCommand(t, "--data", savedAs(t, "file", "")), "not a directory")
	wantComplaint(t, serveCommand(t, "--http", "8080", "--admin-token", "short"), "--http: ", "127.0.0.1:PORT", "--admin-token: ", "at least 16")
	// An address for documentation, which no machine has: even a broken guard would open no port.
	wantComplaint(t, serveCommand(t, "--mqtt", "192.0.2.1:0"), "open to other machines", "--admin-token")
	h.As("").Must("GET", "/readyz", "", nil)
}

func TestVersionIsPrinted(t *testing.T) {
	t.Parallel()
	if got := printed(t, hubbubtest.Command(t, "version")); !strings.HasPrefix(got, "hubbub ") || !strings.Contains(got, "go1.") {
		t.Errorf("got %q", got)
	}
}
