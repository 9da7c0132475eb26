package state

import (
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Carry replaces the extents from First to Last, all below the history's
// floor, by a copy of the messages in them that are still owed. Their old
// frames are then free to be purged.
//
// Below the floor a message can stop being owed and can never start, so a list
// that was complete when it was drawn up still is.
type Carry struct {
	Number      uint64 // how many came before: a plan holds only while nobody else has carried
	First, Last uint64
	Messages    []Carried // in rising order
}

func (*Carry) kind() opKind { return opCarry }

func (o *Carry) code(c *codec.Coder) {
	codec.Int(c, &o.Number)
	codec.Int(c, &o.First)
	codec.Int(c, &o.Last)
	var before Carried
	codec.Slice(c, &o.Messages, func(c *codec.Coder, m *Carried) {
		m.code(c, before)
		before = *m
	})
}

func (o *Carry) check(s *State) error {
	if o.Number != s.carries || o.Last > s.floor {
		return code.Conflict
	}
	return nil
}

func (o *Carry) apply(s *State) {
	s.carries++
	s.extents.remove(o.First, o.Last)
	needed := map[uint64]bool{}
	for _, m := range o.Messages {
		needed[m.Seq/64] = true
	}
	for _, block := range keysBetween(&s.sizes, o.First/64, o.Last/64) {
		if !needed[block] && s.extents.at(block*64+63).last < max(block*64, 1) {
			s.sizes.Delete(block)
		}
	}
	if n := len(o.Messages); n > 0 {
		s.extents.fill(s.extentHere(o.Messages[0].Seq, o.Messages[n-1].Seq, true))
	}
}
