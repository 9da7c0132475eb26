package hub

import (
	"context"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	beatInterval = time.Second
	// A node is expired once this many of another's heartbeats have been applied
	// since its last frame. Counting them, and not seconds, keeps an election
	// from making all nodes look dead.
	beatsToExpire      = 6
	beatsPerCrossCheck = 30
)

// NodeInfo is a node of the hub, as its frames show it.
type NodeInfo struct {
	Name         string
	Live, OnDuty bool
}

// Nodes lists the nodes by name. A cluster leaves out the single node that it was
// converted from, and a single node the cluster whose backup it has.
func (h *Hub) Nodes() (infos []NodeInfo) {
	dutyTaken := false
	for _, n := range view(h, (*state.State).Nodes) {
		if clustered := n.Lead > 0; clustered == h.clustered() {
			infos = append(infos, NodeInfo{n.Name, n.Live, n.Live && !dutyTaken})
		}
		dutyTaken = dutyTaken || n.Live
	}
	return infos
}

// beat shows through the log that this node is alive, and expires the nodes that do not.
func (h *Hub) beat(ctx context.Context) error {
	type sighting struct {
		incarnation, number uint64
		missed              int
	}
	seen := map[string]sighting{}
	var beats int
	var checked uint64
	// A change does not put off the next heartbeat, or a run of them would keep a dead node alive.
	due := time.Now().Add(beatInterval)
	for changed := h.Changed(); sleep(ctx, time.Until(due), changed); {
		select {
		case <-changed: // two frames tell whoever made the change that this node has applied it
			changed = h.Changed()
			_, _ = h.commit(ctx), h.commit(ctx)
		default:
		}
		if time.Now().Before(due) {
			continue
		}
		err := h.commit(ctx)
		if due = time.Now().Add(beatInterval); err != nil {
			clear(seen)
			continue
		}
		for _, n := range view(h, (*state.State).Nodes) {
			s := seen[n.Name]
			if s.missed++; s.incarnation != n.Incarnation || s.number != n.Number {
				s = sighting{n.Incarnation, n.Number, 0}
			}
			if seen[n.Name] = s; n.Live && s.missed >= beatsToExpire {
				h.log.Warn("a node has fallen silent; taking over its leases", "node", n.Name)
				h.note(&state.Expire{Node: n.Name, Incarnation: n.Incarnation})
			}
		}
		if beats++; beats%beatsPerCrossCheck == 0 && h.OnDuty() && checked != h.Cursor().seq {
			checked = h.Cursor().seq
			h.note(&state.CrossCheck{})
		}
	}
	return nil
}

// awaitPeers returns once all live nodes have applied what this one has. A node
// seals a frame only after applying its previous one, so two frames prove it.
func (h *Hub) awaitPeers(ctx context.Context) error {
	if !h.clustered() {
		return nil
	}
	before := map[string]state.Node{}
	for _, n := range view(h, (*state.State).Nodes) {
		before[n.Name] = n
	}
	for {
		waiting := false
		for _, n := range view(h, (*state.State).Nodes) {
			b := before[n.Name]
			waiting = waiting || n.Name != h.config.Node && n.Live && n.Incarnation == b.Incarnation && n.Number < b.Number+2
		}
		if !waiting {
			return nil
		}
		if !sleep(ctx, 2*time.Millisecond, nil) || h.gatherer.refusing() != nil {
			return errOutcomeUnknown
		}
	}
}

// awaitWillHolder holds back a client that another node still counts as
// connected, until that node has shown whether it is alive. If it is, this is a
// takeover and the old will is due. If not, the client never left.
func (h *Hub) awaitWillHolder(ctx context.Context, client string) {
	holder := func(s *state.State) state.Node { return s.WillHolder(client) }
	n := view(h, holder)
	for n.Live && n.Name != h.config.Node && h.clock.now().Running-n.Seen <= state.SuspectAfter {
		if !sleep(ctx, beatInterval/4, nil) || view(h, holder) != n || h.gatherer.refusing() != nil {
			return
		}
	}
}

// crossCheck answers a call for state hashes, or compares the answers. It runs before the next frame is applied.
func (h *Hub) crossCheck(index uint64, op *state.CrossCheck) {
	if op.Index == 0 {
		snapshot := freeze(h, func(s *state.State) *state.Snapshot { return s.Snapshot(h.pacer(h.ctx, false)) })
		h.workers.Go(func() { h.note(&state.CrossCheck{Index: index, Hash: snapshot.Hash()}) })
		return
	}
	self, against, live := h.self(), 0, 0
	for _, n := range view(h, (*state.State).Nodes) {
		if n.Live {
			live++
		}
		if n.Live && n.HashIndex == self.HashIndex && n.Hash != self.Hash {
			against++
		}
	}
	if against > 0 {
		h.log.Error("the nodes' states differ", "frame", self.HashIndex, "nodes_against_this_one", against)
	}
	if 2*against > live {
		h.fail(fmt.Errorf("this node's state after frame %d differs from the other nodes'; start it again, and report this as a bug", self.HashIndex))
	}
}
