package main_test

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/durability"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/state"
)

var writeStore = flag.Bool("format.write", false, "write the sample store of the current format version")

const sampleStores = "testdata/stores"

// Each sample is a data directory as that version of the format left it after kill -9:
// with checkpoints, a purged log, carried messages and a tail to replay.
func TestStoreOfEachFormatVersionOpensWhole(t *testing.T) {
	t.Parallel()
	for version := 1; version <= state.Version; version++ {
		sample := filepath.Join(sampleStores, fmt.Sprint("v", version))
		if *writeStore && version == state.Version {
			writeSampleStore(t, sample)
		}
		dir := filepath.Join(t.TempDir(), "data")
		if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
			t.Fatal(err)
		}
		want, err := os.ReadFile(sample + ".hash")
		if got := stateHash(t, dir); err != nil || got != strings.TrimSpace(string(want)) {
			t.Errorf("version %d replays to the state %s, want %s (%v)", version, got, want, err)
		}

		h := hubbubtest.Start(t, "--data", dir)
		local, device := h.As(""), sampleDevice(h)
		if got := fmt.Sprint(local.Take("orders"), local.Take("orders:invalid")); got != "[{orders/1 carried} {orders/2 tail}] [{orders/0 rejected}]" {
			t.Errorf("version %d: the queues hold %s", version, got)
		}
		local.Connect(hubbubtest.WebSocket, "config/#").Want("config/mode", "retained")
		device.Connect(hubbubtest.MQTT3).Want("commands/1", "owed to a session")
	}
}

func sampleDevice(h *hubbubtest.Hub) hubbubtest.Client {
	device := h.As("")
	device.ClientID, device.Persistent = "device", true
	return device
}

func stateHash(t *testing.T, dir string) string {
	store, err := durability.Open(t.Context(), durability.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	s, err := hub.Replay(t.Context(), store)
	if closing := store.Close(); err != nil || closing != nil {
		t.Fatal(err, closing)
	}
	return fmt.Sprintf("%016x", s.Snapshot(state.Alone).Hash())
}

func writeSampleStore(t *testing.T, sample string) {
	h := hubbubtest.Start(t, "--history-size", "0")
	local := h.As("")
	local.Must("PUT", "/v1/queues/orders", `{"topics":["orders/#"],"retry":["1s"]}`, nil)
	sampleDevice(h).Connect(hubbubtest.MQTT3, "commands/#").Close()
	local.Must("POST", "/v1/topics/orders/0", "rejected", nil)
	var got struct{ Messages []struct{ Receipt string } }
	local.Must("POST", "/v1/queues/orders/receive", "", &got)
	local.Must("POST", "/v1/reject", fmt.Sprintf(`{"receipts":[%q]}`, got.Messages[0].Receipt), nil)
	local.Must("POST", "/v1/topics/orders/1?key=k&id=1", "carried", nil)
	local.Must("POST", "/v1/topics/config/mode?retain=true", "retained", nil)
	local.Must("POST", "/v1/topics/commands/1", "owed to a session", nil)
	local.Must("POST", "/v1/topics/later?delay=365d", "delayed", nil)
	// In one frame, and large enough for JetStream to rewrite its block when it is purged.
	noise := strings.Repeat(fmt.Sprintf(`{"topic":"noise","body":%q},`, padding), 30)
	local.Must("POST", "/v1/commit", `{"publish":[`+strings.TrimSuffix(noise, ",")+`]}`, nil)
	hubbubtest.Eventually(t, "the log is purged", func() bool { return directoryBytes(filepath.Join(h.Dir, "jetstream")) < 50_000 })
	local.Must("POST", "/v1/topics/orders/2", "tail", nil)
	h.Kill()

	err := errors.Join(os.Remove(filepath.Join(h.Dir, "ballast")), os.RemoveAll(sample), os.CopyFS(sample, os.DirFS(h.Dir)))
	if err = errors.Join(err, os.WriteFile(sample+".hash", []byte(stateHash(t, h.Dir)+"\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
}
