package main_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/bridge"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/bridge/uplink"
)

// bridgedHubs returns two hubs whose queues "got" hold what the other publishes, on up and on down.
func bridgedHubs(t *testing.T) (edge, cloud *hubbubtest.Hub, line *uplink.Uplink) {
	edge, cloud = hubbubtest.Start(t), hubbubtest.Start(t)
	// The delay keeps messages and answers on the line for a fault to hit.
	line, err := uplink.Start(strings.TrimPrefix(cloud.URL, "http://"), 10*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = line.Close() })
	cloud.As("").Must("PUT", "/v1/queues/got", `{"topics":["up"]}`, nil)
	edge.As("").Must("PUT", "/v1/queues/got", `{"topics":["down"]}`, nil)
	edge.As("").Must("PUT", "/v1/bridges/cloud", `{"url":"http://`+line.Addr+`", "out":["up"], "in":["down"]}`, nil)
	awaitBridge(t, edge, "it is connected", func(b bridge.Description) bool { return b.State == link.Connected })
	return edge, cloud, line
}

func awaitBridge(t *testing.T, h *hubbubtest.Hub, what string, holds func(bridge.Description) bool) bridge.Description {
	t.Helper()
	var list bridge.List
	hubbubtest.Eventually(t, what, func() bool {
		list = bridge.List{}
		h.As("").Must("GET", "/v1/bridges", "", &list)
		return holds(list.Bridges[0])
	})
	return list.Bridges[0]
}

// count publishes the numbers from zero until told to stop, each exactly once, and returns how many.
func count(c hubbubtest.Client, topic string, stop *atomic.Bool) (n int) {
	const batch = 20
	for ; !stop.Load(); n += batch {
		var items []string
		for i := range batch {
			items = append(items, fmt.Sprintf(`{"topic":%q,"body":"%d"}`, topic, n+i))
		}
		commit := fmt.Sprintf(`{"id":"%d","publish":[%s]}`, n, strings.Join(items, ","))
		for deadline := time.Now().Add(hubbubtest.Patience); time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
			if c.Try("POST", "/v1/commit", commit) == nil {
				break
			}
		}
	}
	return n
}

func TestBridgedMessagesCrossExactlyOnceThroughCutsAndKills(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	edge, cloud, line := bridgedHubs(t)

	var stop atomic.Bool
	var publishers sync.WaitGroup
	var ups, downs int
	publishers.Go(func() { ups = count(edge.As(""), "up", &stop) })
	publishers.Go(func() { downs = count(cloud.As(""), "down", &stop) })
	defer publishers.Wait()
	defer stop.Store(true)

	cut := func() { line.Cut(); line.Mend() }
	faults := []func(){cut, func() { edge.Kill(); edge.Restart() }, func() { cloud.Kill(); cloud.Restart() }, func() {
		line.Deaf.Store(true)
		time.Sleep(50 * time.Millisecond)
		cut()
	}}
	for _, i := range random.Perm(2 * len(faults)) {
		before := awaitBridge(t, edge, "it is connected", func(b bridge.Description) bool { return b.State == link.Connected })
		awaitBridge(t, edge, "both ways flow", func(b bridge.Description) bool { return b.Sent > before.Sent && b.Received > before.Received })
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		faults[i%len(faults)]()
	}
	stop.Store(true)
	publishers.Wait()

	for _, h := range []*hubbubtest.Hub{edge, cloud} {
		if b := awaitBridge(t, h, "it has drained", func(b bridge.Description) bool { return b.Backlog == 0 }); b.Dead+b.Invalid > 0 || b.Notice != "" {
			t.Errorf("%+v", b)
		}
	}
	for h, sent := range map[*hubbubtest.Hub]int{cloud: ups, edge: downs} {
		next := 0
		for got := h.As("").Take("got"); len(got) > 0; got = h.As("").Take("got") {
			for _, m := range got {
				if m.Body != strconv.Itoa(next) {
					t.Fatalf("on %s, %s came in place of %d", m.Topic, m.Body, next)
				}
				next++
			}
		}
		if next != sent {
			t.Errorf("%d of %d messages crossed", next, sent)
		}
	}
}

