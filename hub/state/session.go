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

var (
	errTakenOver = code.TakenOver.Errorf("a newer connection has taken over this client id")
	errNoGrowth  = code.StoreFull.Errorf("the hub is at its limit of memory and keeps no more sessions or subscriptions; delete some, or raise --max-state")
)

func (s *State) addSession(sess *session) {
	sess.session = sess
	s.sessions.Set(sess.client, sess)
	s.queueByID[sess.id] = &sess.queue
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
