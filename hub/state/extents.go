package state

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// An extent says which frame holds the messages from first to last.
// A carried one has holes: it holds only what was still owed.
type extent struct {
	first, last uint64
	index       uint64
	offset      int64 // State.logBytes before the frame
	steady      time.Duration
	wall        int64
	carried     bool
}

// code codes e by how it differs from the one before.
func (e *extent) code(c *codec.Coder, before extent) {
	step := extent{
		e.first - before.last, e.last - e.first, e.index - before.index,
		e.offset - before.offset, e.steady - before.steady, e.wall - before.wall, e.carried,
	}
	codec.Int(c, &step.first)
	codec.Int(c, &step.last)
	codec.Int(c, &step.index)
	codec.Int(c, &step.offset)
	codec.Int(c, &step.steady)
	codec.Int(c, &step.wall)
	c.Flags(&step.carried)
	first := before.last + step.first
	*e = extent{
		first, first + step.last, before.index + step.index,
		before.offset + step.offset, before.steady + step.steady, before.wall + step.wall, step.carried,
	}
}

// extents is all extents in the order of their messages. They never overlap,
// and the carried ones come first. A hub with a trickle of traffic has one for
// each message in the history, so they are packed: about 16 bytes each.
type extents struct {
	runs btree.Map[uint64, run] // by their first message
}

// A run is some extents in a row. It never changes.
type run []byte

const runBytes = 256 // a run this long takes no more

func (r run) all(yield func(extent) bool) {
	var e extent
	for c := codec.Reader(r); len(c.Buffer()) > 0; {
		if e.code(&c, e); !yield(e) {
			return
		}
	}
}

func (r run) end() (last extent) {
	for last = range r.all {
	}
	return last
}

func (r run) with(e extent) run {
	c := codec.Writer(slices.Grow(slices.Clip(r), 24))
	e.code(&c, r.end())
	return c.Buffer()
}

func (x *extents) runAt(seq uint64) (key uint64, r run) {
	x.runs.Descend(seq, func(k uint64, v run) bool {
		key, r = k, v
		return false
	})
	return key, r
}

// push adds an extent after all others.
func (x *extents) push(e extent) {
	if key, r, ok := x.runs.Max(); ok && len(r) < runBytes {
		x.runs.Set(key, r.with(e))
	} else {
		x.runs.Load(e.first, run(nil).with(e))
	}
}

// at returns the last extent that starts at or before seq, or the zero extent.
func (x *extents) at(seq uint64) (found extent) {
	_, r := x.runAt(seq)
	for e := range r.all {
		if e.first > seq {
			break
		}
		found = e
	}
	return found
}

// from yields the extents that end at or after seq.
func (x *extents) from(seq uint64) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		key, _ := x.runAt(seq)
		x.runs.Ascend(key, func(_ uint64, r run) bool {
			for e := range r.all {
				if e.last >= seq && !yield(e) {
					return false
				}
			}
			return true
		})
	}
}

// search returns the first extent that passes a test which all later ones pass too.
func (x *extents) search(passes func(extent) bool) (extent, bool) {
	_, r, _ := x.runs.GetAt(sort.Search(x.runs.Len(), func(i int) bool {
		_, r, _ := x.runs.GetAt(i)
		return passes(r.end())
	}))
	for e := range r.all {
		if passes(e) {
			return e, true
		}
	}
	return extent{}, false
}

// remove deletes the extents that start from first to last. None is left in a run that spans the gap.
func (x *extents) remove(first, last uint64) {
	from, _ := x.runAt(first)
	for _, key := range keysBetween(&x.runs, from, last) {
		r, _ := x.runs.Delete(key)
		var before, after run
		var afterKey uint64
		for e := range r.all {
			if e.first < first {
				before = before.with(e)
			} else if e.first > last {
				after, afterKey = after.with(e), cmp.Or(afterKey, e.first)
			}
		}
		if before != nil {
			x.runs.Set(key, before)
		}
		if after != nil {
			x.runs.Set(afterKey, after)
		}
	}
}

// fill puts an extent in a gap that remove has made.
func (x *extents) fill(e extent) { x.runs.Set(e.first, run(nil).with(e)) }

func keysBetween[V any](tree *btree.Map[uint64, V], first, last uint64) (keys []uint64) {
	tree.Ascend(first, func(key uint64, _ V) bool {
		if key <= last {
			keys = append(keys, key)
		}
		return key <= last
	})
	return keys
}
