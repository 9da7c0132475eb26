package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/webhook"
)

// webhookHub runs subcommands against a hub.
type webhookHub struct {
	*hubbubtest.Hub
	t *testing.T
}

// says runs a subcommand, and returns its output if that matches and it succeeded or failed as wanted.
func (h webhookHub) says(succeeds bool, pattern string, args ...string) string {
	h.t.Helper()
	output, err := h.Command(args...).CombinedOutput()
	found := regexp.MustCompile(pattern).Find(output)
	if (err == nil) != succeeds || found == nil {
		h.t.Fatalf("hubbub %s: %v, and printed\n%s\nwant %s", args, err, output, pattern)
	}
	return string(found)
}

// startListen returns the URL of a `hubbub listen`, and what it prints.
func startListen(t *testing.T, secret string) (string, *json.Decoder) {
	cmd := hubbubtest.Command(t, "listen", "--address=127.0.0.1:0", "--json", "--secret", secret)
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	return strings.TrimSpace(strings.TrimPrefix(line, "Listening on")), json.NewDecoder(stdout)
}

func TestWebhookCommandsFromAddingToRotating(t *testing.T) {
	h := webhookHub{hubbubtest.Start(t), t}
	secret := webhook.NewSecret()
	url, printed := startListen(t, secret)
	h.says(true, "now posts to", "webhook", "add", "billing", url, "--topic=orders/#", "--secret", secret, "-H", "X-Key: sesame", "--origin=hub.test")
	h.says(true, "", "pub", "orders/7", "two teas")

	var got struct {
		Signature, Body string
		Headers         map[string]string
	}
	if err := printed.Decode(&got); err != nil || got.Signature != "verified" || got.Body != "two teas" ||
		got.Headers["Hubbub-Topic"] != "orders/7" || got.Headers["X-Key"] != "sesame" {
		t.Fatalf("listen printed %+v (%v)", got, err)
	}

	next := h.says(true, `whsec_\S+`, "webhook", "add", "billing", url, "--rotate")
	h.says(true, `delivered +204`, "webhook", "test", "billing")
	listing := h.says(true, `.*"orders/#".*"X-Key".*"rotating":true.*`, "webhook", "list", "--json")
	if strings.Contains(listing, "next_try") {
		t.Errorf("a webhook that is not waiting has a next try: %s", listing)
	}
	for _, hidden := range []string{secret, next, "sesame"} {
		if strings.Contains(listing+h.Log(), hidden) {
			t.Errorf("%s is in the listing or the log", hidden)
		}
	}

	h.says(true, "now posts to", "webhook", "add", "billing", url, "--previous-secret=")
	h.says(false, `failed +401`, "webhook", "test", "billing")
	h.says(true, `(?s)failed +401.*delivered +204.*orders/7`, "webhook", "attempts", "billing")
	h.says(true, `billing +http://\S+ +running`, "webhook", "list")
	h.says(false, "no queue", "webhook", "attempts", "nobody")
	h.says(false, "webhook.url", "webhook", "add", "bad", "not a URL")
}

func TestOutsideLocalModeALoopbackWebhookMustBeAllowed(t *testing.T) {
	const token = "an-admin-token-for-this-test-only"
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	h := webhookHub{hubbubtest.Start(t, "--admin-token", token), t}
	h.says(false, "--allow-destinations 127.0.0.1", "webhook", "add", "q", receiver.URL, "--token", token)
	h.Restart("--allow-destinations", "127.0.0.1")
	h.says(true, "now posts to", "webhook", "add", "q", receiver.URL, "--token", token)
	h.says(true, `delivered +200`, "webhook", "test", "q", "--token", token)
	h.says(false, "--token", "webhook", "test", "q")
}

func TestAWebhookGetsEverythingInOrderAcrossACrash(t *testing.T) {
	const total = 100
	var mu sync.Mutex
	var got, want []string
	midway := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		got = append(got, string(body))
		stall := len(got) == total/2
		mu.Unlock()
		if stall {
			close(midway)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(receiver.Close)
	h := webhookHub{hubbubtest.Start(t), t}
	h.says(true, "whsec_", "webhook", "add", "q", receiver.URL, "--topic=readings")
	for i := range total {
		want = append(want, strconv.Itoa(i))
		response, err := http.Post(h.URL+"/v1/topics/readings?key=meter", "", strings.NewReader(want[i]))
		if err != nil || response.StatusCode/100 != 2 {
			t.Fatal(response, err)
		}
		response.Body.Close()
	}

	<-midway
	h.Kill()
	h.Restart()
	hubbubtest.Eventually(t, "the last message has come", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Contains(got, want[total-1])
	})
	// The one that was in flight comes twice.
	if want = slices.Insert(want, total/2, want[total/2-1]); !slices.Equal(got, want) {
		t.Errorf("received %v", got)
	}
}
