package hublink

import (
	"context"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// PositionKind is the kind of the records that hold positions, under their bridges' names.
const PositionKind = "bridge position"

// A position is what a hub has stored from the other end of a bridge. It is
// committed together with the messages, which is what makes them cross exactly once.
//
// It is a set and not a high-water mark, since a redriven message is older than those before it.
type position struct {
	hub    string
	epoch  uint64
	bridge string // the name that the dialling hub has for it
	notice string // starts with its time
	// commits makes each value differ from all before, so that a link that was replaced can commit no more.
	commits uint64
	stored  seqset.Set // of the messages that the sender may not have settled yet
	// A store that is put back from a copy of its files keeps its epoch, and uses its numbers again. These give it away.
	highest uint64 // of all that were stored
	latest  int64  // no message in stored has a later time, in microseconds

	name  string
	role  string // the other hub's: dialling or answering
	value []byte // the record as committed; nil if there is none
}

func (p *position) code(c *codec.Coder) {
	c.String(&p.hub)
	codec.Int(c, &p.epoch)
	c.String(&p.bridge)
	c.String(&p.notice)
	codec.Int(c, &p.commits)
	p.stored.Code(c)
	codec.Int(c, &p.highest)
	codec.Int(c, &p.latest)
}

func loadPosition(h *hub.Hub, name string) (*position, error) {
	p := &position{name: name}
	var found bool
	if p.value, found = h.Record(PositionKind, name); !found {
		return p, nil
	}
	r := codec.Reader(p.value)
	p.code(&r)
	return p, r.Err()
}

// Notice returns what a bridge has last found out about either hub's having been wiped or restored.
func Notice(h *hub.Hub, name string) string {
	p, _ := loadPosition(h, name)
	return p.notice
}

// after returns the position that follows p once the sender has settled all
// below floor, and those of seqs that have no refusal are stored.
func (p *position) after(floor uint64, seqs []uint64, messages []message.Message, refusals []error) *position {
	next := *p
	next.commits++
	next.stored = seqset.Set{}
	for seq := range p.stored.From(floor) {
		next.stored.Add(seq)
	}
	if next.stored.Len() == 0 {
		next.latest = 0
	}
	for i, seq := range seqs {
		if refusals[i] == nil {
			next.stored.Add(seq)
			next.highest, next.latest = max(next.highest, seq), max(next.latest, messages[i].Time.UnixMicro())
		}
	}
	return &next
}

// change returns what commits p, provided that the record is still the one that p came from.
func (p *position) change() hub.RecordChange {
	w := codec.Writer(nil)
	p.code(&w)
	previous := p.value
	p.value = w.Buffer()
	return hub.RecordChange{Record: hub.Record{Kind: PositionKind, Name: p.name, Value: p.value}, Compare: true, Previous: previous}
}

// meet starts afresh if peer is not the store that p counts the messages of, and says so.
func (p *position) meet(peer greeting, role string) {
	switch p.role = role; {
	case p.value == nil:
	case p.hub != peer.Hub:
		p.report("the %s hub was wiped or replaced: it was %s and is %s. What it had not yet sent is lost", role, p.hub, peer.Hub)
	case p.epoch != peer.Epoch:
		p.report(restored, role)
	case peer.Seq < p.highest:
		p.report(restored, role)
		p.highest = peer.Seq // stored stays, as a node of a cluster that lags looks the same
		return
	default:
		return
	}
	p.hub, p.epoch = peer.Hub, peer.Epoch
	p.stored, p.highest = seqset.Set{}, 0
}

const restored = "the %s hub was restored or repaired. What it had sent since its backup may come again, and what it had taken in since is lost"

// mistakes reports whether p has m's number from another message, which it must have if m is later than them all.
func (p *position) mistakes(seq uint64, m *message.Message) bool {
	return p.stored.Has(seq) && m.Time.UnixMicro() > p.latest
}

// forget drops the numbers from first on, which the sender uses again.
func (p *position) forget(first uint64) {
	kept := p.stored.Clone()
	for seq := range p.stored.From(first) {
		kept.Remove(seq)
	}
	p.stored, p.highest = *kept, first-1
}

func (p *position) report(format string, args ...any) {
	p.notice = time.Now().UTC().Format(time.RFC3339) + ": " + fmt.Sprintf(format, args...)
}

// claim commits p, after which no earlier link can commit.
func (p *position) claim(ctx context.Context, conn *hub.Conn) error {
	p.commits++
	_, err := conn.Relay(ctx, nil, nil, func(int) hub.RecordChange { return p.change() })
	return err
}
