package storetest

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/store"
)

func (n nodes) wantBounds(wantFirst, wantLast uint64) {
	n.Helper()
	first, last, err := n.other.Bounds(n.ctx)
	if err != nil || first != wantFirst || last != wantLast {
		n.Fatalf("bounds are %d..%d (%v), want %d..%d", first, last, err, wantFirst, wantLast)
	}
}

func newStoreIsEmpty(n nodes) {
	n.wantBounds(1, 0)
	if n.one.Epoch() == 0 || n.one.Epoch() != n.other.Epoch() {
		n.Errorf("epochs are %d and %d, want the same and not zero", n.one.Epoch(), n.other.Epoch())
	}
	if space, err := n.one.Space(); err != nil || space.FreeBytes <= 0 {
		n.Errorf("space is %+v (%v), want some free", space, err)
	}
	n.wantCheckpoints()
	n.must(n.one.Purge(n.ctx, 10, true))
	if _, err := n.one.Read(n.ctx, 1); err == nil || errors.Is(err, store.ErrPurged) {
		n.Errorf("reading past the end gave %v", err)
	}
	brief, cancel := context.WithTimeout(n.ctx, 20*time.Millisecond)
	defer cancel()
	for frame, err := range n.other.Follow(brief, 0) {
		n.Errorf("an empty log yielded %v, %v", frame, err)
	}
}

func framesComeBackUnchanged(n nodes) {
	frames := [][]byte{[]byte("a"), {}, Bytes(1, store.MaxFrameBytes), []byte("NATS/1.0 404\r\n\r\n"), Bytes(2, 70_000)}
	for _, frame := range frames {
		n.must(n.one.Append(n.ctx, frame))
	}
	if err := n.one.Append(n.ctx, make([]byte, store.MaxFrameBytes+1)); err == nil {
		n.Error("a frame over the limit was accepted")
	}
	n.wantBounds(1, uint64(len(frames)))
	WantFrames(n, n.other, 0, frames...)
	WantFrames(n, n.one, 3, frames[3:]...)
	for _, index := range []uint64{1, 2, 3, 4, 5, 2, 5, 1} {
		data, err := n.other.Read(n.ctx, index)
		if err != nil || !bytes.Equal(data, frames[index-1]) {
			n.Errorf("frame %d has %d bytes (%v), want %d", index, len(data), err, len(frames[index-1]))
		}
	}
}

func followersCatchUpAndStayInOrder(n nodes) {
	frames := make([][]byte, 120)
	for i := range frames {
		frames[i] = Bytes(uint64(i), 10+i)
	}
	var followers sync.WaitGroup
	defer followers.Wait()
	followers.Go(func() { WantFrames(n, n.other, 100, frames[100:]...) }) // starts ahead of the log
	for i, frame := range frames {
		node := []store.Store{n.one, n.other}[i%2]
		if i%39 == 0 {
			followers.Go(func() { WantFrames(n, node, 0, frames...) })
		}
		n.must(node.Append(n.ctx, frame))
	}
}

func purgeDropsOnlyThePrefix(n nodes) {
	const frameBytes = 100_000
	var frames [][]byte
	for i := range uint64(10) {
		frames = append(frames, Bytes(i, frameBytes))
		n.must(n.one.Append(n.ctx, frames[i]))
	}
	WantFrames(n, n.other, 0, frames...)
	Eventually(n, "the frames count as used space", func() bool { return n.usedBytes() >= 10*frameBytes })

	n.must(n.one.Purge(n.ctx, 0, true))
	n.must(n.one.Purge(n.ctx, 1, true))
	n.wantBounds(1, 10)

	n.must(n.one.Purge(n.ctx, 6, true))
	n.must(n.one.Purge(n.ctx, 3, true))
	n.wantBounds(6, 10)
	WantFrames(n, n.other, 5, frames[5:]...)
	if _, err := n.one.Read(n.ctx, 5); !errors.Is(err, store.ErrPurged) {
		n.Errorf("reading a purged frame gave %v", err)
	}
	var yielded []error
	for _, err := range n.one.Follow(n.ctx, 2) {
		yielded = append(yielded, err)
	}
	if len(yielded) != 1 || !errors.Is(yielded[0], store.ErrPurged) {
		n.Errorf("following from a purged frame gave %v", yielded)
	}

	n.must(n.one.Purge(n.ctx, 1000, true))
	n.wantBounds(10, 10)
	Eventually(n, "the space is back", func() bool { return n.usedBytes() < 2*frameBytes })
	n.must(n.one.Append(n.ctx, []byte("next")))
	WantFrames(n, n.other, 9, frames[9], []byte("next"))
}
