// Package history indexes recent messages by topic, so that a subscriber who
// is behind reads what it missed and nothing else.
//
// New messages go to the end of a plain list. When that is full it is sealed
// into a segment, sorted by topic and never changed again. Copying an [Index]
// is therefore cheap, and the copy can be searched while the original grows.
package history

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"unsafe"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// segmentMessages bounds both the pause to seal and the size of a result.
const segmentMessages = 8192

// An Index is empty at its zero value. Only the original may be changed.
type Index struct {
	sealed []segment
	recent []entry
	names  []byte // the topics of recent, end to end
}

type entry struct {
	seq        uint64
	start, end uint32 // of the topic in names
}

// Add records a message. Numbers must rise.
func (x *Index) Add(seq uint64, name string) {
	start := len(x.names)
	x.names = append(x.names, name...)
	x.recent = append(x.recent, entry{seq, uint32(start), uint32(len(x.names))})
	if len(x.recent) == segmentMessages {
		x.sealed = append(x.sealed, x.seal())
		x.recent, x.names = make([]entry, 0, segmentMessages), make([]byte, 0, len(x.names))
	}
}

func (x *Index) name(e entry) string { return unsafe.String(&x.names[e.start], e.end-e.start) }

// Trim gives back the memory of segments that end at or before floor.
func (x *Index) Trim(floor uint64) {
	if n := x.firstAfter(floor); n > 0 {
		x.sealed = slices.Clone(x.sealed[n:])
	}
}

func (x *Index) firstAfter(seq uint64) int {
	return sort.Search(len(x.sealed), func(i int) bool { return x.sealed[i].last > seq })
}

// Bytes returns about how much memory the index holds.
func (x *Index) Bytes() int {
	n := len(x.names) + 16*len(x.recent)
	for _, s := range x.sealed {
		n += len(s.table) + len(s.topics)
	}
	return n
}

// A Range selects the messages that match any filter, with After < seq <= Through.
type Range struct {
	Filters        []string
	After, Through uint64
}

// parts returns the span of parts that r touches. Part len(x.sealed) is the recent list.
func (x *Index) parts(r Range) (first, last int) {
	return x.firstAfter(r.After), x.firstAfter(max(r.Through, 1) - 1)
}

// visit calls found for each match in one part, maybe twice, in rising order for each topic.
func (x *Index) visit(part int, r Range, found func(name string, seq uint64)) {
	if part < len(x.sealed) {
		for _, filter := range r.Filters {
			x.sealed[part].visit(filter, r, found)
		}
		return
	}
	first := sort.Search(len(x.recent), func(i int) bool { return x.recent[i].seq > r.After })
	for _, e := range x.recent[first:] {
		if e.seq > r.Through {
			return
		}
		name := x.name(e)
		if slices.ContainsFunc(r.Filters, func(f string) bool { return topic.Match(f, name) }) {
			found(name, e.seq)
		}
	}
}

func (x *Index) matches(part int, r Range) (seqs []uint64) {
	x.visit(part, r, func(_ string, seq uint64) { seqs = append(seqs, seq) })
	slices.Sort(seqs)
	return slices.Compact(seqs)
}

// First returns the earliest matches in rising order: some, if there are any.
func (x *Index) First(r Range) (seqs []uint64) {
	for part, last := x.parts(r); part <= last && len(seqs) == 0; part++ {
		seqs = x.matches(part, r)
	}
	return seqs
}

// Last is like [Index.First] for the newest matches.
func (x *Index) Last(r Range) (seqs []uint64) {
	for first, part := x.parts(r); part >= first && len(seqs) == 0; part-- {
		seqs = x.matches(part, r)
	}
	return seqs
}

// Latest returns the newest match of each topic, in rising order.
func (x *Index) Latest(r Range) []uint64 {
	newest := map[string]uint64{}
	for part, last := x.parts(r); part <= last; part++ {
		x.visit(part, r, func(name string, seq uint64) { newest[name] = seq })
	}
	return slices.Sorted(maps.Values(newest))
}

// RecentTopics yields up to limit topics, roughly the newest first, and with repeats.
func (x *Index) RecentTopics(limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range slices.Backward(x.recent) {
			if limit--; limit < 0 || !yield(x.name(e)) {
				return
			}
		}
		for _, s := range slices.Backward(x.sealed) {
			for i := range len(s.table) / 4 {
				name, _ := s.open(i)
				if limit--; limit < 0 || !yield(name) {
					return
				}
			}
		}
	}
}

// Code writes x, or reads into an empty x.
func (x *Index) Code(c *codec.Coder) {
	codec.Slice(c, &x.sealed, func(c *codec.Coder, s *segment) {
		codec.Int(c, &s.last)
		c.Bytes(&s.table)
		c.Bytes(&s.topics)
	})
	c.Bytes(&x.names)
	codec.Slice(c, &x.recent, func(c *codec.Coder, e *entry) {
		codec.Int(c, &e.seq)
		codec.Int(c, &e.start)
		codec.Int(c, &e.end)
	})
}
