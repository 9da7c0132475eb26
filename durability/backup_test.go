package durability

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

func backUp(t *testing.T, s *Store) []byte {
	t.Helper()
	var backup bytes.Buffer
	must(t, s.Backup(t.Context(), &backup))
	return backup.Bytes()
}

func TestRestoreKeepsIndexesUnderANewEpoch(t *testing.T) {
	t.Parallel()
	s, state := open(t, t.TempDir()), storetest.Bytes(1, chunkBytes+5)
	frames := appendFrames(t, s, fillFrames+100, 100)
	saveCheckpoint(t, s, 50, 20, state)

	dir := t.TempDir()
	var progress Progress
	must(t, Restore(t.Context(), bytes.NewReader(backUp(t, s)), dir, func(p Progress) { progress = p }))
	if want := uint64(len(frames) - 19); progress.Frames != want || progress.TotalFrames != want {
		t.Errorf("progress ended at %+v, want %d frames", progress, want)
	}
	restored := open(t, dir)
	if first, _, err := restored.Bounds(t.Context()); err != nil || first != 20 || restored.Epoch() == s.Epoch() {
		t.Errorf("the restored log starts at %d (%v) under epoch %d, after %d", first, err, restored.Epoch(), s.Epoch())
	}
	if c := wantState(t, restored, state); c.Index != 50 || c.Needs != 20 {
		t.Errorf("the restored checkpoint is %+v", c)
	}
	storetest.WantFrames(t, restored, 19, append(frames[19:], appendFrames(t, restored, 1, 10)...)...)

	must(t, restored.Close())
	wantError(t, Restore(t.Context(), bytes.NewReader(backUp(t, s)), dir, nil), "already holds a store")
	wantState(t, open(t, dir), state)
}

func TestEmptyAndFullyCheckpointedStoresCanBeRestored(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	for want := range uint64(2) {
		dir := t.TempDir()
		must(t, Restore(t.Context(), bytes.NewReader(backUp(t, s)), dir, nil))
		restored := open(t, dir)
		storetest.WantFrames(t, restored, 3*want, appendFrames(t, restored, 1, 10)...)
		appendFrames(t, s, 3, 10)
		saveCheckpoint(t, s, 3, 4, nil)
	}
}

func TestAnyChangeToABackupIsNoticed(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	appendFrames(t, s, 3, 10)
	saveCheckpoint(t, s, 1, 1, []byte("state"))
	backup := backUp(t, s)
	must(t, VerifyBackup(bytes.NewReader(backup), nil))

	const record = 4 + 10 + 4
	end := len(backup)
	changed := [][]byte{append(slices.Clone(backup), 0), slices.Concat(backup[:end-2*record], backup[end-record:], backup[end-2*record:end-record])}
	for i := range backup {
		flipped := slices.Clone(backup)
		flipped[i] ^= 1
		changed = append(changed, flipped, backup[:i])
	}
	for _, bad := range changed {
		if VerifyBackup(bytes.NewReader(bad), nil) == nil {
			t.Fatalf("%q passed for %q", bad, backup)
		}
	}

	dir := t.TempDir()
	wantError(t, Restore(t.Context(), bytes.NewReader(backup[:end-1]), dir, nil), "cut short")
	must(t, Restore(t.Context(), bytes.NewReader(backup), dir, nil))
}

func TestPurgeWaitsForABackupAndAppendsDoNot(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	wantPurgeHeldOff(t, s, s)
}

func wantPurgeHeldOff(t *testing.T, backedUp, purging *Store) {
	t.Helper()
	appendFrames(t, purging, 8, chunkBytes)
	r, w := io.Pipe()
	go func() { w.CloseWithError(backedUp.Backup(t.Context(), w)) }()
	start := make([]byte, 1)
	_, err := r.Read(start)
	must(t, err)

	appendFrames(t, purging, 1, 10)
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := purging.Purge(brief, 1000, true); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("purging during a backup gave %v", err)
	}
	must(t, VerifyBackup(io.MultiReader(bytes.NewReader(start), r), nil))
	must(t, purging.Purge(t.Context(), 1000, true))
}

func TestCreateRefusesAHole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	err := Create(t.Context(), dir, Contents{First: 5, Frames: func(yield func(store.Frame, error) bool) {
		_ = yield(store.Frame{Index: 5}, nil) && yield(store.Frame{Index: 7}, nil)
	}})
	wantError(t, err, "frame 6 was due")
	_, err = Check(t.Context(), dir)
	wantError(t, err, "holds no store")
}
