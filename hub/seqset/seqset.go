// Package seqset is an ordered set of message numbers.
//
// Neighbours share a word, so a dense backlog costs a quarter of a byte a
// message. A queue adds at one end and removes at the other, and both take
// constant time. Each session has several sets, so an empty one is small.
package seqset

import (
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

const (
	chunkWords = 128 // bounds what one change moves or copies
	keptWords  = 8   // an emptied set keeps this much room, as it is likely to be used again
)

// A Set is empty at its zero value. Copy one only with [Set.Clone].
type Set struct {
	chunks []chunk // in order; only a lone one can be empty
	count  int
}

type chunk struct {
	words  []word // in order
	shared bool   // with a clone, so copy it before changing it
}

// A word has a bit for each member from key*64 on. At least one is set.
type word struct{ key, bits uint64 }

// Len returns the number of members.
func (s *Set) Len() int { return s.count }

// find returns where the word with key is, or belongs. The set must have a chunk.
func (s *Set) find(key uint64) (c, i int, found bool) {
	if c = len(s.chunks) - 1; c > 0 && key < s.chunks[c].words[0].key {
		c = sort.Search(c-1, func(c int) bool { return s.chunks[c+1].words[0].key > key })
	}
	words := s.chunks[c].words
	switch last := len(words) - 1; {
	case last < 0 || key <= words[0].key:
	case key > words[last].key:
		i = last + 1
	case key == words[last].key:
		i = last
	default:
		i = sort.Search(last, func(i int) bool { return words[i].key >= key })
	}
	return c, i, i < len(words) && words[i].key == key
}

func (s *Set) own(c int) *chunk {
	k := &s.chunks[c]
	if k.shared {
		*k = chunk{words: slices.Clone(k.words)}
	}
	return k
}

// Has reports whether seq is a member.
func (s *Set) Has(seq uint64) bool {
	if s.count == 0 {
		return false
	}
	c, i, found := s.find(seq / 64)
	return found && s.chunks[c].words[i].bits&(1<<(seq%64)) != 0
}

// Add reports whether seq is new.
func (s *Set) Add(seq uint64) bool { return s.merge(word{seq / 64, 1 << (seq % 64)}) }

func (s *Set) merge(w word) bool {
	if s.chunks == nil {
		s.chunks = make([]chunk, 1)
	}
	c, i, found := s.find(w.key)
	switch k := s.own(c); {
	case found:
		w.bits &^= k.words[i].bits
		k.words[i].bits |= w.bits
	case len(k.words) < chunkWords:
		k.words = slices.Insert(k.words, i, w)
	case i == chunkWords:
		s.chunks = slices.Insert(s.chunks, c+1, chunk{words: []word{w}})
	default:
		upper := slices.Clone(k.words[chunkWords/2:])
		k.words = k.words[:chunkWords/2]
		s.chunks = slices.Insert(s.chunks, c+1, chunk{words: upper})
		return s.merge(w)
	}
	s.count += bits.OnesCount64(w.bits)
	return w.bits != 0
}

// Remove reports whether seq was a member.
func (s *Set) Remove(seq uint64) bool {
	if s.count == 0 {
		return false
	}
	c, i, found := s.find(seq / 64)
	bit := uint64(1) << (seq % 64)
	if !found || s.chunks[c].words[i].bits&bit == 0 {
		return false
	}
	s.count--
	k := s.own(c)
	if k.words[i].bits &^= bit; k.words[i].bits != 0 {
		return true
	}
	switch k.words = slices.Delete(k.words, i, i+1); {
	case len(k.words) > 0:
	case s.count == 0 && cap(k.words) <= keptWords && cap(s.chunks) == 1:
	case s.count == 0:
		s.chunks = nil
	case c == 0:
		*k, s.chunks = chunk{}, s.chunks[1:]
	default:
		s.chunks = slices.Delete(s.chunks, c, c+1)
	}
	return true
}

// Min returns the lowest member.
func (s *Set) Min() (seq uint64, ok bool) {
	if s.count == 0 {
		return 0, false
	}
	return s.chunks[0].words[0].lowest(), true
}

func (w word) lowest() uint64 { return w.key*64 + uint64(bits.TrailingZeros64(w.bits)) }

func (s *Set) wordsFrom(key uint64) iter.Seq[word] {
	return func(yield func(word) bool) {
		if s.count == 0 {
			return
		}
		for c, i, _ := s.find(key); c < len(s.chunks); c, i = c+1, 0 {
			for _, w := range s.chunks[c].words[i:] {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// From yields the members from first on. The set must not change meanwhile.
func (s *Set) From(first uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for w := range s.wordsFrom(first / 64) {
			for ; w.bits != 0; w.bits &= w.bits - 1 {
				if seq := w.lowest(); seq >= first && !yield(seq) {
					return
				}
			}
		}
	}
}

// Union adds all members of other.
func (s *Set) Union(other *Set) {
	for w := range other.wordsFrom(0) {
		s.merge(w)
	}
}

// Clone returns an independent copy that shares the words until either changes. It counts as a write to s.
func (s *Set) Clone() *Set {
	for c := range s.chunks {
		s.chunks[c].shared = true
	}
	return &Set{slices.Clone(s.chunks), s.count}
}

// Code writes s, or reads into an empty s.
func (s *Set) Code(c *codec.Coder) {
	var previous uint64
	code := func(w word) word {
		step, missing := w.key-previous, ^w.bits // a full word takes one byte
		codec.Int(c, &step)
		codec.Int(c, &missing)
		previous += step
		return word{previous, ^missing}
	}
	n := 0
	for _, k := range s.chunks {
		n += len(k.words)
	}
	if n = c.Len(n); c.Reading() {
		for range n {
			s.merge(code(word{}))
		}
		return
	}
	for w := range s.wordsFrom(0) {
		code(w)
		c.Spill()
	}
}
