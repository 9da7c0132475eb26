package storetest

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// RunPeers checks that what sender broadcasts reaches the others in order, and not itself.
func RunPeers(t *testing.T, sender store.Peers, others ...store.Peers) {
	ctx, cancel := context.WithCancel(t.Context())
	var listeners sync.WaitGroup
	defer listeners.Wait()
	defer cancel()
	listen := func(p store.Peers, receive func([]byte)) {
		listeners.Go(func() {
			if err := p.Listen(ctx, receive); err != nil {
				t.Errorf("listening ended with %v", err)
			}
		})
	}

	const messages = 1000
	listen(sender, func(data []byte) { t.Errorf("the sender heard its own %q", data) })
	var listening, finished atomic.Int64
	for _, other := range others {
		greeted, next := sync.OnceFunc(func() { listening.Add(1) }), 0
		listen(other, func(data []byte) {
			if string(data) == "hello" {
				greeted()
				return
			}
			if string(data) != strconv.Itoa(next) {
				t.Errorf("heard %q, want %d", data, next)
			}
			if next++; next == messages {
				finished.Add(1)
			}
		})
	}

	Eventually(t, "all listen", func() bool {
		sender.Broadcast([]byte("hello"))
		return listening.Load() == int64(len(others))
	})
	var reused []byte
	for i := range int64(messages) {
		reused = strconv.AppendInt(reused[:0], i, 10)
		sender.Broadcast(reused)
	}
	Eventually(t, "all have heard everything", func() bool { return finished.Load() == int64(len(others)) })
}
