package state

import (
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// A session is an MQTT client's subscriptions, will and QoS 2 state, around a
// private queue. One that is not stored ends with its connection: its queue
// stays empty, and its node serves it as a live subscription.
type session struct {
	queue
	client, owner string
	stored        bool
	expiry        time.Duration
	filters       btree.Map[string, *route]

	// The current connection, or the last.
	generation      uint64
	node            string // "" while offline
	address         string
	since           int64 // when it connected or disconnected, as Time.Wall
	prefetch        int
	claimable       bool // see [Connect]
	brittle, broken bool // it is to be closed at a refusal, and has had one
	orphaned        bool // its node went away, not the client

	will           []byte
	willDelay      time.Duration
	willAt, endsAt time.Duration // running time; set while offline

	inbound seqset.Set // QoS 2 packet ids received and not yet released
	window

	// Derived.
	consumers   []*consumer
	filterBytes int
}

// privateIDs keeps the ids of sessions' queues apart from those that a receipt can name.
const privateIDs = 1 << 32

// SuspectAfter is how long a node may be silent before a client that leaves it is taken to have lost it.
const SuspectAfter = 3 * time.Second

// WillHolder returns the node at which a client is connected with a will, if it is.
func (s *State) WillHolder(client string) (holder Node) {
	if sess, ok := s.sessions.Get(client); ok && sess.node != "" && sess.will != nil {
		n, _ := s.nodes.Get(sess.node)
		holder = *n
	}
	return holder
}

var (
	errTakenOver = code.TakenOver.Errorf("a newer connection has taken over this client id")
	errNoGrowth  = code.StoreFull.Errorf("the hub is at its limit of memory and keeps no more sessions or subscriptions; delete some, or raise --max-state")
)

// Connect opens a session for a new connection, and ends any older connection to it.
type Connect struct {
	Client, Owner, Address string
	CleanStart             bool
	Expiry                 time.Duration
	Will                   []byte // a coded message
	WillDelay              time.Duration
	Prefetch               int // for each $share or $queue subscription

	// Claimable marks a session made while the hub had no credentials. It goes to the first identity that connects to it.
	Claimable bool
	// Brittle marks a client that cannot be told of a refusal, and will send the
	// message again on a new connection. Its later ones must not get ahead.
	Brittle bool
	// NoGrowth refuses to make a stored session, because the state is over its budget.
	NoGrowth bool

	// Results.
	Generation uint64
	Present    bool
	Stored     bool
	Filters    []Filter
	Releasing  []uint16
}

func (*Connect) kind() opKind { return opConnect }

func (o *Connect) code(c *codec.Coder) {
	c.String(&o.Client)
	c.String(&o.Owner)
	c.String(&o.Address)
	c.Flags(&o.CleanStart, &o.Claimable, &o.Brittle, &o.NoGrowth)
	codec.Int(c, &o.Expiry)
	c.Bytes(&o.Will)
	codec.Int(c, &o.WillDelay)
	codec.Int(c, &o.Prefetch)
}

func (o *Connect) check(s *State) error {
	sess, exists := s.sessions.Get(o.Client)
	if !exists && o.NoGrowth && o.Expiry > 0 {
		return errNoGrowth
	}
	if exists && sess.owner != o.Owner && !sess.claimable {
		return code.Forbidden.Errorf("client id %q belongs to another identity; choose another, or have an admin delete its session", o.Client)
	}
	return nil
}

func (o *Connect) apply(s *State) {
	sess := o.resume(s)
	if o.Present = sess != nil; !o.Present {
		sess = &session{client: o.Client, stored: o.Expiry > 0}
		sess.id, sess.kind = privateIDs+s.newID(), private
		s.addSession(sess)
	}
	sess.generation, sess.node, sess.address, sess.since = s.newID(), s.author.Name, o.Address, s.now.Wall
	sess.owner, sess.expiry, sess.prefetch, sess.orphaned = o.Owner, o.Expiry, o.Prefetch, false
	sess.will, sess.willDelay = o.Will, o.WillDelay
	sess.claimable, sess.brittle, sess.broken = o.Claimable, o.Brittle, false
	s.online[sess.generation] = sess
	s.noticeClient(sess, "connected", "")

	for _, r := range sess.filters.Values() {
		o.Filters = append(o.Filters, r.Filter)
		s.attach(sess, r.Filter.Filter)
	}
	s.resend(sess)
	o.Generation, o.Stored = sess.generation, sess.stored
	o.Releasing = append(o.Releasing, sess.releasing...)
}

// resume returns the session that the client continues, if any, offline and with no timers.
func (o *Connect) resume(s *State) *session {
	sess, ok := s.sessions.Get(o.Client)
	if ok {
		s.preserve(sess)
	}
	if ok && sess.node != "" {
		if n, _ := s.nodes.Get(sess.node); n != s.author && s.now.Running-n.Seen > SuspectAfter {
			sess.will = nil
		}
		s.throwOut(sess, errTakenOver)
		sess, ok = s.sessions.Get(o.Client)
	}
	if !ok {
		return nil
	}
	if sess.orphaned {
		sess.will = nil // the device is back, and never left of its own accord
	}
	if o.CleanStart || !sess.stored || sess.expiry == 0 {
		s.endSession(sess)
		return nil
	}
	s.stopTimers(sess)
	return sess
}

func (s *State) addSession(sess *session) {
	sess.session = sess
	s.sessions.Set(sess.client, sess)
	s.queueByID[sess.id] = &sess.queue
}

func (s *State) throwOut(sess *session, why error) {
	s.out.Ended = append(s.out.Ended, Ending{sess.generation, why})
	s.disconnect(sess, string(code.Of(why)), allSent, 0)
}

// disconnect takes sess offline, and starts its will and its expiry after grace.
func (s *State) disconnect(sess *session, reason string, sent uint64, grace time.Duration) {
	s.preserve(sess)
	for len(sess.consumers) > 0 {
		s.cancel(sess.consumers[0], sent)
	}
	s.interrupt(sess, sent)
	s.noticeClient(sess, "disconnected", reason)
	delete(s.online, sess.generation)
	sess.node, sess.since, sess.orphaned = "", s.now.Wall, grace > 0
	if grace+sess.willDelay == 0 {
		s.sendWill(sess)
	}
	if grace == 0 && sess.expiry == 0 {
		s.endSession(sess)
		return
	}
	if sess.will != nil {
		sess.willAt = s.now.Running + grace + sess.willDelay
	}
	if sess.expiry != Forever {
		sess.endsAt = s.now.Running + grace + sess.expiry
	}
	s.startTimers(sess)
}

func (s *State) startTimers(sess *session) {
	if sess.willAt != 0 {
		s.runningTimers.set(timer{due: sess.willAt, kind: willDue, id: sess.id})
	}
	if sess.endsAt != 0 {
		s.runningTimers.set(timer{due: sess.endsAt, kind: sessionEnds, id: sess.id})
	}
}

func (s *State) stopTimers(sess *session) {
	s.runningTimers.stop(timer{due: sess.willAt, kind: willDue, id: sess.id})
	s.runningTimers.stop(timer{due: sess.endsAt, kind: sessionEnds, id: sess.id})
	sess.willAt, sess.endsAt = 0, 0
}

func (s *State) sendWill(sess *session) {
	s.preserve(sess)
	if sess.will != nil {
		s.notices = append(s.notices, sess.will)
	}
	sess.will, sess.willAt = nil, 0
}

// endSession deletes an offline session. A will that was waiting is sent now.
func (s *State) endSession(sess *session) {
	s.preserve(sess)
	s.stopTimers(sess)
	s.sendWill(sess)
	for _, filter := range sess.filters.Keys() {
		s.unsubscribe(sess, filter)
	}
	s.dropAll(&sess.queue, &s.dropped.Abandoned)
	s.sessions.Delete(sess.client)
	delete(s.queueByID, sess.id)
}

// OnSession names the connection of an op, which fails if a newer one has taken over.
type OnSession struct {
	Generation uint64
	sess       *session
}

func (o *OnSession) code(c *codec.Coder) { codec.Int(c, &o.Generation) }

func (o *OnSession) check(s *State) error {
	if o.sess = s.online[o.Generation]; o.sess == nil {
		return errTakenOver
	}
	s.preserve(o.sess)
	return nil
}

// Disconnect ends a session's connection.
type Disconnect struct {
	OnSession
	Reason    string
	SendWill  bool
	Orphaned  bool   // the hub is stopping, and the client gets the [ReconnectGrace]
	Sent      uint64 // the ordinal of the last lease that reached the client
	HasExpiry bool
	Expiry    time.Duration
}

func (*Disconnect) kind() opKind { return opDisconnect }

func (o *Disconnect) code(c *codec.Coder) {
	o.OnSession.code(c)
	c.StringView(&o.Reason)
	c.Flags(&o.SendWill, &o.Orphaned, &o.HasExpiry)
	codec.Int(c, &o.Sent)
	codec.Int(c, &o.Expiry)
}

func (o *Disconnect) apply(s *State) {
	if !o.SendWill {
		o.sess.will = nil
	}
	if o.HasExpiry && o.sess.stored {
		o.sess.expiry = o.Expiry
	}
	var grace time.Duration
	if o.Orphaned {
		grace = ReconnectGrace
	}
	s.disconnect(o.sess, o.Reason, o.Sent, grace)
}

// Evict is an admin's order to disconnect a client, and maybe to delete its session.
type Evict struct {
	Client string
	Delete bool
}

func (*Evict) kind() opKind { return opEvict }

func (o *Evict) code(c *codec.Coder) {
	c.StringView(&o.Client)
	c.Flags(&o.Delete)
}

func (o *Evict) check(s *State) error {
	if _, ok := s.sessions.Get(o.Client); !ok {
		return code.NotFound.Errorf("there is no session for client id %q; list them with GET /v1/sessions", o.Client)
	}
	return nil
}

func (o *Evict) apply(s *State) {
	if sess, _ := s.sessions.Get(o.Client); sess.node != "" {
		s.throwOut(sess, code.Disconnected.Errorf("an admin ended this connection"))
	}
	if sess, ok := s.sessions.Get(o.Client); ok && o.Delete {
		s.endSession(sess)
	}
}

// SessionInfo is a session at one moment.
type SessionInfo struct {
	ClientID, Owner, Node, RemoteAddr string
	Connected, Persistent             bool
	Since                             time.Time // when it connected, or disconnected
	Filters                           []string
	Owed                              int
}

// Sessions lists up to limit sessions whose client id comes after the given one and contains search.
func (s *State) Sessions(search, after string, limit int) (infos []SessionInfo) {
	s.sessions.Ascend(after, func(client string, sess *session) bool {
		if client != after && strings.Contains(client, search) {
			infos = append(infos, SessionInfo{
				client, sess.owner, sess.node, sess.address, sess.node != "", sess.stored,
				Time{Wall: sess.since}.Date(), sess.filters.Keys(), sess.owed.Len(),
			})
		}
		return len(infos) < limit
	})
	return infos
}

// FullestSession returns the session that is owed the most.
func (s *State) FullestSession() (client string, owed int) {
	s.sessions.Scan(func(id string, sess *session) bool {
		if sess.owed.Len() > owed {
			client, owed = id, sess.owed.Len()
		}
		return true
	})
	return client, owed
}
