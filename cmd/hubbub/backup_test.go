package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

// wantRun fails unless cmd exits with the given status, having printed each phrase.
func wantRun(t *testing.T, cmd *exec.Cmd, status int, phrases ...string) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: got %v, want exit status %d\n%s", cmd.Args[1:], err, status, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(output), phrase) {
			t.Fatalf("%v does not say %q:\n%s", cmd.Args[1:], phrase, output)
		}
	}
}

// A tally publishes 1, 2, 3... to the queue "numbers", each until it is acknowledged.
type tally struct {
	acknowledged atomic.Int64
	stop         func()
}

func startCounting(t *testing.T, through ...hubbubtest.Client) *tally {
	through[0].Must(http.MethodPut, "/v1/queues/numbers", `{"topics":["numbers"]}`, nil)
	var stopping atomic.Bool
	var running sync.WaitGroup
	c := &tally{stop: func() { stopping.Store(true); running.Wait() }}
	t.Cleanup(c.stop)
	running.Go(func() {
		for try := 0; !stopping.Load(); try++ {
			n := fmt.Sprint(c.acknowledged.Load() + 1)
			if through[try%len(through)].Try(http.MethodPost, "/v1/topics/numbers?id="+n, n) == nil {
				c.acknowledged.Add(1)
			}
		}
	})
	return c
}

// advance waits for more numbers to be acknowledged, and returns the last.
func (c *tally) advance(t *testing.T) int64 {
	t.Helper()
	goal := c.acknowledged.Load() + 20
	hubbubtest.Eventually(t, "more is acknowledged", func() bool { return c.acknowledged.Load() >= goal })
	return goal
}

// wantNumbers fails unless the queue holds 1, 2, 3... at least up to last.
func wantNumbers(t *testing.T, client hubbubtest.Client, last int64) {
	t.Helper()
	var count int64
	for taken := client.Take("numbers"); len(taken) > 0; taken = client.Take("numbers") {
		for _, m := range taken {
			if count++; m.Body != fmt.Sprint(count) {
				t.Fatalf("got %q where %d was due", m.Body, count)
			}
		}
	}
	if count < last {
		t.Fatalf("the queue ends at %d, and %d was acknowledged", count, last)
	}
}

func TestBackupUnderLoadRestoresAllThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	const admin = "an-admin-token-for-tests"
	h := hubbubtest.Start(t, "--admin-token", admin, "--anonymous-subscribe", "#")
	file, restored := filepath.Join(t.TempDir(), "hub.backup"), t.TempDir()
	for _, path := range []string{"/v1/backup", "/v1/cluster"} {
		if err := h.As("").Try(http.MethodGet, path, ""); code.Of(err) != code.Forbidden {
			t.Errorf("a stranger's GET %s gave %v", path, err)
		}
	}
	wantRun(t, h.Command("backup", file, "--token", "not-the-admin-token"), 1)
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) > 0 {
		t.Errorf("a failed backup left %v", left)
	}

	numbers := startCounting(t, h.As(admin))
	var position struct{ Cursor string }
	h.As(admin).Must(http.MethodGet, "/v1/cursor", "", &position)
	last := numbers.advance(t)
	wantRun(t, h.Command("backup", file, "--token", admin), 0, "verified")
	numbers.stop()
	wantRun(t, h.Command("backup", file, "--token", admin), 1, "--force")
	wantRun(t, h.Command("cluster", "status", "--token", admin), 0, "single node")

	wantRun(t, h.Command("restore", file, "--data", h.Dir), 1, "in use")
	wantRun(t, h.Command("restore", file, "--data", restored), 0, "Restored")
	wantRun(t, h.Command("restore", file, "--data", restored), 1, "already holds a store")
	h.Restart("--data", restored)
	wantNumbers(t, h.As(admin), last)
	var page struct{ Gap bool }
	h.As(admin).Must(http.MethodGet, "/v1/history/numbers?after="+position.Cursor, "", &page)
	if !page.Gap {
		t.Error("a cursor from before the restore met no gap")
	}
}

func TestBackupGoesThroughAPipe(t *testing.T) {
	t.Parallel()
	h, restored := hubbubtest.Start(t), t.TempDir()
	backup, err := h.Command("backup", "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	restore := func(backup []byte) *exec.Cmd {
		cmd := h.Command("restore", "-", "--data", restored)
		cmd.Stdin = bytes.NewReader(backup)
		return cmd
	}
	wantRun(t, restore(backup[:len(backup)-1]), 1, "cut short")
	wantRun(t, restore(backup), 0)
	wantRun(t, h.Command("check", "--data", restored), 0, "none")
}

func TestDamagedHubRefusesToStartAndCheckSaysWhy(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	h.As("").Must(http.MethodPost, "/v1/topics/a", "a body to damage", nil)
	h.As("").Must(http.MethodPost, "/v1/topics/a", "a later one", nil)
	wantRun(t, h.Command("check", "--data", h.Dir), 1, "in use")
	wantRun(t, h.Command("check", "--data", t.TempDir()), 1, "holds no store")
	h.Kill()
	wantRun(t, h.Command("check", "--data", h.Dir), 0, "frames 1 to")

	block := filepath.Join(h.Dir, "jetstream", "$G", "streams", "LOG", "msgs", "1.blk")
	data, err := os.ReadFile(block)
	if err == nil {
		err = os.WriteFile(block, bytes.Replace(data, []byte("damage"), []byte("dimage"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	wantRun(t, h.Command("serve", "--data", h.Dir, "--http", "127.0.0.1:0", "--mqtt", "off"), 1, "lost frame", "hubbub check", "hubbub repair")
	wantRun(t, h.Command("check", "--data", h.Dir), 1, "lost frame", "1.blk has changed at byte", "hubbub restore")
	wantRun(t, h.Command("check", "--data", h.Dir, "--json"), 1, `"missing":[{"first":`)
}
