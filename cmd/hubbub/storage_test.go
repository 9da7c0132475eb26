package main_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

var reclaimKills = flag.Int("reclaim.kills", 5, "how often to kill the hub while it reclaims space")

// A ledger is what a client knows of each number that it sent to a queue.
type ledger struct {
	client hubbubtest.Client
	sent   int
	owed   map[int]bool // acknowledged by the hub, and not yet by us
	acked  map[int]bool // our acknowledgement was confirmed
}

var padding = strings.Repeat("x", 100_000)

// send makes a frame that is nearly all garbage, with one message that must survive.
func (l *ledger) send() error {
	l.sent++
	commit := fmt.Sprintf(`{"publish":[{"topic":"noise","body":%q},{"topic":"$queue/work","body":"%d"}]}`, padding, l.sent)
	err := l.client.Try("POST", "/v1/commit", commit)
	if err == nil {
		l.owed[l.sent] = true
	}
	return err
}

// work takes some messages and acknowledges those that pass. It reports how many it saw.
func (l *ledger) work(t *testing.T, passes func(n int) bool) (seen int, err error) {
	answer, err := l.client.Do("POST", "/v1/queues/work/receive?max=20&wait=0s&lease=5s", "")
	var got struct {
		Messages []struct{ Body, Receipt string }
	}
	if err != nil || json.Unmarshal([]byte(answer.Body), &got) != nil {
		return 0, err
	}
	for _, m := range got.Messages {
		n, _ := strconv.Atoi(m.Body)
		if l.acked[n] || n < 1 || n > l.sent {
			t.Errorf("got %.20q, which was acknowledged or never sent", m.Body)
		}
		if !passes(n) {
			continue
		}
		delete(l.owed, n) // from here on it may be gone
		if err := l.client.Try("POST", "/v1/ack", fmt.Sprintf(`{"receipts":[%q]}`, m.Receipt)); err != nil {
			return 0, err
		}
		l.acked[n] = true
	}
	return len(got.Messages), nil
}

func directoryBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil && !entry.IsDir() {
				total += info.Size()
			}
		}
		return nil // files come and go
	})
	return total
}

// In a store this small the hub is checkpointing, carrying forward or purging most of the time.
func TestKill9WhileReclaimingLosesNothingAndBringsNothingBack(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t, "--max-store", "16MiB", "--history-size", "1MiB")
	l := &ledger{client: h.As(""), owed: map[int]bool{}, acked: map[int]bool{}}
	l.client.Must("PUT", "/v1/queues/work", `{"max_attempts": 100000}`, nil)
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))

	for range *reclaimKills {
		var progress atomic.Int64
		var load sync.WaitGroup
		var killed atomic.Bool
		load.Go(func() {
			for !killed.Load() {
				if l.send() == nil && progress.Add(1)%5 == 0 {
					_, _ = l.work(t, func(n int) bool { return n%10 != 0 }) // every tenth stays owed
				}
			}
		})
		enough := 60 + random.Int64N(100)
		hubbubtest.Eventually(t, "the hub takes messages", func() bool { return progress.Load() >= enough })
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		h.Kill()
		killed.Store(true)
		load.Wait()
		h.Restart()
	}

	hubbubtest.Eventually(t, "every acknowledged message is delivered", func() bool {
		for {
			if seen, err := l.work(t, func(int) bool { return true }); seen == 0 || err != nil {
				return len(l.owed) == 0
			}
		}
	})
	hubbubtest.Eventually(t, "the space is back", func() bool { return directoryBytes(filepath.Join(h.Dir, "jetstream")) < 4<<20 })
}

func TestRepairSavesAllButTheDamagedFrame(t *testing.T) {
	t.Parallel()
	h := hubbubtest.Start(t)
	local := h.As("")
	local.Must("PUT", "/v1/queues/work", `{}`, nil)
	for _, body := range []string{"first", "to be damaged", "last"} {
		local.Must("POST", "/v1/queues/work/messages", body, nil)
	}
	h.Kill()
	blocks, _ := filepath.Glob(filepath.Join(h.Dir, "jetstream/*/streams/LOG/msgs/*.blk"))
	data, err := os.ReadFile(blocks[0])
	if err == nil {
		err = os.WriteFile(blocks[0], bytes.Replace(data, []byte("to be damaged"), []byte("to be Damaged"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if out, err := hubbubtest.Command(t, "check", "--data", h.Dir).CombinedOutput(); err == nil {
		t.Fatalf("check found nothing:\n%s", out)
	}

	repaired := filepath.Join(t.TempDir(), "repaired")
	out, err := hubbubtest.Command(t, "repair", "--data", h.Dir, "--to", repaired).CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("Lost")) || !bytes.Contains(out, []byte("1 later messages")) {
		t.Fatalf("repair: %v\n%s", err, out)
	}
	h.Restart("--data", repaired)
	if got := fmt.Sprint(local.Take("work")); got != "[{$queue/work first} {$queue/work last}]" {
		t.Errorf("the repaired queue holds %s", got)
	}
}
