package state

import (
	"testing"
)

// meddling applies a frame of the simulation at each rest.
type meddling struct {
	alone
	sim *simulation
}

func (m meddling) Rest() { m.sim.step() }

func TestSnapshotStaysAsItWasWhileSessionsChangeBetweenItsTurns(t *testing.T) {
	sim := newSimulation(t, 1, map[string]int{})
	for range 100 {
		sim.step()
	}
	for range 20 {
		want := sim.state.Snapshot(Alone).Hash()
		if sim.state.Snapshot(meddling{sim: sim}).Hash() != want {
			t.Fatalf("the snapshot before frame %d changed", sim.state.index)
		}
	}
	if n := len(sim.state.snapshots); n > 0 {
		t.Errorf("%d snapshots are still being kept up", n)
	}
}
