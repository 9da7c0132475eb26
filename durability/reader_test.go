package durability

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/storetest"
)

// JetStream would stand in for a file that cannot be read, so this asks the files alone.
func TestEveryFrameIsFoundInTheFilesAlsoAfterAPurgeRewritesThem(t *testing.T) {
	t.Parallel()
	s, random := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	frames, room := [][]byte{nil}, []byte(nil)
	add := func(n int) {
		for range n {
			size := []int{1, 100, 3000, 32<<10 - 40, 32 << 10, 600_000}[random.IntN(6)]
			frames = append(frames, storetest.Bytes(uint64(len(frames)), size))
			must(t, s.Append(t.Context(), frames[len(frames)-1]))
		}
	}
	findAll := func(first int) {
		t.Helper()
		e, _ := s.current()
		for _, i := range random.Perm(len(frames) - first) {
			found := e.readFiles(logStream, uint64(first+i), 3, &room)
			if len(found) == 0 || len(found) > 3 {
				t.Fatalf("from frame %d on, %d were found", first+i, len(found))
			}
			for n, frame := range found {
				if !bytes.Equal(frame, frames[first+i+n]) {
					t.Fatalf("frame %d has other bytes", first+i+n)
				}
			}
		}
		if found := e.readFiles(logStream, uint64(len(frames)), 1, nil); len(found) > 0 {
			t.Fatal("a frame past the end was found")
		}
	}
	add(200)
	findAll(1)
	for _, before := range []int{10, 60, 130} { // leaving tombstones, a rewritten block, and both
		must(t, s.Purge(t.Context(), uint64(before), true))
		add(20)
		findAll(before)
	}
}
