package hub

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	// Forever is the expiry of a session that never ends by itself.
	Forever = state.Forever
	// MaxSessionPacketID is the highest packet id that the hub chooses. Those above are the adapter's.
	MaxSessionPacketID = state.MaxPacketID

	// maxSessionPrefetch keeps a shared queue's backlog in the queue, where any member can take it.
	maxSessionPrefetch = 100
)

// SessionOptions is what an MQTT client says when it connects.
type SessionOptions struct {
	ClientID   string
	CleanStart bool
	Expiry     time.Duration // zero ends the session with its connection
	Will       *message.Message
	WillDelay  time.Duration
	// Prefetch is the most that the client can have unacknowledged, or zero if it has not said.
	Prefetch int
	// Undated says that the receiver has no use for a delivery's Time, which saves reading the clock for each volatile one.
	Undated bool
	// ClosesOnRefusal says that the protocol cannot refuse one message. After
	// a full queue has, the hub refuses the rest, so that resending keeps their order.
	ClosesOnRefusal bool
}

// A Session is one connection to an MQTT session. Messages on the [Conn] that opened it are the session's.
type Session struct {
	// Present is set if the session was there before.
	Present bool
	// Releasing lists the QoS 2 packets that the client has received and not completed, in order.
	Releasing []uint16

	clientID string
	feed     feed
	closing  sync.Once
}

// OpenSession connects to a session, taking it from any older connection. It delivers nothing until it is started.
func (c *Conn) OpenSession(ctx context.Context, o SessionOptions, r Receiver) (*Session, error) {
	s := &Session{clientID: strings.Clone(o.ClientID), feed: feed{receiver: r, undated: o.Undated}}
	id := c.Identity().ForClient(s.clientID)
	c.identity.Store(id)
	will, err := c.checkWill(o.Will)
	if err != nil {
		return nil, err
	}
	c.hub.awaitWillHolder(ctx, o.ClientID)
	op := &state.Connect{
		Client: o.ClientID, Owner: id.Name, Address: c.options.RemoteAddr, CleanStart: o.CleanStart,
		Expiry: o.Expiry, Will: will, WillDelay: o.WillDelay,
		Prefetch:  min(cmp.Or(o.Prefetch, maxSessionPrefetch), maxSessionPrefetch),
		Claimable: id.Admin && id.Name == "", Brittle: o.ClosesOnRefusal, NoGrowth: c.hub.stateIsFull(),
	}
	// Giving up here would leave the session online with nobody to close it.
	return Await(context.WithoutCancel(ctx), func(done func(*Session, error)) {
		c.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
			if err == nil {
				err = s.open(c, commits[0].Ops[0].(*state.Connect))
			}
			if err != nil {
				s = nil
			}
			done(s, err)
		}}, op)
	})
}

func (c *Conn) checkWill(will *message.Message) ([]byte, error) {
	if will == nil {
		return nil, nil
	}
	var p state.Publish
	// One that breaks a channel's rules is parked when it is due, and keeps no device out.
	if _, err := c.check(&p, will); err != nil && !errors.Is(err, code.InvalidMessage) {
		return nil, code.Of(err).Errorf("will: %w", err)
	}
	w := codec.Writer(nil)
	p.Message.Code(&w)
	return w.Buffer(), nil
}

// open runs under live.mu, before the session is handed any lease.
func (s *Session) open(c *Conn, op *state.Connect) error {
	f, on := &s.feed, state.OnSession{Generation: op.Generation}
	f.generation, f.takerID, f.stored, f.position = op.Generation, op.Generation, op.Stored, c.hub.live.seq
	s.Present, s.Releasing = op.Present, op.Releasing
	if err := c.addFeed(f); err != nil {
		c.hub.note(&state.Disconnect{OnSession: on, Reason: string(code.Of(err))})
		return err
	}
	c.session.Store(s)
	var lost []string
	for _, filter := range op.Filters {
		if c.checkSessionFilter(c.Identity(), filter.Filter) == nil {
			s.listen(filter, 0)
		} else {
			lost = append(lost, filter.Filter)
		}
	}
	if len(lost) > 0 {
		c.hub.note(&state.Unsubscribe{OnSession: on, Filters: lost})
	}
	return nil
}

