package state

import (
	"cmp"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A decoder reads a frame. Its ops are valid until it reads the next.
type decoder struct {
	skim    bool // keep no ops: only the bodies are wanted
	c       codec.Coder
	header  Header
	commits []Commit
	bodies  *Bodies

	ops        []Op
	publishes  slab[Publish]
	settles    slab[Settle]
	handshakes slab[Handshake]
}

func (d *decoder) decode(frame []byte, bodies *Bodies) error {
	d.c, d.commits = codec.Reader(frame), d.commits[:0]
	d.reuseOps()
	if err := d.header.code(&d.c); err != nil {
		return err
	}
	d.bodies = bodies
	*bodies = Bodies{frame, Stamp{d.header.Epoch, d.header.Time.Steady, d.header.Time.Wall}, bodies.published[:0], bodies.carried[:0]}
	for len(d.c.Buffer()) > 0 {
		first := len(d.ops)
		for n := d.c.Len(0); n > 0 && d.c.Err() == nil; n-- {
			d.decodeOp()
		}
		if d.skim {
			d.reuseOps()
		} else {
			d.commits = append(d.commits, Commit{Ops: d.ops[first:]})
		}
	}
	slices.SortFunc(d.bodies.carried, func(a, b Carried) int { return cmp.Compare(a.Seq, b.Seq) })
	return d.c.Err()
}

func (d *decoder) reuseOps() {
	d.ops = d.ops[:0]
	d.publishes.reset()
	d.settles.reset()
	d.handshakes.reset()
}

func (d *decoder) decodeOp() {
	var op Op
	var kind opKind
	switch codec.Int(&d.c, &kind); {
	case kind == opPublish:
		d.bodies.published = append(d.bodies.published, uint32(len(d.bodies.frame)-len(d.c.Buffer())))
		op = d.publishes.next()
	case kind == opSettle:
		op = d.settles.next()
	case kind == opHandshake:
		op = d.handshakes.next()
	case kind > 0 && kind < opKinds:
		op = newOp[kind]()
	default:
		d.c.Fail()
		return
	}
	op.code(&d.c)
	if carry, ok := op.(*Carry); ok {
		d.bodies.carried = append(d.bodies.carried, carry.Messages...)
	}
	d.ops = append(d.ops, op)
}

// A slab hands out the ops that come by the thousand without allocating each.
type slab[T any] struct{ items []T }

// reset also lets go of the frame that the items point into.
func (s *slab[T]) reset() {
	clear(s.items)
	s.items = s.items[:0]
}

func (s *slab[T]) next() *T {
	s.items = slices.Grow(s.items, 1)[:len(s.items)+1]
	return &s.items[len(s.items)-1]
}

// Decode returns a frame's header and commits without applying them.
func Decode(frame []byte) (Header, []Commit, error) {
	var d decoder
	err := d.decode(frame, new(Bodies))
	return d.header, d.commits, err
}
