// Package storetest holds every implementation of [store.Store] and
// [store.Peers] to the same behaviour.
package storetest

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// patience bounds every wait, so that a broken store fails instead of hanging.
const patience = 2 * time.Minute

// nodes are views of one store. Tests write through one and read through other,
// which are the same unless the store is a cluster.
type nodes struct {
	*testing.T
	ctx        context.Context
	one, other store.Store
}

// Run runs the contract. Each call of open returns the nodes of a new, empty store.
func Run(t *testing.T, open func(*testing.T) []store.Store) {
	var tests sync.WaitGroup // all at once, whatever -parallel says: a cluster mostly waits
	defer tests.Wait()
	for name, test := range map[string]func(nodes){
		"NewStoreIsEmpty":                    newStoreIsEmpty,
		"FramesComeBackUnchanged":            framesComeBackUnchanged,
		"FollowersCatchUpAndStayInOrder":     followersCatchUpAndStayInOrder,
		"PurgeDropsOnlyThePrefix":            purgeDropsOnlyThePrefix,
		"LastTwoCheckpointsAreKept":          lastTwoCheckpointsAreKept,
		"FailedSaveLeavesEarlierCheckpoints": failedSaveLeavesEarlierCheckpoints,
	} {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				stores := open(t)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				test(nodes{t, ctx, stores[0], stores[len(stores)-1]})
			})
		})
	}
}

// Bytes returns size bytes that look random and depend only on seed.
func Bytes(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// Writing returns the write function of a checkpoint that holds data.
func Writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Eventually waits for done to report true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// WantFrames fails unless following log after the given index yields want.
func WantFrames(t testing.TB, log store.Log, after uint64, want ...[]byte) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for frame, err := range log.Follow(ctx, after) {
		after++
		if err != nil || frame.Index != after || !bytes.Equal(frame.Data, want[0]) {
			t.Errorf("got frame %d with %d bytes (%v), want frame %d with %d bytes", frame.Index, len(frame.Data), err, after, len(want[0]))
			return
		}
		if want = want[1:]; len(want) == 0 {
			return
		}
	}
	t.Errorf("frame %d never came", after+1)
}

func (n nodes) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n nodes) usedBytes() int64 {
	space, err := n.other.Space()
	n.must(err)
	return space.UsedBytes
}
