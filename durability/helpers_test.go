package durability

import (
	"crypto/sha256"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one that says %q", err, phrase)
		}
	}
}

func testLogger(t testing.TB) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

// open opens a single node, and closes it on cleanup.
func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Dir: dir, Logger: testLogger(t)})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// appendFrames appends count frames of the given size, each different, and returns them.
func appendFrames(t testing.TB, s *Store, count, size int) (frames [][]byte) {
	t.Helper()
	_, last, err := s.Bounds(t.Context())
	must(t, err)
	for range count {
		last++
		frames = append(frames, storetest.Bytes(last, size))
		must(t, s.Append(t.Context(), frames[len(frames)-1]))
	}
	return frames
}

func saveCheckpoint(t testing.TB, s *Store, index, needs uint64, state []byte) {
	t.Helper()
	must(t, s.SaveCheckpoint(t.Context(), store.Checkpoint{Index: index, Needs: needs}, storetest.Writing(state)))
}

// wantState fails unless the newest checkpoint holds want.
func wantState(t testing.TB, s *Store, want []byte) store.Checkpoint {
	t.Helper()
	list, err := s.Checkpoints(t.Context())
	if err != nil || len(list) == 0 {
		t.Fatalf("checkpoints are %v (%v)", list, err)
	}
	if got, err := s.LoadCheckpoint(t.Context(), list[0]); err != nil || string(got) != string(want) {
		t.Fatalf("the checkpoint has %d bytes (%v), want %d", len(got), err, len(want))
	}
	return list[0]
}

func walkFiles(t testing.TB, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			visit(path, info)
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	}))
}

// fingerprint changes when a file under dir is written, added or removed.
func fingerprint(t testing.TB, dir string) string {
	t.Helper()
	hash := sha256.New()
	walkFiles(t, dir, func(path string, info fs.FileInfo) {
		hash.Write([]byte(path + info.ModTime().String()))
		if info.Name() != ballastFile {
			data, err := os.ReadFile(path)
			must(t, err)
			hash.Write(data)
		}
	})
	return string(hash.Sum(nil))
}

func streamBytes(t testing.TB, dir string) (total int64) {
	t.Helper()
	walkFiles(t, filepath.Join(dir, jetStreamDir), func(_ string, info fs.FileInfo) { total += info.Size() })
	return total
}
