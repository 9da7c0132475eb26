package hublink

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

var errStopping = code.Unavailable.Errorf("the hub is stopping")

// An Acceptor takes the bridges of other hubs. It is safe for concurrent use.
type Acceptor struct {
	hub     *hub.Hub
	logger  *slog.Logger
	life    context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	pool    *semaphore.Weighted // for the inboxes

	mu       sync.Mutex
	open     map[string]*occupant
	journals map[string]*link.Journal
}

// An occupant is the one link that an incoming bridge has on this node.
type occupant struct {
	peer greeting
	life *link.Life
	left chan struct{}
}

// NewAcceptor returns an acceptor, which must be closed before the hub.
func NewAcceptor(h *hub.Hub, logger *slog.Logger) *Acceptor {
	a := &Acceptor{hub: h, logger: logger, open: map[string]*occupant{}, journals: map[string]*link.Journal{}}
	a.pool = semaphore.NewWeighted(sharedInboxBytes)
	a.life, a.stop = context.WithCancelCause(context.Background())
	return a
}

// Close ends all links, and waits for them.
func (a *Acceptor) Close() {
	a.mu.Lock()
	a.stop(errStopping)
	a.mu.Unlock()
	a.running.Wait()
}

func (a *Acceptor) enter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return false
	}
	a.running.Add(1)
	return true
}

// occupy makes l the link of a bridge, once the same hub's earlier one has ended.
func (a *Acceptor) occupy(l *link.Life, name string, peer greeting) (leave func(), err error) {
	self := &occupant{peer, l, make(chan struct{})}
	a.mu.Lock()
	old := a.open[name]
	if old != nil && (old.peer.storeID != peer.storeID || old.peer.Bridge != peer.Bridge) {
		a.mu.Unlock()
		return nil, code.Conflict.Errorf("another bridge is connected as %s; give each its own client_id or credential", name)
	}
	a.open[name] = self
	a.mu.Unlock()
	if old != nil {
		old.life.End(code.TakenOver.Errorf("the same hub has connected again"))
		<-old.left
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if close(self.left); a.open[name] == self {
			delete(a.open, name)
		}
	}, nil
}

func (a *Acceptor) journal(name string) *link.Journal {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.journals[name] == nil {
		a.journals[name] = &link.Journal{Logger: a.logger.With("bridge", name)}
	}
	return a.journals[name]
}

// Status returns what this node has seen of an incoming bridge.
func (a *Acceptor) Status(name string) link.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	if j := a.journals[name]; j != nil {
		return j.Status()
	}
	return link.Status{}
}

// Forget drops the status of a bridge that was deleted.
func (a *Acceptor) Forget(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.journals, name)
}
