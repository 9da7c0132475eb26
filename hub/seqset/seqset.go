// Package seqset is an ordered set of message numbers. Neighbours share a
// word, so a backlog costs about half a byte a message.
package seqset

import (
	"iter"
	"math/bits"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Set is empty at its zero value. Copy one only with [Set.Clone].
type Set struct {
	words btree.Map[uint64, uint64] // seq/64 to a bit for each member; none is zero
	count int
}

// Len returns the number of members.
func (s *Set) Len() int { return s.count }

// Has reports whether seq is a member.
func (s *Set) Has(seq uint64) bool {
	if s.count == 0 {
		return false
	}
	word, _ := s.words.Get(seq / 64)
	return word&(1<<(seq%64)) != 0
}

// Add reports whether seq is new.
func (s *Set) Add(seq uint64) bool { return s.merge(seq/64, 1<<(seq%64)) }

func (s *Set) merge(key, members uint64) bool {
	word, _ := s.words.Get(key)
	added := members &^ word
	if added != 0 {
		s.words.Set(key, word|added)
		s.count += bits.OnesCount64(added)
	}
	return added != 0
}

// Remove reports whether seq was a member.
func (s *Set) Remove(seq uint64) bool {
	if s.count == 0 {
		return false
	}
	word, _ := s.words.Get(seq / 64)
	rest := word &^ (1 << (seq % 64))
	switch rest {
	case word:
		return false
	case 0:
		s.words.Delete(seq / 64)
	default:
		s.words.Set(seq/64, rest)
	}
	s.count--
	return true
}

// Min returns the lowest member.
func (s *Set) Min() (seq uint64, ok bool) {
	key, word, ok := s.words.Min()
	return key*64 + uint64(bits.TrailingZeros64(word)), ok
}

// From yields the members from first on. The set must not change meanwhile.
func (s *Set) From(first uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		s.words.Ascend(first/64, func(key, word uint64) bool {
			for ; word != 0; word &= word - 1 {
				if seq := key*64 + uint64(bits.TrailingZeros64(word)); seq >= first && !yield(seq) {
					return false
				}
			}
			return true
		})
	}
}

// Union adds all members of other.
func (s *Set) Union(other *Set) {
	other.words.Scan(func(key, word uint64) bool {
		s.merge(key, word)
		return true
	})
}

// Clone returns an independent copy in constant time. It counts as a write to s.
func (s *Set) Clone() *Set { return &Set{*s.words.Copy(), s.count} }

// Code writes s, or reads into an empty s.
func (s *Set) Code(c *codec.Coder) {
	var previous uint64
	n := c.Len(s.words.Len())
	if !c.Reading() {
		s.words.Scan(func(key, word uint64) bool {
			step, missing := key-previous, ^word // a full word takes one byte
			codec.Int(c, &step)
			codec.Int(c, &missing)
			previous = key
			return true
		})
		return
	}
	for range n {
		var step, missing uint64
		codec.Int(c, &step)
		codec.Int(c, &missing)
		previous += step
		s.words.Load(previous, ^missing)
		s.count += bits.OnesCount64(^missing)
	}
}
