// Package ringmap is a map for numbers that come in rising runs and soon leave, as those of messages in flight do.
//
// A key's low bits say where it is in a ring, so neighbours share a cache line and
// need no hash. A key whose place is taken goes to an ordinary map, so no order of keys is slow.
package ringmap

import (
	"maps"
	"slices"
)

// maxRing bounds the pause to grow.
const maxRing = 8192

// A Map is empty at its zero value. Its keys are never zero.
type Map[V any] struct {
	ring   []slot[V] // its length is a power of two
	inRing int
	others map[uint64]V
}

type slot[V any] struct {
	key   uint64 // zero if the slot is free
	value V
}

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.inRing + len(m.others) }

// Cap returns how many keys m keeps room for while it is empty.
func (m *Map[V]) Cap() int { return len(m.ring) }

func (m *Map[V]) place(key uint64) *slot[V] { return &m.ring[key&uint64(len(m.ring)-1)] }

func (m *Map[V]) find(key uint64) *slot[V] {
	if m.inRing > 0 && key != 0 && m.place(key).key == key {
		return m.place(key)
	}
	return nil
}

// Get returns the value at key.
func (m *Map[V]) Get(key uint64) (value V, ok bool) {
	if s := m.find(key); s != nil {
		return s.value, true
	}
	if m.others != nil {
		value, ok = m.others[key]
	}
	return value, ok
}

// Set puts value at key.
func (m *Map[V]) Set(key uint64, value V) {
	if s := m.find(key); s != nil {
		s.value = value
		return
	}
	if m.Len() >= len(m.ring) && len(m.ring) < maxRing {
		m.grow()
	}
	switch s := m.place(key); {
	case s.key == 0:
		*s = slot[V]{key, value}
		if m.inRing++; m.others != nil {
			delete(m.others, key)
		}
	case m.others == nil:
		m.others = map[uint64]V{key: value}
	default:
		m.others[key] = value
	}
}

func (m *Map[V]) grow() {
	old := m.ring
	m.ring = make([]slot[V], max(1, 2*len(old)))
	for _, s := range old {
		if s.key != 0 {
			*m.place(s.key) = s
		}
	}
}

// Take removes key, and returns the value that it had.
func (m *Map[V]) Take(key uint64) (value V, ok bool) {
	if s := m.find(key); s != nil {
		value, *s = s.value, slot[V]{}
		m.inRing--
		return value, true
	}
	value, ok = m.others[key]
	if delete(m.others, key); len(m.others) == 0 {
		m.others = nil // a map never shrinks
	}
	return value, ok
}

// Keys returns the keys in rising order.
func (m *Map[V]) Keys() []uint64 {
	if m.Len() == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]uint64, 0, m.Len()), maps.Keys(m.others))
	for i := range m.ring {
		if key := m.ring[i].key; key != 0 {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Clone returns an independent copy.
func (m *Map[V]) Clone() Map[V] { return Map[V]{slices.Clone(m.ring), m.inRing, maps.Clone(m.others)} }
