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

	ctx    context.Context // ends with the connection
	cancel context.CancelCauseFunc

	clientID    string // of its session, if it has one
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

var errTokenExpired = code.Unauthorized.Errorf("the token has expired; connect again with a new one")

func (c *Conn) checkCurrent(id *access.Identity) error {
	if !id.Expires.IsZero() && time.Now().After(id.Expires) {
		return errTokenExpired
	}
	if id.Revoked(c.hub) {
		return code.Unauthorized.Errorf("the key %q was changed or revoked; connect again with a valid one", id.Key)
	}
	return nil
}

func (c *Conn) watchExpiry() {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	expires := c.Identity().Expires
	if expires.IsZero() {
		return
	}
	c.expiry = time.AfterFunc(time.Until(expires), func() {
		c.hub.live.mu.Lock()
		defer c.hub.live.mu.Unlock()
		if c.Identity().Expires.Equal(expires) {
			c.end(errTokenExpired)
		}
	})
}

// Identity returns who the client is.
func (c *Conn) Identity() *access.Identity { return c.identity.Load() }

// Reauthenticate replaces the client's identity without a gap in its
// subscriptions, and ends those that the new one does not cover.
func (c *Conn) Reauthenticate(id *access.Identity) error {
	if s := c.session.Load(); s != nil {
		id = id.ForClient(s.clientID)
	}
	c.hub.live.mu.Lock()
	defer c.hub.live.mu.Unlock()
	if err := cmp.Or(c.err(), c.checkCurrent(id)); err != nil {
		return err
	}
	c.identity.Store(id)
	c.watchExpiry()
	for _, f := range slices.Clone(c.feeds) {
		f.screened = f.screened || len(id.Grants.DenySubscribe) > 0
		if err := f.checkRights(id); err != nil {
			f.end(err)
		}
	}
	return nil
}

// ReplyPrefix starts the reply addresses that this client alone may listen on.
// For an MQTT session it is the same on every connection.
func (c *Conn) ReplyPrefix() string {
	c.replyOnce.Do(func() {
		if c.clientID == "" {
			c.replyPrefix = replyPrefix + rand.Text() + "/"
		} else {
			c.replyPrefix = replyPrefix + c.hub.derive("reply", c.Identity().Name, c.clientID) + "/"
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

// submit makes commits for the client. An error is answered like any other outcome.
func (c *Conn) submit(how manner, w waiter, ops ...state.Op) {
	w.conn = c
	err := c.err()
	if err == nil {
		err = c.hub.add(how, w, ops...)
	}
	if err != nil {
		c.refuse(w, err)
	}
}

// refuse answers w with an error, after the answers that are due before it.
func (c *Conn) refuse(w waiter, err error) {
	c.hub.gatherer.awaitAnswers(c)
	w.conn = nil
	c.hub.answer(&w, nil, err)
}

type opPointer[T any] interface {
	*T
	state.Op
}

// do makes a commit of one op, waits, and returns the op with its results.
func do[T any, P opPointer[T]](ctx context.Context, c *Conn, op P) (T, error) {
	return Await(ctx, func(done func(T, error)) {
		c.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
			var applied T
			if err == nil {
				applied = *commits[0].Ops[0].(P)
			}
			done(applied, err)
		}}, op)
	})
}

// addFeed registers a feed. live.mu is held.
func (c *Conn) addFeed(f *feed) error {
	c.fed.Store(true)
	if err := c.err(); err != nil {
		return err
	}
	if limit := c.hub.config.Limits.Subscriptions; len(c.feeds)+c.extraFilters+f.extraFilters >= limit && !c.options.Internal {
		return code.LimitReached.Errorf("a connection may have %d subscriptions; use wildcards, or raise the limit", limit)
	}
	f.live, f.conn = &c.hub.live, c
	c.feeds, c.extraFilters = append(c.feeds, f), c.extraFilters+f.extraFilters
	f.live.feeds[f] = struct{}{}
	if f.takerID != 0 {
		f.live.takers[f.takerID] = f
	}
	return nil
}
