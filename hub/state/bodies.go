package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// A Stamp says when a message was first stored. It stays when the message is carried forward.
type Stamp struct {
	Epoch  uint64
	Steady time.Duration
	Wall   int64
}

// Stored is a message as the log has it.
type Stored struct {
	Stamp
	Origin  uint64
	Message message.Message

	reader codec.Coder // here so that reading allocates none
}

// Bodies finds the messages in one frame. Once shared, it never changes.
type Bodies struct {
	frame     []byte
	stamp     Stamp
	published []uint32 // where each Publish starts
	carried   []Carried
}

// Index makes b the bodies of a frame from the log, reusing its memory.
func (b *Bodies) Index(frame []byte) error {
	d := decoder{skim: true}
	return d.decode(frame, b)
}

// Len returns the number of messages.
func (b *Bodies) Len() int { return len(b.published) + len(b.carried) }

// Bytes returns about how much memory b holds.
func (b *Bodies) Bytes() int { return 200 + len(b.frame) + 4*len(b.published) + 56*len(b.carried) }

// Read fills in a message that shares the frame's bytes, and reports whether the frame has it.
func (b *Bodies) Read(at Location, seq uint64, into *Stored) bool {
	var coded []byte
	if at.Carried {
		i, ok := slices.BinarySearchFunc(b.carried, seq, func(c Carried, seq uint64) int { return cmp.Compare(c.Seq, seq) })
		if !ok {
			return false
		}
		into.Stamp, coded = b.carried[i].Stamp, b.carried[i].coded
	} else {
		if seq-at.First >= uint64(len(b.published)) {
			return false
		}
		into.Stamp, coded = b.stamp, b.frame[b.published[seq-at.First]:]
	}
	into.reader = codec.Reader(coded)
	codeBody(&into.reader, &into.Origin, &into.Message)
	return true
}

// Carried is a message on its way to a newer frame.
type Carried struct {
	Seq uint64
	Stamp
	coded []byte
}

// NewCarried copies a message for a [Carry].
func NewCarried(seq uint64, m *Stored) Carried {
	c := codec.Writer(make([]byte, 0, m.Message.Size()+32))
	codeBody(&c, &m.Origin, &m.Message)
	return Carried{seq, m.Stamp, c.Buffer()}
}

// code codes m by how it differs from the one before.
func (m *Carried) code(c *codec.Coder, before Carried) {
	step := Carried{m.Seq - before.Seq, Stamp{m.Epoch - before.Epoch, m.Steady - before.Steady, m.Wall - before.Wall}, m.coded}
	codec.Int(c, &step.Seq)
	codec.Int(c, &step.Epoch)
	codec.Int(c, &step.Steady)
	codec.Int(c, &step.Wall)
	c.View(&step.coded)
	*m = Carried{before.Seq + step.Seq, Stamp{before.Epoch + step.Epoch, before.Steady + step.Steady, before.Wall + step.Wall}, step.coded}
}
