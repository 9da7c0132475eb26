// Package hubtest starts hubs for tests.
package hubtest

import (
	"testing"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
)

// Start returns a hub that is closed when the test ends. It has a new store in
// memory unless a tweak gives it another. It works inside testing/synctest.
func Start(t testing.TB, tweaks ...func(*hub.Config)) *hub.Hub {
	t.Helper()
	config := hub.DefaultConfig()
	config.Store = memory.New()
	for _, tweak := range tweaks {
		tweak(&config)
	}
	h, err := hub.Open(t.Context(), config)
	if err != nil {
		t.Fatalf("opening the hub: %v", err)
	}
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Errorf("the hub failed: %v", err)
		}
	})
	return h
}
