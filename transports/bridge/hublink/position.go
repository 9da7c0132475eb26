package hublink

import (
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// A position is what a hub has stored from the other end of a bridge. It is
// committed together with the messages, which is what makes them cross exactly once.
type position struct {
	record
	from storeID
	held mark // of the newest batch
	// stored has each message's number until the sender says that it no longer owes it.
	// It is a set and not a high-water mark, since a redriven message is older than those before it.
	stored seqset.Set

	bridge string // the name that the dialling hub has for it
	notice string // starts with its time
}

// A storeID tells a hub from one that was wiped, and by its epoch from one that was restored or repaired.
type storeID struct {
	Hub   string `json:"hub"`
	Epoch uint64 `json:"epoch"`
}

func storeOf(h *hub.Hub) storeID {
	epoch, _ := h.Cursor().Parts()
	return storeID{h.ID(), epoch}
}

func (s *storeID) code(c *codec.Coder) {
	c.String(&s.Hub)
	codec.Int(c, &s.Epoch)
}

func (p *position) code(c *codec.Coder) {
	p.from.code(c)
	codeMark(c, &p.held)
	p.stored.Code(c)
	c.String(&p.bridge)
	c.String(&p.notice)
}

func loadPosition(h *hub.Hub, name string) (*position, error) {
	p := new(position)
	return p, p.load(h, PositionKind, name, p.code)
}

// Notice returns what a bridge has last found out about either hub's having been wiped or restored.
func Notice(h *hub.Hub, name string) string {
	p, _ := loadPosition(h, name)
	return p.notice
}

// with returns the position that follows p once those of seqs that have no refusal are stored.
func (p *position) with(seqs []uint64, refusals []error) *position {
	next := *p
	next.stored = *p.stored.Clone()
	for i, seq := range seqs {
		if refusals[i] == nil {
			next.stored.Add(seq)
		}
	}
	return &next
}

func notice(format string, args ...any) string {
	return time.Now().UTC().Format(time.RFC3339) + ": " + fmt.Sprintf(format, args...)
}
