package storetest

import (
	"bytes"
	"errors"
	"io"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// wantCheckpoints fails unless the kept checkpoints hold want, newest first.
func (n nodes) wantCheckpoints(want ...[]byte) []store.Checkpoint {
	n.Helper()
	list, err := n.other.Checkpoints(n.ctx)
	if err != nil || len(list) != len(want) {
		n.Fatalf("checkpoints are %+v (%v), want %d", list, err, len(want))
	}
	for i, c := range list {
		data, err := n.other.LoadCheckpoint(n.ctx, c)
		if err != nil || !bytes.Equal(data, want[i]) || c.Bytes != int64(len(data)) {
			n.Fatalf("checkpoint %+v has %d bytes (%v), want %d", c, len(data), err, len(want[i]))
		}
	}
	return list
}

func lastTwoCheckpointsAreKept(n nodes) {
	n.must(n.one.Append(n.ctx, []byte("one")))
	n.must(n.one.Append(n.ctx, []byte("two")))
	large, small := Bytes(1, 3<<20+1), []byte("small")

	n.must(n.one.SaveCheckpoint(n.ctx, store.Checkpoint{Index: 1, Needs: 1}, Writing(large)))
	oldest := n.wantCheckpoints(large)[0]
	Eventually(n, "the checkpoint counts as used space", func() bool { return n.usedBytes() >= oldest.Bytes })
	n.must(n.other.SaveCheckpoint(n.ctx, store.Checkpoint{Index: 2, Needs: 1}, Writing(nil)))
	n.wantCheckpoints(nil, large)
	n.must(n.one.SaveCheckpoint(n.ctx, store.Checkpoint{Index: 2, Needs: 3}, Writing(small)))

	list := n.wantCheckpoints(small, nil)
	if list[0].Index != 2 || list[0].Needs != 3 || list[1].Needs != 1 || list[0].ID <= list[1].ID || list[1].ID <= oldest.ID {
		n.Errorf("checkpoints are %+v, after %+v", list, oldest)
	}
	if _, err := n.one.LoadCheckpoint(n.ctx, oldest); !errors.Is(err, store.ErrPurged) {
		n.Errorf("loading a dropped checkpoint gave %v", err)
	}
	Eventually(n, "the space is back", func() bool { return n.usedBytes() < 1<<20 })
}

func failedSaveLeavesEarlierCheckpoints(n nodes) {
	n.must(n.one.Append(n.ctx, []byte("one")))
	at := store.Checkpoint{Index: 1, Needs: 1}
	n.must(n.one.SaveCheckpoint(n.ctx, at, Writing([]byte("first"))))
	n.must(n.one.SaveCheckpoint(n.ctx, at, Writing([]byte("second"))))

	broken := errors.New("broke half way")
	err := n.one.SaveCheckpoint(n.ctx, at, func(w io.Writer) error {
		return errors.Join(Writing(Bytes(1, 1<<20))(w), broken)
	})
	if !errors.Is(err, broken) {
		n.Fatalf("the failed save gave %v", err)
	}
	n.wantCheckpoints([]byte("second"), []byte("first"))

	n.must(n.one.SaveCheckpoint(n.ctx, at, Writing([]byte("third"))))
	n.wantCheckpoints([]byte("third"), []byte("second"))
}
