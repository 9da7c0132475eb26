package state

import (
	"math"
	"math/bits"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

func (s *State) extentHere(first, last uint64, carried bool) extent {
	return extent{first, last, s.index, s.logBytes, s.now.Steady, s.now.Wall, carried}
}

// A sizeBlock holds the sizes of 64 messages in a row, each in one byte, to
// within 12%. That is enough to judge whether a frame is worth rewriting.
type sizeBlock [64]uint8

func sizeClass(bytes int) uint8 {
	shift := max(bits.Len(uint(bytes))-4, 0)
	return uint8(shift*8 + bytes>>shift)
}

func classBytes(class uint8) int64 {
	shift := max(int(class)/8-1, 0)
	return int64(int(class)-shift*8+1) << shift
}

// addExtent records where the messages of the frame being applied are.
func (s *State) addExtent(first uint64, commits []Commit) {
	if s.seq < first {
		return
	}
	s.extents.push(s.extentHere(first, s.seq, false))
	block, _ := s.sizes.Get(first / 64)
	for i := range commits {
		for _, op := range commits[i].Ops {
			if p, ok := op.(*Publish); ok {
				block[p.Seq%64] = sizeClass(p.Message.Size() + len(p.Message.Sender))
				if p.Seq%64 == 63 || p.Seq == s.seq {
					s.sizes.Set(p.Seq/64, block)
					block = sizeBlock{}
				}
			}
		}
	}
}

// A Location is the frame that holds the messages from First to Last.
type Location struct {
	Index       uint64
	First, Last uint64
	Carried     bool
	Steady      time.Duration // when the frame was written
}

// Locate finds a message. It fails only for one that nobody is owed and the history has let go.
func (s *State) Locate(seq uint64) (at Location, ok bool) {
	e := s.extents.at(seq)
	return Location{e.index, e.first, e.last, e.carried, e.steady}, seq <= e.last && seq > 0
}

// Needs returns the oldest frame that holds a body, or the next frame if none does.
func (s *State) Needs() (index uint64, offset int64) {
	index, offset = s.index+1, s.logBytes
	for e := range s.extents.from(0) {
		if e.index < index {
			index, offset = e.index, e.offset
		}
		if !e.carried {
			break // the rest are in the log's order
		}
	}
	return index, offset
}

// LogBytes returns the size of all frames ever applied.
func (s *State) LogBytes() int64 { return s.logBytes }

// OffsetAfter returns about what LogBytes was after the frame at index.
func (s *State) OffsetAfter(index uint64) int64 {
	if e, ok := s.extents.search(func(e extent) bool { return !e.carried && e.index > index }); ok {
		return e.offset
	}
	return s.logBytes
}

// lastBefore returns the last message before the first extent of the history that passes.
func (s *State) lastBefore(passes func(extent) bool) uint64 {
	if e, ok := s.extents.search(func(e extent) bool { return e.first > s.floor && passes(e) }); ok {
		return e.first - 1
	}
	return s.seq
}

// SeqBefore returns the last message of the history that was stored before t, or the floor.
func (s *State) SeqBefore(t time.Time) uint64 {
	return s.lastBefore(func(e extent) bool { return e.wall >= t.UnixMicro() })
}

// FloorFor returns the floor that keeps the history within an age and a size of log.
func (s *State) FloorFor(now Time, age time.Duration, bytes int64) uint64 {
	return s.lastBefore(func(e extent) bool { return now.Steady-e.steady <= age && s.logBytes-e.offset <= bytes })
}

// HistoryBytes returns the size of the log from the history's start on.
func (s *State) HistoryBytes() int64 {
	_, offset := s.historyStart()
	return s.logBytes - offset
}

func (s *State) historyStart() (index uint64, offset int64) {
	for e := range s.extents.from(s.floor + 1) {
		return e.index, e.offset
	}
	return math.MaxUint64, s.logBytes
}

// Trim raises the history's floor to the last message of some frame.
type Trim struct {
	always
	Floor uint64
}

func (*Trim) kind() opKind          { return opTrim }
func (o *Trim) code(c *codec.Coder) { codec.Int(c, &o.Floor) }

func (o *Trim) apply(s *State) {
	s.floor = max(s.floor, o.Floor)
	s.history.Trim(s.floor)
}
