package state

import (
	"bytes"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
)

func applyEach(t *testing.T, s *State, ops ...Op) *Outcome {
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

func TestOrderOfRoutingDoesNotMatter(t *testing.T) {
	s := New()
	settings := QueueSettings{Topics: []string{"t"}, Lease: time.Minute, MaxAttempts: 9, MaxMessages: 1, DropOldest: true}
	publish := &Publish{Message: message.Message{Topic: "t"}}
	applyEach(t, s, &Start{Secret: []byte("s")}, &PutQueue{Name: "b", Settings: settings}, &PutQueue{Name: "a", Settings: settings}, publish)
	for _, name := range []string{"a", "b"} {
		lease := applyEach(t, s, &Consume{Queue: name, Credit: 1, Once: true}).Leases[0]
		applyEach(t, s, &Settle{Verb: Release, Receipt: lease.Receipt})
	}
	var saved bytes.Buffer
	_ = s.Snapshot(Alone).Save(&saved)
	loaded, err := Load(saved.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	applyEach(t, s, publish)
	applyEach(t, loaded, publish)
	if a, b := s.Snapshot(Alone).Hash(), loaded.Snapshot(Alone).Hash(); a != b {
		t.Fatalf("the same frame gave the hashes %x and %x", a, b)
	}
}
