//go:build interop

package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	jobTopic, resultTopic, bothTopics = "run/jobs", "run/results", "run/%23"

	// callTimeout is shorter than an election, so that calls are given up while they may yet take effect.
	callTimeout = 2 * time.Second
	clientPace  = 20 * time.Millisecond
	// maxBacklog keeps the producers from leaving more than the workers can finish at the end.
	maxBacklog = 200
)

// A workload is producers, workers and subscribers at every node, and the record of what they see.
// A worker turns each job into two results, in one commit with its acknowledgement.
type workload struct {
	t     *testing.T
	at    []hubbubtest.Client
	start string // the cursor

	producing, working, watching crew
	commitsAt                    []atomic.Int64 // acknowledged, by node
	jobsDone                     atomic.Int64

	mu sync.Mutex
	record
}

// A crew repeats steps until it is stopped.
type crew struct {
	stopping atomic.Bool
	members  sync.WaitGroup
}

func (c *crew) repeat(step func()) {
	c.members.Go(func() {
		for ; !c.stopping.Load(); time.Sleep(clientPace) {
			step()
		}
	})
}

func (c *crew) stop() {
	c.stopping.Store(true)
	c.members.Wait()
}

func startWorkload(t *testing.T, at []hubbubtest.Client) *workload {
	w := &workload{t: t, at: at, commitsAt: make([]atomic.Int64, len(at)), record: record{views: map[string][]entry{}}}
	at[0].Must(http.MethodPut, "/v1/queues/jobs", `{"topics":["`+jobTopic+`"],"max_attempts":1000,"lease":"`+leaseTime.String()+`"}`, nil)
	var now struct{ Cursor string }
	at[0].Must(http.MethodGet, "/v1/cursor", "", &now)
	w.start = now.Cursor
	for node := range at {
		sent := 0
		w.producing.repeat(func() { sent++; w.produce(node, sent) })
		w.working.repeat(func() { w.pull(node) })
		w.working.repeat(func() { w.stream(node) })
		w.watching.repeat(func() { w.watch(node) })
	}
	t.Cleanup(func() { w.producing.stop(); w.working.stop(); w.watching.stop() })
	return w
}

func (w *workload) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

type object = map[string]any

func (w *workload) call(node int, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), callTimeout)
	defer cancel()
	var body []byte
	if in != nil {
		body, _ = json.Marshal(in)
	}
	request, _ := http.NewRequestWithContext(ctx, method, w.at[node].URL+path, bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+admin)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return code.OutcomeUnknown.Errorf("%w", err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return code.OutcomeUnknown.Errorf("%w", err)
	}
	err = hubbubtest.Answer{Status: response.StatusCode, Body: string(body)}.Err()
	if err != nil && !passing(err) && !errors.Is(err, code.LeaseLost) {
		w.t.Errorf("%s %s: %v", method, path, err)
	}
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(body, out)
}

func passing(err error) bool {
	return errors.Is(err, code.OutcomeUnknown) || errors.Is(err, code.Unavailable)
}

// produce sends one job, or three in a commit.
func (w *workload) produce(node, number int) {
	if w.backlog(node) > maxBacklog {
		return
	}
	var jobs write
	for i := range 1 + 2*(number%2) {
		jobs.bodies = append(jobs.bodies, fmt.Sprintf("job-%d-%d-%d", node, number, i))
	}
	w.commit(node, jobTopic, jobs, nil)
}

// commit repeats a write under its id at the next nodes, or now and then leaves it in doubt.
func (w *workload) commit(node int, topic string, wr write, receipts []string) {
	var messages []object
	for _, body := range wr.bodies {
		messages = append(messages, object{"topic": topic, "body": body})
	}
	request := object{"id": wr.bodies[0], "publish": messages, "ack": receipts}
	for wr.sent = time.Now(); wr.outcome == unknown; node = (node + 1) % len(w.at) {
		err := w.call(node, http.MethodPost, "/v1/commit", request, nil)
		if err == nil {
			wr.outcome, wr.answered = acknowledged, time.Now()
			w.commitsAt[node].Add(1)
			w.jobsDone.Add(int64(len(receipts)))
		} else if !passing(err) {
			wr.outcome = refused
		} else if rand.N(4) == 0 {
			break
		}
	}
	w.note(func() { w.writes = append(w.writes, wr) })
}

// advance waits until each of the nodes has acknowledged some commits, and jobs have been done.
func (w *workload) advance(nodes ...int) {
	w.t.Helper()
	counters := []*atomic.Int64{&w.jobsDone}
	for _, node := range nodes {
		counters = append(counters, &w.commitsAt[node])
	}
	for _, counter := range counters {
		// More than can have been under way, so some began after now.
		target := counter.Load() + 8
		hubbubtest.Eventually(w.t, fmt.Sprint("work goes on at nodes ", nodes), func() bool { return counter.Load() >= target })
	}
}

// longestSilence returns the longest time between two moments in which no node acknowledged anything.
func (w *workload) longestSilence(from, to time.Time) (longest time.Duration) {
	moments := []time.Time{from, to}
	w.note(func() {
		for _, wr := range w.writes {
			if wr.answered.After(from) && wr.answered.Before(to) {
				moments = append(moments, wr.answered)
			}
		}
	})
	slices.SortFunc(moments, time.Time.Compare)
	for i := range moments[1:] {
		longest = max(longest, moments[i+1].Sub(moments[i]))
	}
	return longest.Round(time.Millisecond)
}

// finish lets the workers empty the queue and the subscribers catch up, and checks the record.
func (w *workload) finish() findings {
	w.producing.stop()
	defer func() {
		w.note(func() {
			w.t.Logf("%d writes, %d leases, %d jobs done", len(w.writes), len(w.leases), w.jobsDone.Load())
		})
		if w.t.Failed() {
			w.t.Logf("%d jobs are left, and the nodes agree on the cursor %q", w.backlog(0), w.cursor())
		}
	}()
	var cursor string
	// A write that was given up may land at any time, so all this must hold at one cursor.
	hubbubtest.Eventually(w.t, "the queue is empty and every node has been read", func() bool {
		time.Sleep(10 * clientPace)
		cursor = w.cursor()
		return w.backlog(0) == 0 && w.readHistories() && cursor != "" && w.cursor() == cursor
	})
	w.working.stop()
	w.watching.stop()
	return w.check()
}
