package memory

import (
	"bytes"
	"context"
	"sync"

	"github.com/hubbub-mq/hubbub/hub/store"
)

// inboxMessages is how far a listener may fall behind before it misses messages.
const inboxMessages = 1 << 14

// Peers connects the nodes of a cluster that lives in one process.
type Peers struct {
	mu      sync.Mutex
	inboxes map[chan []byte]*node
}

// NewPeers returns a network with no nodes.
func NewPeers() *Peers { return &Peers{inboxes: map[chan []byte]*node{}} }

// Join adds a node, which hears the others while it listens.
func (p *Peers) Join() store.Peers { return &node{p} }

type node struct{ network *Peers }

func (n *node) Broadcast(data []byte) {
	n.network.mu.Lock()
	defer n.network.mu.Unlock()
	for inbox, listener := range n.network.inboxes {
		if listener == n {
			continue
		}
		select {
		case inbox <- bytes.Clone(data):
		default:
		}
	}
}

func (n *node) Listen(ctx context.Context, receive func(data []byte)) error {
	inbox := make(chan []byte, inboxMessages)
	n.network.mu.Lock()
	n.network.inboxes[inbox] = n
	n.network.mu.Unlock()
	defer func() {
		n.network.mu.Lock()
		defer n.network.mu.Unlock()
		delete(n.network.inboxes, inbox)
	}()
	for {
		select {
		case data := <-inbox:
			receive(data)
		case <-ctx.Done():
			return nil
		}
	}
}
