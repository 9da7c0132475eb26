package durability

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

func TestContract(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) []store.Store { return []store.Store{open(t, t.TempDir())} })
}

func TestEverythingSurvivesReopening(t *testing.T) {
	t.Parallel()
	dir, state := t.TempDir(), storetest.Bytes(1, 3*chunkBytes+1)
	s := open(t, dir)
	frames := appendFrames(t, s, 2*maxBatchMessages, 50)
	saveCheckpoint(t, s, 20, 10, state)
	must(t, s.Purge(t.Context(), 10, true))
	must(t, s.Close())

	again := open(t, dir)
	if again.Epoch() != s.Epoch() {
		t.Errorf("the epoch changed from %d to %d", s.Epoch(), again.Epoch())
	}
	wantState(t, again, state)
	storetest.WantFrames(t, again, 9, frames[9:]...)
	for index := uint64(10); index <= uint64(len(frames)); index += 1 + index%3 {
		if data, err := again.Read(t.Context(), index); err != nil || !bytes.Equal(data, frames[index-1]) {
			t.Fatalf("frame %d is %x (%v)", index, data, err)
		}
	}
	if _, err := again.Read(t.Context(), 9); !errors.Is(err, store.ErrPurged) {
		t.Errorf("reading a purged frame gave %v", err)
	}
}

func TestDirectoryInUseIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	_, err := Open(t.Context(), Config{Dir: dir})
	wantError(t, err, dir, "in use")
	_, err = Check(t.Context(), dir)
	wantError(t, err, "in use")
	storetest.WantFrames(t, s, 0, appendFrames(t, s, 1, 10)...)
}

func TestNewerLayoutIsRefusedByName(t *testing.T) {
	t.Parallel()
	dir := directory(t.TempDir())
	id := identity{Layout: 2, Epoch: 1}
	must(t, os.WriteFile(dir.path(identityFile), fmt.Appendf(nil, `{"layout":2,"epoch":"1","checksum":%d}`, id.checksum()), 0o600))
	_, err := Open(t.Context(), Config{Dir: string(dir)})
	wantError(t, err, "layout version 2", "newer")
}

func TestSingleNodeSyncsEachWriteAndOpensNoPort(t *testing.T) {
	t.Parallel()
	e, _ := open(t, t.TempDir()).current()
	if config := e.server.JetStreamConfig(); !config.SyncAlways || config.MaxStore < 1<<50 {
		t.Errorf("JetStream runs with %+v", config)
	}
	if e.server.Addr() != nil || e.server.ClusterAddr() != nil {
		t.Errorf("the server listens on %v and %v", e.server.Addr(), e.server.ClusterAddr())
	}
}

func TestIdleStoreWritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	appendFrames(t, s, 3, 100)
	before := fingerprint(t, dir)
	time.Sleep(2 * restartPause)
	if _, err := s.Space(); err != nil || fingerprint(t, dir) != before {
		t.Errorf("files changed while idle (%v)", err)
	}
}

func TestPurgeGivesSpaceBackInBoundedSteps(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	frame := storetest.Bytes(1, 1_000_000) // eight to a block
	for range 80 {
		must(t, s.Append(t.Context(), frame))
	}
	if steps := s.purgeSteps(logStream, 1, 80); !slices.Equal(steps, []uint64{65, 80}) {
		t.Errorf("the purge would go in steps %v", steps)
	}
	must(t, s.Purge(t.Context(), 20, false))
	if first, _, err := s.Bounds(t.Context()); first != 17 || err != nil {
		t.Errorf("a purge that is not eager left the log starting at %d, and not at the edge of a block: %v", first, err)
	}
	must(t, s.Purge(t.Context(), 80, true))
	if left := streamBytes(t, dir); left > 2<<20 {
		t.Errorf("%d bytes are left on disk", left)
	}
}

func TestGentlePurgeDoesNotMakeUpForAQuietTime(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	appendFrames(t, s, 1, 4<<20) // one to a block
	must(t, s.Purge(t.Context(), 1, false))
	appendFrames(t, s, gentleBlocks+1, 4<<20)
	must(t, s.Purge(t.Context(), 1, true))
	must(t, s.Purge(t.Context(), 1000, false))
	if first, _, err := s.Bounds(t.Context()); first != gentleBlocks+1 || err != nil {
		t.Errorf("the purge dropped %d blocks at once, want %d: %v", first-1, gentleBlocks, err)
	}
}

func TestDroppedAndUnfinishedCheckpointsGiveSpaceBack(t *testing.T) {
	t.Parallel()
	dir, large := t.TempDir(), storetest.Bytes(1, 20<<20)
	s := open(t, dir)
	appendFrames(t, s, 1, 10)
	saveCheckpoint(t, s, 1, 1, large)
	saveCheckpoint(t, s, 1, 1, []byte("a"))

	interrupted, interrupt := context.WithCancel(t.Context())
	err := s.SaveCheckpoint(interrupted, store.Checkpoint{}, func(w io.Writer) error {
		must(t, storetest.Writing(large)(w))
		interrupt()
		return interrupted.Err()
	})
	wantError(t, err, "canceled")
	saveCheckpoint(t, s, 1, 1, []byte("b"))
	if left := streamBytes(t, dir); left > 12<<20 {
		t.Errorf("%d bytes are left on disk", left)
	}
	must(t, s.Close())
	wantState(t, open(t, dir), []byte("b"))
}

func TestAbandonedAppendStillReachesFollowers(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	for i := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
		_ = s.Append(ctx, []byte{byte(i)})
		cancel()
	}
	s.appending <- struct{}{}
	<-s.appending
	e, _ := s.current()
	stored, err := e.fetch(t.Context(), logStream, 1, 200)
	must(t, err)
	storetest.WantFrames(t, s, 0, stored...)
}

func TestStoreCarriesOnAfterJetStreamStops(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	frames := appendFrames(t, s, 3, 10)
	e, _ := s.current()
	must(t, e.server.ShutdownJetStream()) // as it does itself on a full disk
	storetest.Eventually(t, "an append succeeds", func() bool { return s.Append(t.Context(), []byte("after")) == nil })
	storetest.WantFrames(t, s, 0, append(frames, []byte("after"))...)
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{200, 150_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, frame := open(b, b.TempDir()), storetest.Bytes(1, size)
			b.ReportAllocs()
			for b.Loop() {
				must(b, s.Append(b.Context(), frame))
			}
		})
	}
}

func BenchmarkReadInOrder(b *testing.B) {
	const frames = 20_000
	s := open(b, b.TempDir())
	appendFrames(b, s, frames, 200)
	for i := uint64(0); b.Loop(); i++ {
		_, err := s.Read(b.Context(), 1+i%frames)
		must(b, err)
	}
}
