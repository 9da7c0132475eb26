package state

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
)

func reviewApply(t *testing.T, s *State, ops ...Op) *Outcome {
	var b Builder
	for _, op := range ops {
		b.Add(op)
	}
	out, err := s.Apply(s.index+1, b.Seal(Header{Node: "n", Incarnation: 1, Number: s.index + 1, Epoch: 1}))
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestReviewOrderOfRoutingDoesNotMatter(t *testing.T) {
	s := New()
	settings := QueueSettings{Topics: []string{"t"}, Lease: time.Minute, MaxAttempts: 9, MaxMessages: 1, DropOldest: true}
	publish := &Publish{Message: message.Message{Topic: "t"}}
	reviewApply(t, s, &Start{Secret: []byte("s")}, &PutQueue{Name: "b", Settings: settings}, &PutQueue{Name: "a", Settings: settings}, publish)
	for _, name := range []string{"a", "b"} {
		lease := reviewApply(t, s, &Consume{Queue: name, Credit: 1, Once: true}).Leases[0]
		reviewApply(t, s, &Settle{Verb: Release, Receipt: lease.Receipt})
	}
	var saved bytes.Buffer
	_ = s.Snapshot().Save(&saved)
	loaded, err := Load(saved.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	reviewApply(t, s, publish)
	reviewApply(t, loaded, publish)
	if a, b := s.Snapshot().Hash(), loaded.Snapshot().Hash(); a != b {
		t.Fatalf("the same frame gave the hashes %x and %x", a, b)
	}
}

func TestReviewSubscribeCostsWhatItMatches(t *testing.T) {
	for _, n := range []int{500, 5000} {
		s := New()
		var ops []Op
		for i := range n {
			ops = append(ops, &Publish{Message: message.Message{Topic: fmt.Sprintf("site/7/device%d/config", i), Body: []byte("x"), Retain: true}})
		}
		reviewApply(t, s, ops...)
		started := time.Now()
		for i := range n {
			g := reviewApply(t, s, &Connect{Client: fmt.Sprint(i), Expiry: Forever}).Commits[0].Ops[0].(*Connect).Generation
			reviewApply(t, s, &Subscribe{OnSession: OnSession{Generation: g}, Limit: 9, Filters: []Filter{{Filter: fmt.Sprintf("site/+/device%d/config", i), QoS: 1}}})
		}
		t.Logf("%d devices: %v in Apply", n, time.Since(started))
	}
}
