//go:build interop

package interop

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

func TestTheReadmesFirstMessagesArrive(t *testing.T) {
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	h := hubbubtest.Start(t)
	host, port, _ := net.SplitHostPort(h.MQTTAddr)
	toThisHub := strings.NewReplacer("localhost:8080", h.URL, "mosquitto_pub", "mosquitto_pub -h "+host+" -p "+port)
	page := h.As("").Connect(hubbubtest.WebSocket, "site/#")

	var printed []byte
	for _, line := range regexp.MustCompile(`(?m)^(curl|mosquitto_pub) .*`).FindAllString(string(readme), -1) {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", toThisHub.Replace(line)).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		printed = append(printed, out...)
	}
	if !strings.Contains(string(printed), `"body":"21.5"`) {
		t.Errorf("the reading was not pulled from the queue:\n%s", printed)
	}
	page.Want("site/7/temp", "21.5")
	page.Want("site/7/temp", "22.0")
}
