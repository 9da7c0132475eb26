package client_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestClientLinksNeitherTheHubNorNATS(t *testing.T) {
	const module = "github.com/hubbub-mq/hubbub/"
	allowed := []string{
		module + "hub/code", module + "hub/codec", module + "hub/message", module + "hub/topic",
		module + "transports/client", module + "transports/envelope", module + "transports/outbox",
		"github.com/cenkalti/backoff/", "github.com/gorilla/websocket", "github.com/segmentio/", "golang.org/x/",
	}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(string(out))
	if !slices.Contains(linked, module+"transports/client") {
		t.Fatalf("go list did not list the client itself: %q", linked)
	}
	for _, path := range linked {
		if !slices.ContainsFunc(allowed, func(a string) bool { return path == a || strings.HasSuffix(a, "/") && strings.HasPrefix(path, a) }) {
			t.Errorf("the client pulls %s into its user's binary", path)
		}
	}
}
