package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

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
