// Package state is the hub's state machine: what is owed to whom.
//
// Repair aside, a [State] changes only by [State.Apply], which is deterministic:
// it does no I/O, reads no clock and no configuration, and never depends on the
// order of a Go map. The same frames therefore give the same state on every node
// and at every replay, which makes what Apply decides part of the stored format.
//
// State holds positions. Bodies stay in the log.
package state

import (
	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/history"
	"github.com/hubbub-mq/hubbub/hub/seqset"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A State may be read by many goroutines at once, or written by one.
// Its writes are Apply, Snapshot, Survey, the methods that say so, and what is done in [Turns].
type State struct {
	index    uint64 // the last frame applied
	logBytes int64  // of all frames ever applied
	now      Time
	epoch    uint64
	secret   []byte
	nodes    btree.Map[string, *Node]

	seq     uint64 // the last message number given out
	floor   uint64 // the history holds the messages after this one
	history history.Index
	extents extents
	sizes   btree.Map[uint64, sizeBlock]
	carries uint64 // how many Carry operations have taken effect

	lastQueue uint32
	lastID    uint64 // of consumers, sessions, their connections, and members
	queues    btree.Map[string, *queue]
	consumers btree.Map[uint64, *consumer]
	sessions  btree.Map[string, *session]
	members   btree.Map[string, *member] // by topic, a zero byte, and name
	retained  btree.Map[string, retainedValue]
	delayed   btree.Map[uint64, delayedMessage]
	pinned    seqset.Set // the retained and the delayed
	records   btree.Map[string, []byte]

	ids     memory // of messages and commits
	winners memory // which lease settled a message that had several

	notices   [][]byte
	announced uint64 // how many notices came before notices[0]
	dropped   Drops

	snapshots []*Snapshot // that have yet to be saved

	derived
	scratch
}

// derived holds indexes, which a checkpoint leaves out and loading rebuilds.
type derived struct {
	queueByID     map[uint64]*queue // the sessions' too
	online        map[uint64]*session
	memberByID    map[uint64]*member
	retainedBySeq map[uint64]string // only values that expire
	retainedBytes int               // of their topics
	subscribers   map[string]int    // sessions subscribed to each shared or named queue
	queueRoutes   topic.Index[*route]
	sessionRoutes topic.Index[*route]
	runningTimers *timers
	steadyTimers  *timers
	wakeTimers    *timers
}

// scratch lives for one frame, and is kept only to save allocations.
type scratch struct {
	frame   decoder
	author  *Node
	commits uint64
	rounds  uint64
	routes  []*route
	targets []target
	stirred []*queue
	hashed  []byte
	out     Outcome
}

// New returns the state before the first frame.
func New() *State {
	s := newState()
	s.addQueue(&queue{name: RefusedQueue, kind: parking, settings: QueueSettings{
		Lease: DefaultLease, MaxMessages: maxRefused, DropOldest: true,
	}})
	return s
}

func newState() *State {
	return &State{derived: derived{
		queueByID:     map[uint64]*queue{},
		online:        map[uint64]*session{},
		memberByID:    map[uint64]*member{},
		retainedBySeq: map[uint64]string{},
		subscribers:   map[string]int{},
		runningTimers: newTimers(),
		steadyTimers:  newTimers(),
		wakeTimers:    newTimers(),
	}}
}

// Index returns the index of the last frame applied.
func (s *State) Index() uint64 { return s.index }

// Seq returns the number of the newest message.
func (s *State) Seq() uint64 { return s.seq }

// Now returns the time of the last frame.
func (s *State) Now() Time { return s.now }

// Secret returns random bytes that all nodes share.
func (s *State) Secret() []byte { return s.secret }

// History returns a copy of the history's index, which holds the messages after floor.
func (s *State) History() (index history.Index, floor uint64) { return s.history, s.floor }

// Drops counts the owed messages that a rule of the user's has dropped.
type Drops struct {
	Expired      uint64 // in a session or a shared subscription
	Overflowed   uint64 // the oldest of a full queue
	Purged       uint64
	Abandoned    uint64 // their queue or session was deleted
	Unacceptable uint64 // too large for their MQTT client, or denied to it
	Interrupted  uint64 // at QoS 0, on their way when the connection ended
	Damaged      uint64 // not by a rule: a repair found their frames lost
}

func (s *State) newID() uint64 {
	s.lastID++
	return s.lastID
}
