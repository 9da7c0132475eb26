package main_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/hubbub-mq/hubbub/"

var adapter = regexp.MustCompile(`^transports/(mqtt|websocket|httpapi|webhook|bridge)\b`)

// wrongWay says why one package must not import another, if it must not.
func wrongWay(from, to string) string {
	is := func(pattern, path string) bool { return regexp.MustCompile(pattern).MatchString(path) }
	switch core := is(`^hub\b`, from) && from != "hub/hubtest"; {
	case core && is(`^(transports|durability|web|cmd)\b|^net/http$`, to) && from != "hub/access":
		return "the core knows no transport and no storage"
	case core && is(`^(transports|durability|web|cmd)\b|^hub$`, to):
		return "the core's parts know nothing above them"
	case from == "hub/state" && is(`^(os|net|sync|context|math/rand|crypto/rand|log)\b`, to):
		return "Apply is deterministic"
	case is(`^github.com/nats-io/`, to) && !is(`^durability\b`, from):
		return "NATS stays in durability"
	case is(`^github.com/mochi-mqtt/`, to) && from != "transports/mqtt/wire":
		return "the MQTT codec stays behind its wrapper"
	case is(`^(transports|web)\b`, from) && is(`^(durability|cmd|hub/state)\b`, to):
		return "adapters reach the hub through hub.Conn"
	case is(`^transports/`, from) && adapter.MatchString(to) && adapter.FindString(from) != adapter.FindString(to):
		return "adapters never import each other"
	}
	return ""
}

func TestImportsPointAtTheHub(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || !strings.Contains(string(out), module+"hub/state ") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if why := wrongWay(paths[0], imported); why != "" {
				t.Errorf("%s imports %s, but %s", paths[0], imported, why)
			}
		}
	}
}
