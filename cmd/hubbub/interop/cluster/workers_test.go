//go:build interop

package cluster

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

const leaseTime = 4 * time.Second

// A frame is a message, or anything else from a WebSocket.
type frame struct {
	entry
	Op, Receipt, Code string
	Attempt           int
}

// pull works on a batch of leases that belong to no connection.
func (w *workload) pull(node int) {
	var batch struct{ Messages []frame }
	asked := time.Now()
	if w.call(node, http.MethodPost, "/v1/queues/jobs/receive?max=5&wait=1s", nil, &batch) != nil {
		return
	}
	got := time.Now()
	for _, m := range batch.Messages {
		w.work(m, lease{m.Body, m.Attempt, got, asked.Add(leaseTime)})
	}
}

// stream works on leases that end with their connection, so at any moment.
func (w *workload) stream(node int) {
	w.subscribe(node, &w.working, object{"topic": "$queue/jobs", "prefetch": 5}, func(m frame) {
		if m.Op == "message" {
			w.work(m, lease{job: m.Body, attempt: m.Attempt, got: time.Now()})
		}
	})
}

// work settles a lease at any node: mostly by a commit, and sometimes by a release.
func (w *workload) work(m frame, l lease) {
	node, receipts := rand.N(len(w.at)), []string{m.Receipt}
	if rand.N(10) == 0 {
		if now := time.Now(); now.Before(l.until) {
			l.until = now
		}
		_ = w.call(node, http.MethodPost, "/v1/release", object{"receipts": receipts}, nil) // or else it runs out
	} else {
		result := fmt.Sprintf("%s/%d/%x", l.job, l.attempt, rand.Uint32())
		w.commit(node, resultTopic, write{bodies: []string{result + "/left", result + "/right"}, settles: &l}, receipts)
	}
	w.note(func() { w.leases = append(w.leases, l) })
}

func subscriberAt(node int) string { return fmt.Sprint("the subscriber at node ", node) }

// watch follows all messages at one node, from where its last connection ended.
func (w *workload) watch(node int) {
	name, after := subscriberAt(node), w.start
	w.note(func() {
		if seen := w.views[name]; len(seen) > 0 {
			after = seen[len(seen)-1].Cursor
		}
	})
	w.subscribe(node, &w.watching, object{"topics": []string{jobTopic, resultTopic}, "after": after}, func(m frame) {
		switch m.Op {
		case "message":
			w.note(func() { w.views[name] = append(w.views[name], m.entry) })
		case "gap":
			w.t.Errorf("%s was told of a gap after %s", name, after)
		}
	})
}

// subscribe passes on frames until the connection ends or the crew stops.
func (w *workload) subscribe(node int, c *crew, request object, see func(frame)) {
	socket, err := w.at[node].Socket()
	if err != nil {
		return
	}
	var closer crew
	closer.repeat(func() {
		if c.stopping.Load() {
			_ = socket.Close()
		}
	})
	defer closer.stop()
	defer socket.Close()
	request["op"], request["ref"] = "subscribe", 1
	if socket.WriteJSON(request) != nil {
		return
	}
	for m := (frame{}); socket.ReadJSON(&m) == nil && m.Op != "error"; m = (frame{}) {
		see(m)
	}
}

// cursor returns the newest cursor, or "" unless all nodes agree on it.
func (w *workload) cursor() (agreed string) {
	for node := range w.at {
		var now struct{ Cursor string }
		if w.call(node, http.MethodGet, "/v1/cursor", nil, &now) != nil || node > 0 && now.Cursor != agreed {
			return ""
		}
		agreed = now.Cursor
	}
	return agreed
}

// backlog returns how many jobs are left, or -1 if the node does not say.
func (w *workload) backlog(node int) int {
	var queue struct{ Ready, Leased, Delayed int }
	if w.call(node, http.MethodGet, "/v1/queues/jobs", nil, &queue) != nil {
		return -1
	}
	return queue.Ready + queue.Leased + queue.Delayed
}

// readHistories records each node's history, and reports whether its subscriber has got to the end of it.
func (w *workload) readHistories() bool {
	for node := range w.at {
		var history []entry
		for after, more := w.start, true; more; {
			var page struct {
				Messages []entry
				Next     string
				More     bool
			}
			if w.call(node, http.MethodGet, "/v1/history/"+bothTopics+"?limit=1000&after="+after, nil, &page) != nil {
				return false
			}
			history, after, more = append(history, page.Messages...), page.Next, page.More
		}
		var seen []entry
		w.note(func() { w.views[fmt.Sprint("the history at node ", node)], seen = history, w.views[subscriberAt(node)] })
		if len(history) == 0 || len(seen) == 0 || seen[len(seen)-1].Cursor != history[len(history)-1].Cursor {
			return false
		}
	}
	return true
}
