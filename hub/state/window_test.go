package state

import (
	"testing"

	"github.com/hubbub-mq/hubbub/hub/message"
)

// The sample log has no backlog deep enough to hold these numbers still.
func TestHowFarSessionsAreLeasedAheadIsPartOfTheFormat(t *testing.T) {
	for _, c := range []struct{ acks, want [2]int }{
		{[2]int{255, 1}, [2]int{1024, 1024}},
		{[2]int{256, 512}, [2]int{2048, 3072}},
		{[2]int{512, 1024}, [2]int{3072, 2048}},
		{[2]int{1024, 1024}, [2]int{4096, 1024}},
	} {
		s := New()
		applyEach(t, s, &Start{})
		var generations [2]uint64
		for i, client := range []string{"a", "b"} {
			generations[i] = applyEach(t, s, &Connect{Client: client, Expiry: Forever}).Commits[0].Ops[0].(*Connect).Generation
			applyEach(t, s, &Subscribe{OnSession: OnSession{Generation: generations[i]}, Filters: []Filter{{Filter: "t", QoS: 1}}, Limit: 1})
		}
		var publishes, acks []Op
		for range 6000 {
			publishes = append(publishes, &Publish{Message: message.Message{Topic: "t"}})
		}
		leases := applyEach(t, s, publishes...).Leases
		for i, n := range c.acks {
			for _, l := range leases[i*1024:][:n] {
				acks = append(acks, &Handshake{OnSession: OnSession{Generation: l.Taker}, PacketID: uint16(l.Lease), Seq: l.Seq})
			}
		}
		applyEach(t, s, acks...)
		if got := [2]int{s.online[generations[0]].tries.Len(), s.online[generations[1]].tries.Len()}; got != c.want {
			t.Errorf("after %v acknowledgements the sessions hold %v leases, want %v", c.acks, got, c.want)
		}
	}
}
