package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// ConnOptions describes a client.
type ConnOptions struct {
	Identity   *access.Identity
	Protocol   string
	RemoteAddr string
	// OnClose is called if the hub ends the connection, with the reason. Like
	// a [Receiver] it must not block or call the hub. The caller still calls Close.
	OnClose func(error)
	// Internal marks a part of the hub itself, which may publish the hub's events and counts against no limit.
	Internal bool
	// ReadsOnly marks one request that changes nothing. An admin may make it of a node that cannot commit, to see why.
	ReadsOnly bool
}

// requestProtocol is the one whose connections last for one request.
const requestProtocol = "http"

// A Conn is one client's way into the hub, and checks all that the client asks.
// It is safe for concurrent use.
//
// Calls that take a done function block only for back-pressure, and keep none
// of their arguments. Those made from one goroutine take effect in order, and
// their done functions run in that order, errors included. A done function may
// be nil, may run before the call returns, and must not block or call the hub.
type Conn struct {
	hub      *Hub
	options  ConnOptions
	id       uint64
	since    time.Time
	traffic  *traffic
	identity atomic.Pointer[access.Identity]
	session  atomic.Pointer[Session]
	pumps    pumps
	fed      atomic.Bool // it has had a feed

	submitted, answered atomic.Uint64
	riding              atomic.Int32 // volatile messages in a row that went through the log
	turnBytes           atomic.Int64 // of volatile messages since it last gave way

	ctx    context.Context // ends with the connection
	cancel context.CancelCauseFunc

	replyOnce   sync.Once
	replyPrefix string

	// Guarded by live.mu.
	feeds        []*feed
	extraFilters int
	expiry       *time.Timer
}

var errClosed = code.Unavailable.Errorf("the connection is closed")

// Connect admits a client.
func (h *Hub) Connect(options ConnOptions) (*Conn, error) {
	c := &Conn{hub: h, options: options, since: time.Now()}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.identity.Store(options.Identity)
	if err := h.conns.add(c); err != nil {
		return nil, h.counters.refused(err)
	}
	// Only now, so that whatever ends all connections, or a key's, cannot miss this one.
	var err error
	if !options.ReadsOnly || !irrevocable(options.Identity) {
		err = cmp.Or(c.awaitStanding(), h.gatherer.refusing())
	}
	err = cmp.Or(err, c.checkCurrent(options.Identity))
	if err == nil && h.leaving.Load() {
		err = errStopping
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	if !options.Identity.Expires.IsZero() {
		h.live.mu.Lock()
		c.watchExpiry()
		h.live.mu.Unlock()
	}
	return c, nil
}

// ReplyPrefix starts the reply addresses that this client alone may listen on.
// For an MQTT session it is the same on every connection.
func (c *Conn) ReplyPrefix() string {
	c.replyOnce.Do(func() {
		if s := c.session.Load(); s != nil {
			c.replyPrefix = replyPrefix + c.hub.derive("reply", c.Identity().Name, s.clientID) + "/"
		} else {
			c.replyPrefix = replyPrefix + rand.Text() + "/"
		}
	})
	return c.replyPrefix
}

func (c *Conn) err() error { return context.Cause(c.ctx) }

// end is the hub's way to close a connection. live.mu is held.
func (c *Conn) end(why error) {
	if c.err() != nil {
		return
	}
	c.cancel(why)
	for _, f := range slices.Clone(c.feeds) {
		f.release()
	}
	if c.options.OnClose != nil {
		c.options.OnClose(why)
	}
}

// Close ends the connection with its subscriptions, and gives its streamed
// leases back. A session that is still open is treated as if the hub had
// stopped: its client has a while to come back before its will is sent.
func (c *Conn) Close() {
	if s := c.session.Load(); s != nil {
		s.close(&state.Disconnect{Reason: "hub_stopped", SendWill: true, Orphaned: true})
	}
	c.cancel(errClosed)
	c.hub.conns.remove(c)
	if !c.fed.Load() && c.Identity().Expires.IsZero() {
		return // a plain request need not wait for the lock
	}
	c.hub.live.mu.Lock()
	defer c.hub.live.mu.Unlock()
	for len(c.feeds) > 0 {
		c.feeds[len(c.feeds)-1].release()
	}
	if c.expiry != nil {
		c.expiry.Stop()
	}
}
