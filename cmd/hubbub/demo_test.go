package main

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

func TestDemoKeepsEveryPartBusyAndLeavesNothingBehind(t *testing.T) {
	cmd := hubbubtest.Command(t, "demo", "--http=127.0.0.1:0", "--mqtt=127.0.0.1:0")
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	said := map[string]string{}
	for lines := bufio.NewScanner(stdout); said["Ctrl-C"] == "" && lines.Scan(); {
		label, value, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		said[label] = strings.TrimSpace(value)
	}

	c := hubbubtest.Client{T: t, URL: said["HTTP"]}
	hubbubtest.Eventually(t, "sensors report, orders ship and one is rejected", func() bool {
		var archive, billing, shipping envelope.Queue
		c.Must("GET", "/v1/queues/archive", "", &archive)
		c.Must("GET", "/v1/queues/billing", "", &billing)
		c.Must("GET", "/v1/queues/shipping", "", &shipping)
		return archive.Ready > 0 && billing.Invalid > 0 && shipping.Totals.Acked > 0
	})

	_ = cmd.Process.Signal(os.Interrupt) // Wait tells if it had ended
	if err := cmd.Wait(); err != nil {
		t.Errorf("the demo ended with %v", err)
	}
	if _, err := os.Stat(said["Data"]); said["Data"] == "" || !os.IsNotExist(err) {
		t.Errorf("its data, %q, was not deleted: %v", said["Data"], err)
	}
}
