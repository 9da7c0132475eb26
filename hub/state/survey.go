package state

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// A Survey is a copy of what decides which frames are worth carrying forward.
type Survey struct {
	extents      extents
	sizes        *btree.Map[uint64, sizeBlock]
	owed         []*seqset.Set
	sessions     *btree.Map[string, *session]
	turns        Turns
	floor        uint64
	carries      uint64
	historyIndex uint64
	historyStart int64
}

// Survey takes time in proportion to the number of queues.
//
// Plan looks at the sessions later. That misses nothing: what a session is
// owed below the floor, it was owed before or was retained.
func (s *State) Survey(turns Turns) *Survey {
	v := &Survey{
		extents: extents{*s.extents.runs.Copy()}, sizes: s.sizes.Copy(), owed: []*seqset.Set{s.pinned.Clone()},
		sessions: s.sessions.Copy(), turns: turns, floor: s.floor, carries: s.carries,
	}
	v.historyIndex, v.historyStart = s.historyStart()
	for _, q := range s.queues.Values() {
		v.note(q)
	}
	return v
}

func (v *Survey) note(q *queue) {
	if oldest, ok := q.owed.Min(); ok && oldest <= v.floor {
		v.owed = append(v.owed, q.owed.Clone())
	}
}

// A Policy says when carrying pays.
type Policy struct {
	Gain      float64 // bytes freed for each byte copied, at least
	MinBytes  int64   // freed, at least, if anything is to be copied
	StepBytes int64   // copied in one go, at most
}

// A Move is a [Carry] that still lacks its bodies.
type Move struct {
	Carry
	Seqs []uint64
}

const (
	carriedOverhead = 48        // a Carry spends no more on a message, besides its bytes
	moveBytes       = 256 << 10 // only a Move of one extent is larger
	moveExtents     = 10_000
	moveReads       = 256 // extents that hold something owed
)

// A parcel is an extent with the size of what is owed in it.
type parcel struct {
	extent
	owedBytes int64
	chosen    bool
}

// Plan returns the moves that free the oldest part of the log, if that pays.
func (v *Survey) Plan(p Policy) (moves []Move) {
	eachInTurns(v.sessions, v.turns, func(sess *session) { v.note(&sess.queue) }, v.turns.Rest)
	var owed seqset.Set
	for _, set := range v.owed {
		owed.Union(set)
		v.turns.Rest()
	}
	parcels := v.weigh(&owed)
	v.choose(parcels, p)

	var bytes int64
	var count, reads int
	for i, parcel := range parcels {
		if !parcel.chosen {
			continue
		}
		if len(moves) == 0 || !parcels[i-1].chosen || bytes+parcel.owedBytes > moveBytes || count == moveExtents || reads == moveReads {
			moves = append(moves, Move{Carry: Carry{Number: v.carries + uint64(len(moves)), First: parcel.first}})
			bytes, count, reads = 0, 0, 0
		}
		v.turns.Rest()
		move := &moves[len(moves)-1]
		move.Last, bytes, count = parcel.last, bytes+parcel.owedBytes, count+1
		if parcel.owedBytes > 0 {
			reads++
		}
		for seq := range owed.From(parcel.first) {
			if seq > parcel.last {
				break
			}
			move.Seqs = append(move.Seqs, seq)
		}
	}
	return moves
}

// weigh returns the extents below the floor, in the order of their messages.
func (v *Survey) weigh(owed *seqset.Set) (parcels []parcel) {
	for e := range v.extents.from(0) {
		if e.last > v.floor {
			break
		}
		parcels = append(parcels, parcel{extent: e})
		v.turns.Rest()
	}
	var block sizeBlock
	blockAt, i := ^uint64(0), 0
	for seq := range owed.From(0) {
		for i < len(parcels) && parcels[i].last < seq {
			i++
		}
		if i == len(parcels) {
			break
		}
		if seq/64 != blockAt {
			v.turns.Rest()
			blockAt = seq / 64
			block, _ = v.sizes.Get(blockAt)
		}
		parcels[i].owedBytes += classBytes(block[seq%64]) + carriedOverhead
	}
	return parcels
}

// choose finds the cut of the log that gains the most, and marks the first step towards it.
func (v *Survey) choose(parcels []parcel, p Policy) {
	var inLog []*parcel
	for i := range parcels {
		if parcels[i].index < v.historyIndex {
			inLog = append(inLog, &parcels[i])
		}
	}
	slices.SortStableFunc(inLog, func(a, b *parcel) int { return cmp.Compare(a.index, b.index) })

	var cut int
	var best float64
	var copied int64
	for i, parcel := range inLog {
		end := v.historyStart
		if i+1 < len(inLog) {
			end = inLog[i+1].offset
		}
		// The estimate errs high, so that nothing is copied for ever. A frame's own size is often a closer bound.
		if end > parcel.offset {
			copied += min(parcel.owedBytes, end-parcel.offset)
		} else {
			copied += parcel.owedBytes
		}
		freed := end - inLog[0].offset - copied
		if gain := float64(freed) - p.Gain*float64(copied); copied == 0 || freed >= p.MinBytes && gain > best {
			cut, best = i+1, gain
		}
	}
	copied = 0
	for _, parcel := range inLog[:cut] {
		if copied >= p.StepBytes {
			return
		}
		copied += parcel.owedBytes
		parcel.chosen = true
	}
}
