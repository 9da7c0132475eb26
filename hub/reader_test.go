package hub_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// A lendingStore reads each frame into memory of its own, as a disk does. It serves one reader.
type lendingStore struct {
	store.Store
	lent []weak.Pointer[byte]
}

func (s *lendingStore) Read(ctx context.Context, index uint64) ([]byte, error) {
	frame, err := s.Store.Read(ctx, index)
	if frame = bytes.Clone(frame); err == nil {
		s.lent = append(s.lent, weak.Make(&frame[0]))
	}
	return frame, err
}

func (s *lendingStore) stillInMemory() int {
	runtime.GC()
	s.lent = slices.DeleteFunc(s.lent, func(frame weak.Pointer[byte]) bool { return frame.Value() == nil })
	return len(s.lent)
}

func TestScatteredMessagesDoNotKeepTheirFramesInMemory(t *testing.T) {
	disk := new(lendingStore)
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		var want []string
		noise := msg("noise", strings.Repeat("x", 1<<20))
		for i := range 48 {
			want = append(want, fmt.Sprint(i))
			_, err := r.commit(hub.Commit{Publish: []message.Message{noise, msg(jobs, want[i])}})
			r.ok(err)
		}
		got := r.take("jobs", want...)
		if n := disk.stillInMemory(); n > 24 { // the cache has 16
			t.Errorf("%d frames of 1 MiB are kept for %d tiny messages", n, len(got))
		}
		r.bodies(got, want...)
	}, func(c *hub.Config) { disk.Store, c.Store = c.Store, disk })
}
