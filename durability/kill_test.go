package durability

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/hubbub-mq/hubbub/durability/storetest"
	"github.com/hubbub-mq/hubbub/hub/store"
)

var kills = flag.Int("kills", 4, "how often to kill the writing process")

const writerDirVariable = "HUBBUB_TEST_WRITER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		panic(writeUntilKilled(dir))
	}
	os.Exit(m.Run())
}

func frameAt(index uint64) []byte { return storetest.Bytes(index, []int{40, 3000, 600_000}[index%3]) }
func stateAt(index uint64) []byte { return storetest.Bytes(index, 3*chunkBytes) }

// writeUntilKilled appends, saves and purges at once, and prints each acknowledged index.
func writeUntilKilled(dir string) error {
	ctx := context.Background()
	s, err := Open(ctx, Config{Dir: dir})
	if err != nil {
		return err
	}
	_, last, err := s.Bounds(ctx)
	go func() {
		for {
			index := s.tail.lastIndex()
			c := store.Checkpoint{Index: index, Needs: max(index, 51) - 50}
			if err := s.SaveCheckpoint(ctx, c, storetest.Writing(stateAt(index))); err != nil {
				panic(err)
			}
			kept, err := s.Checkpoints(ctx)
			if err == nil {
				err = s.Purge(ctx, kept[len(kept)-1].Needs, index%2 == 0)
			}
			if err != nil {
				panic(err)
			}
		}
	}()
	for index := last + 1; err == nil; index++ {
		if err = s.Append(ctx, frameAt(index)); err == nil {
			_, err = fmt.Println(index)
		}
	}
	return err
}

func TestNothingAcknowledgedIsLostToAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range *kills {
		acknowledged := killWriter(t, dir, 1+rand.IntN(100))
		s := open(t, dir)
		first, last, err := s.Bounds(t.Context())
		if err != nil || last < acknowledged {
			t.Fatalf("the log ends at %d (%v), and %d was acknowledged", last, err, acknowledged)
		}
		var want [][]byte
		for index := first; index <= last; index++ {
			want = append(want, frameAt(index))
		}
		storetest.WantFrames(t, s, first-1, want...)
		kept, err := s.Checkpoints(t.Context())
		must(t, err)
		for _, c := range kept {
			if state, err := s.LoadCheckpoint(t.Context(), c); err != nil || string(state) != string(stateAt(c.Index)) || c.Needs < first {
				t.Fatalf("checkpoint %+v is not whole (%v), with a log from %d", c, err, first)
			}
		}
		must(t, s.Close())
	}
}

// killWriter kills a writer after so many appends, and returns the last index that it acknowledged.
func killWriter(t *testing.T, dir string, appends int) (acknowledged uint64) {
	writer := exec.CommandContext(t.Context(), os.Args[0])
	writer.Env, writer.Stderr = append(os.Environ(), writerDirVariable+"="+dir), t.Output()
	stdout, err := writer.StdoutPipe()
	must(t, err)
	must(t, writer.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		_, err := fmt.Sscan(lines.Text(), &acknowledged)
		must(t, err)
		if appends--; appends == 0 {
			must(t, writer.Process.Kill())
		}
	}
	if err := writer.Wait(); appends > 0 {
		t.Fatalf("the writer ended by itself: %v", err)
	}
	return acknowledged
}
