package state

import (
	"io"
	"slices"

	"github.com/tidwall/btree"
	"github.com/zeebo/xxh3"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Turns lets long work on a [Snapshot] or a [Survey] share a State with Apply.
type Turns interface {
	// Between Lock and Unlock, which is never long, the work may write the State.
	Lock()
	Unlock()
	// Rest is called often, unlocked, and may wait.
	Rest()
}

// Alone is the [Turns] of work that has its State to itself.
var Alone Turns = alone{}

type alone struct{}

func (alone) Lock()   {}
func (alone) Unlock() {}
func (alone) Rest()   {}

// sessionsPerTurn takes some tens of microseconds.
const sessionsPerTurn = 64

// eachInTurns calls visit for each session, locked, and between after each turn, unlocked.
func eachInTurns(sessions *btree.Map[string, *session], turns Turns, visit func(*session), between func()) {
	n := 0
	turns.Lock()
	sessions.Scan(func(_ string, sess *session) bool {
		if visit(sess); n%sessionsPerTurn == 0 {
			turns.Unlock()
			between()
			turns.Lock()
		}
		n++
		return true
	})
	turns.Unlock()
	between()
}

// A Snapshot is the state at one frame. It stays so while the state moves on.
// It is good for one Save or Hash, and costs Apply a little until then, or until Discard.
//
// Sessions are too many to copy at once. Each is coded when Save gets to it,
// or just before Apply changes it, whichever is first.
type Snapshot struct {
	state *State
	turns Turns
	parts []part

	sessions *btree.Map[string, *session]
	lastID   uint64 // of the state: a session with a higher one is newer than the snapshot
	reached  *session
	early    map[*session][]part
}

// Snapshot takes time in proportion to the number of queues, consumers and members, not of messages, topics or sessions.
func (s *State) Snapshot(turns Turns) *Snapshot {
	snap := &Snapshot{state: s, turns: turns, sessions: s.sessions.Copy(), lastID: s.lastID, early: map[*session][]part{}}
	img := &image{}
	_ = s.code(img, func() { img.later(snap.writeSessions) }) // only reading fails
	snap.parts = img.finish()
	s.snapshots = append(s.snapshots, snap)
	return snap
}

// preserve must be called before any change to what a checkpoint holds of sess.
func (s *State) preserve(sess *session) {
	for _, snap := range s.snapshots {
		snap.preserve(sess)
	}
}

func (snap *Snapshot) preserve(sess *session) {
	if sess.id > privateIDs+snap.lastID || snap.reached != nil && sess.client <= snap.reached.client || snap.early[sess] != nil {
		return
	}
	img := &image{}
	snap.state.codeSession(img, sess)
	snap.early[sess] = img.finish()
}

func (snap *Snapshot) writeSessions(c *codec.Coder) {
	c.Len(snap.sessions.Len())
	img := &image{}
	eachInTurns(snap.sessions, snap.turns, func(sess *session) {
		if parts := snap.early[sess]; parts != nil {
			img.later(func(c *codec.Coder) { writeParts(c, parts) })
		} else {
			snap.state.codeSession(img, sess)
		}
		snap.reached = sess
	}, func() {
		parts := img.finish()
		writeParts(c, parts)
		*img = image{Coder: codec.Writer(parts[0].before[:0])}
		snap.turns.Rest()
	})
}

// Save writes the checkpoint. Equal states give equal bytes.
func (snap *Snapshot) Save(w io.Writer) (err error) {
	defer snap.Discard()
	c := codec.Stream(func(data []byte) {
		if err == nil {
			_, err = w.Write(data)
			snap.turns.Rest()
		}
	})
	writeParts(&c, snap.parts)
	if err == nil {
		_, err = w.Write(c.Buffer())
	}
	return err
}

// Hash lets nodes and tests compare states.
func (snap *Snapshot) Hash() uint64 {
	h := xxh3.New()
	_ = snap.Save(h) // a hash takes all it is given
	return h.Sum64()
}

// Discard ends a snapshot, whether or not it has been saved.
func (snap *Snapshot) Discard() {
	snap.turns.Lock()
	defer snap.turns.Unlock()
	s := snap.state
	s.snapshots = slices.DeleteFunc(s.snapshots, func(other *Snapshot) bool { return other == snap })
}

// Load returns the state that a [Snapshot] saved.
func Load(checkpoint []byte) (*State, error) {
	s, img := newState(), &image{Coder: codec.Reader(checkpoint)}
	err := s.code(img, func() { codeEach(img, &s.sessions, func(sess *session) { s.codeSession(img, sess) }) })
	if err != nil {
		return nil, err
	}
	s.rebuild()
	return s, nil
}