func TestARestoredEdgeIsReportedAndItsNewMessagesCross(t *testing.T) {
	t.Parallel()
	edge, cloud, line := bridgedHubs(t)
	backup, restored := filepath.Join(t.TempDir(), "edge.backup"), filepath.Join(t.TempDir(), "data")
	printed(t, edge.Command("backup", backup))
	line.Deaf.Store(true) // so the cloud goes on remembering this message's number, which the next will have too
	edge.As("").Must("POST", "/v1/topics/up", "before", nil)
	awaitBridge(t, cloud, "it has crossed", func(b bridge.Description) bool { return b.Received == 1 })
	edge.Kill()
	line.Cut()

	printed(t, hubbubtest.Command(t, "restore", backup, "--data", restored))
	edge.Restart("--data", restored)
	edge.As("").Must("POST", "/v1/topics/up", "after", nil)
	line.Mend()
	for _, h := range []*hubbubtest.Hub{edge, cloud} {
		awaitBridge(t, h, "it is reported", func(b bridge.Description) bool { return strings.Contains(b.Notice, "restored") && b.Backlog == 0 })
	}
	if got := cloud.As("").Take("got"); len(got) != 2 || got[1].Body != "after" {
		t.Errorf("the cloud got %v", got)
	}
	if listed, _ := cloud.Command("bridge", "list").CombinedOutput(); !strings.Contains(string(listed), "dialling hub was restored") {
		t.Errorf("the list has no notice:\n%s", listed)
	}
	page, _ := edge.As("").Do("GET", "/metrics", "")
	for _, line := range []string{`connected{bridge="cloud"} 1`, `backlog_messages{bridge="cloud"} 0`, `messages_total{bridge="cloud",outcome="sent"} 1`} {
		if !strings.Contains(page.Body, "hubbub_bridge_"+line) {
			t.Errorf("no metric is %s", line)
		}
	}
	page, _ = cloud.As("").Do("GET", "/metrics", "")
	named := strings.Count(page.Body, "@") - strings.Count(page.Body, `@incoming"`)
	if named > 0 || !strings.Contains(page.Body, `hubbub_bridge_connected{bridge="@incoming"} 1`) {
		t.Errorf("the cloud should sum up its edges, and name none:\n%s", page.Body)
	}
}

func TestAnEdgePutBackFromACopyOfItsFilesLosesNoNewMessage(t *testing.T) {
	t.Parallel()
	const lost = 5
	for name, offline := range map[string]int{"behind its old numbers": 0, "past them": 4 * lost} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			edge, cloud, line := bridgedHubs(t)
			publish := func(n int) {
				for range n {
					edge.As("").Must("POST", "/v1/topics/up", "x", nil)
				}
			}
			copied := filepath.Join(t.TempDir(), "data")
			edge.Stop()
			if err := os.CopyFS(copied, os.DirFS(edge.Dir)); err != nil {
				t.Fatal(err)
			}
			edge.Restart()
			awaitBridge(t, edge, "it is connected", func(b bridge.Description) bool { return b.State == link.Connected })
			line.Deaf.Store(true) // so the cloud goes on remembering these numbers
			publish(lost)
			awaitBridge(t, cloud, "they have crossed", func(b bridge.Description) bool { return b.Received == lost })
			edge.Kill()
			line.Cut()

			edge.Restart("--data", copied)
			publish(offline)
			line.Mend()
			awaitBridge(t, edge, "it is connected", func(b bridge.Description) bool { return b.State == link.Connected })
			publish(lost)
			awaitBridge(t, edge, "it has drained", func(b bridge.Description) bool { return b.Backlog == 0 })
			if b := awaitBridge(t, cloud, "it is listed", func(bridge.Description) bool { return true }); int(b.Received) != 2*lost+offline || !strings.Contains(b.Notice, "restored") {
				t.Errorf("%+v", b)
			}
		})
	}
}

func TestABridgeAsksTheProxyOfTheEnvironment(t *testing.T) {
	t.Parallel()
	var asked atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization"))
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer proxy.Close()
	edge := hubbubtest.Start(t)
	edge.Env = []string{"HTTPS_PROXY=" + strings.Replace(proxy.URL, "//", "//u:hush@", 1), "NO_PROXY=", "no_proxy="}
	edge.Restart()
	far := strings.Replace(edge.URL, "http://127.0.0.1", "LOCALHOST", 1) // in lower case, or as a number, it is never proxied
	edge.As("").Must("PUT", "/v1/bridges/cloud", `{"url":"https://`+far+`", "out":["up"]}`, nil)
	b := awaitBridge(t, edge, "it is down", func(b bridge.Description) bool { return b.State == link.Down })
	if asked.Load() != "CONNECT "+far+" Basic dTpodXNo" || !strings.Contains(b.LastError, "through the proxy 127.0.0.1") || strings.Contains(b.LastError+edge.Log(), "hush") {
		t.Errorf("the proxy was asked %q, and the error is %q", asked.Load(), b.LastError)
	}
}

func TestAHubsDenyRulesBindItsOwnBridges(t *testing.T) {
	t.Parallel()
	edge, cloud, _ := bridgedHubs(t)
	edge.Restart("--deny-subscribe", "up", "--deny-publish", "down")
	edge.As("").Must("POST", "/v1/topics/up", "secret", nil)
	cloud.As("").Must("POST", "/v1/topics/down", "unwanted", nil)
	for _, h := range []*hubbubtest.Hub{edge, cloud} {
		if b := awaitBridge(t, h, "it has drained", func(b bridge.Description) bool { return b.Backlog == 0 }); b.Invalid != 1 || b.Sent != 0 {
			t.Errorf("%+v", b)
		}
	}
}
