//go:build interop

package interop

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/webhook"
)

// nodeWithWebhookLibraries prepares a run of Node.js where `make test-interop` has installed them.
func nodeWithWebhookLibraries(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), hubbubtest.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Dir, cmd.Stderr = "testdata/webhooks", t.Output()
	return cmd
}

func TestCloudEventsSurviveTheTripToAWebhook(t *testing.T) {
	h := hubbubtest.Start(t)
	for _, format := range []webhook.Format{webhook.CloudEventsBinary, webhook.CloudEventsStructured} {
		if err := nodeWithWebhookLibraries(t, "cloudevents.js", h.URL, string(format)).Run(); err != nil {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestTheWebhookReceiverInTheDocsWorks(t *testing.T) {
	page, err := os.ReadFile("../../../docs/webhooks.md")
	if err != nil {
		t.Fatal(err)
	}
	secret := webhook.NewSecret()
	receiver := nodeWithWebhookLibraries(t, "--input-type=module", "--eval", string(regexp.MustCompile("(?s)```js\n(.*?)```").FindSubmatch(page)[1]))
	receiver.Env = append(os.Environ(), "PORT=0", "WEBHOOK_SECRET="+secret, "NO_COLOR=1")
	stdout, _ := receiver.StdoutPipe()
	if err := receiver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = receiver.Wait() })
	printed := bufio.NewScanner(stdout)
	printed.Scan()
	url := "http://127.0.0.1:" + strings.TrimPrefix(printed.Text(), "listening on ")

	h := hubbubtest.Start(t)
	run := func(want string, args ...string) {
		t.Helper()
		if output, err := h.Command(args...).CombinedOutput(); !regexp.MustCompile(want).Match(output) || want == "" && err != nil {
			t.Fatalf("hubbub %s: %v, and printed\n%s\nwant %s", args, err, output, want)
		}
	}
	run("", "webhook", "add", "billing", url, "--topic=orders/#", "--secret", secret)
	run("", "pub", "orders/東京 7", `{"total":1999}`)
	if printed.Scan(); !regexp.MustCompile(`^msg_\w+ orders/東京 7 { total: 1999 }$`).MatchString(printed.Text()) {
		t.Errorf("the receiver printed %q", printed.Text())
	}

	run("", "webhook", "add", "billing", url, "--rotate")
	run(`delivered +204`, "webhook", "test", "billing")
	run("", "webhook", "add", "billing", url, "--previous-secret=")
	run(`failed +401`, "webhook", "test", "billing")
}
