package state

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// MemorySpan is how long ids are remembered, in running time.
const MemorySpan = 10 * time.Minute

// A memory maps hashes to numbers for [MemorySpan].
type memory struct {
	facts     []fact // oldest first; never changed in place, so a checkpoint can share it
	forgotten uint64
	place     map[xxh3.Uint128]uint64 // forgotten + the index in facts
}

type fact struct {
	hash  xxh3.Uint128
	value uint64
	at    time.Duration
}

func (m *memory) len() int { return len(m.facts) }

func (m *memory) recall(hash xxh3.Uint128) (value uint64, ok bool) {
	place, ok := m.place[hash]
	if !ok {
		return 0, false
	}
	return m.facts[place-m.forgotten].value, true
}

func (m *memory) note(f fact) {
	if m.place == nil {
		m.place = map[xxh3.Uint128]uint64{}
	}
	m.place[f.hash] = m.forgotten + uint64(len(m.facts))
	m.facts = append(m.facts, f)
}

func (m *memory) stale(now time.Duration) bool {
	return len(m.facts) > 0 && now-m.facts[0].at > MemorySpan
}

func (m *memory) forget(now time.Duration) {
	for m.stale(now) {
		if hash := m.facts[0].hash; m.place[hash] == m.forgotten {
			delete(m.place, hash)
		}
		m.facts = m.facts[1:]
		m.forgotten++
	}
	if len(m.facts) == 0 {
		*m = memory{} // a map never shrinks
	}
}

func (m *memory) code(img *image) {
	facts := m.facts
	img.later(func(c *codec.Coder) {
		codec.Slice(c, &facts, func(c *codec.Coder, f *fact) {
			codec.Int(c, &f.hash.Hi)
			codec.Int(c, &f.hash.Lo)
			codec.Int(c, &f.value)
			codec.Int(c, &f.at)
		})
	})
	if img.Reading() {
		for _, f := range facts {
			m.note(f)
		}
	}
}

// HasStaleIDs reports whether a frame at this time would forget some ids.
func (s *State) HasStaleIDs(now Time) bool {
	return s.ids.stale(now.Running) || s.winners.stale(now.Running)
}

// hash is seeded by the secret, so that nobody can craft an id that suppresses another's.
func (s *State) hash(parts ...string) xxh3.Uint128 {
	s.hashed = append(s.hashed[:0], s.secret...)
	for _, part := range parts {
		s.hashed = append(binary.AppendUvarint(s.hashed, uint64(len(part))), part...)
	}
	return xxh3.Hash128(s.hashed)
}

var errRepeated = errors.New("repeated commit")

// Once, as a commit's first op, makes the commit do nothing if it took effect before.
type Once struct{ Sender, ID string }

func (*Once) kind() opKind { return opOnce }

func (o *Once) code(c *codec.Coder) {
	c.StringView(&o.Sender)
	c.StringView(&o.ID)
}

func (o *Once) check(s *State) error {
	if _, seen := s.ids.recall(s.hash(o.Sender, o.ID)); seen {
		return errRepeated
	}
	return nil
}

func (o *Once) apply(s *State) {
	s.ids.note(fact{hash: s.hash(o.Sender, o.ID), at: s.now.Running})
}

// Repeats reports whether op is a [Once] or a [Publish] that has taken effect before. Like Snapshot, it is a write.
func (s *State) Repeats(op Op) bool {
	if p, ok := op.(*Publish); ok {
		return p.isDuplicate(s)
	}
	return errors.Is(op.check(s), errRepeated)
}