func (s *Session) listen(filter Filter, since uint64) *tap {
	f := &s.feed
	if _, consumes := state.QueueOf(filter.Filter); !consumes {
		return f.tap(filter, since)
	}
	if f.queueTaps == nil {
		f.queueTaps = map[string]*tap{}
	}
	filter.NoLocal = false
	f.queueTaps[filter.Filter] = &tap{Filter: filter, feed: f}
	return f.queueTaps[filter.Filter]
}

func (s *Session) on() state.OnSession { return state.OnSession{Generation: s.feed.generation} }

// Start begins delivery.
func (s *Session) Start() { s.feed.start() }

// Granted is the answer for one filter.
type Granted struct {
	QoS uint8
	Err error
}

// Subscribe adds filters, or changes their options. done runs before any delivery for them.
func (s *Session) Subscribe(filters []Filter, done func([]Granted, error)) {
	c := s.feed.conn
	op := &state.Subscribe{OnSession: s.on(), Limit: c.hub.config.Limits.Subscriptions, NoGrowth: c.hub.stateIsFull()}
	granted := make([]Granted, len(filters))
	var allowed []int
	for i, filter := range filters {
		if _, consumes := state.QueueOf(filter.Filter); consumes {
			filter.QoS = min(filter.QoS, 1) // a message that may go to another member is not exactly once
		}
		if granted[i] = (Granted{filter.QoS, c.checkSessionFilter(c.Identity(), filter.Filter)}); granted[i].Err == nil {
			op.Filters, allowed = append(op.Filters, filter), append(allowed, i)
		}
	}
	c.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
		if err == nil && !s.feed.closed {
			applied := commits[0].Ops[0].(*state.Subscribe)
			for j, i := range allowed {
				granted[i].Err = applied.Errs[j]
			}
			s.subscribed(applied)
		}
		if done != nil {
			done(granted, err)
		}
	}}, op)
}

func (s *Session) subscribed(op *state.Subscribe) {
	f := &s.feed
	for i, filter := range op.Filters {
		if op.Errs[i] != nil {
			continue
		}
		if t := s.listen(filter, op.Seq); op.Retained[i] && !f.stored {
			f.wantRetained(t, op.Seq)
			f.live.touch(f)
		}
	}
}

// Unsubscribe removes filters.
func (s *Session) Unsubscribe(filters []string, done func(existed []bool, err error)) {
	s.feed.conn.submit(patiently, waiter{done: func(commits []state.Commit, err error) {
		var existed []bool
		if err == nil {
			applied := commits[0].Ops[0].(*state.Unsubscribe)
			for _, filter := range applied.Filters {
				s.feed.untap(filter)
				delete(s.feed.queueTaps, filter)
			}
			existed = applied.Existed
		}
		if done != nil {
			done(existed, err)
		}
	}}, &state.Unsubscribe{OnSession: s.on(), Filters: filters})
}

// Goodbye says how a session's connection ended.
type Goodbye struct {
	Reason   string
	SendWill bool
	Expiry   *time.Duration // if the client gave a new one
}

// Close ends the connection to the session. Call it before [Conn.Close].
func (s *Session) Close(g Goodbye) {
	op := &state.Disconnect{Reason: g.Reason, SendWill: g.SendWill, HasExpiry: g.Expiry != nil}
	if op.HasExpiry {
		op.Expiry = *g.Expiry
	}
	s.close(op)
}

func (s *Session) close(op *state.Disconnect) {
	s.closing.Do(func() {
		f := &s.feed
		f.live.mu.Lock()
		defer f.live.mu.Unlock()
		f.release()
		op.OnSession, op.Sent = s.on(), f.sent
		if errors.Is(f.conn.err(), code.Unavailable) { // the hub closed it, not the client
			op.Reason, op.Orphaned = "hub_stopped", true
		}
		f.live.hub.note(op)
	})
}

// DisconnectSession ends a client's connection, on whichever node, and keeps its session.
func (c *Conn) DisconnectSession(ctx context.Context, clientID string) error {
	_, err := administer(ctx, c, "disconnect sessions", clientID, &state.Evict{Client: clientID})
	return err
}

// DeleteSession disconnects a client and deletes its session, with all that it is owed.
func (c *Conn) DeleteSession(ctx context.Context, clientID string) error {
	_, err := administer(ctx, c, "delete sessions", clientID, &state.Evict{Client: clientID, Delete: true})
	return err
}
