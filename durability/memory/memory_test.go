package memory_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) []store.Store {
		s := memory.New()
		return []store.Store{s, s}
	})
}

func TestPeersContract(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memory.NewPeers()
		storetest.RunPeers(t, network.Join(), network.Join(), network.Join())
	})
}

func TestWaitingFollowerLetsFakeTimePass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		for frame, err := range memory.New().Follow(ctx, 0) {
			t.Fatalf("an empty log yielded %v, %v", frame, err)
		}
	})
}
