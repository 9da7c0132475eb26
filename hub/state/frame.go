package state

import (
	"fmt"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Version is the format of frames and checkpoints that this code writes, and the newest it reads.
const Version = 1

func codeVersion(c *codec.Coder, what string) error {
	version := Version
	if codec.Int(c, &version); version > Version {
		return fmt.Errorf("%s has format version %d and this hubbub reads up to %d; run a newer hubbub", what, version, Version)
	}
	return nil
}

// A Header names a frame. Apply takes only the next number of a node's current
// incarnation, so a frame that is appended twice takes effect once.
type Header struct {
	Node        string
	Incarnation uint64 // rises each time the node starts
	Number      uint64 // from 1 in each incarnation
	Epoch       uint64
	Time        Time
}

func (h *Header) code(c *codec.Coder) error {
	if err := codeVersion(c, "a frame"); err != nil {
		return err
	}
	c.StringView(&h.Node)
	codec.Int(c, &h.Incarnation)
	codec.Int(c, &h.Number)
	codec.Int(c, &h.Epoch)
	h.Time.code(c)
	return c.Err()
}

// An Op is one change of state. Its exported fields are its arguments, except
// for those that are marked as results, which Apply sets.
type Op interface {
	kind() opKind
	code(*codec.Coder)
	// check says whether the op can take effect, and changes no state.
	check(*State) error
	// apply runs only if all ops of the commit passed their checks.
	apply(*State)
}

// always is the check of an op that cannot fail.
type always struct{}

func (always) check(*State) error { return nil }

// The numbers are part of the stored format.
type opKind uint8

const (
	opStart opKind = iota + 1
	opExpire
	opOnce
	opPublish
	opWake
	opAnnounce
	opSettle
	opConsume
	opCredit
	opCancel
	opPutQueue
	opDeleteQueue
	opPause
	opPurge
	opRedrive
	opRefill
	opConnect
	opDisconnect
	opEvict
	opSubscribe
	opUnsubscribe
	opHandshake
	opPresence
	opPutRecord
	opTrim
	opCarry
	opCrossCheck
	opKinds
)

var newOp = [opKinds]func() Op{
	opStart: fresh[Start], opExpire: fresh[Expire], opOnce: fresh[Once], opPublish: fresh[Publish],
	opWake: fresh[Wake], opAnnounce: fresh[Announce], opSettle: fresh[Settle], opConsume: fresh[Consume],
	opCancel: fresh[Cancel], opPutQueue: fresh[PutQueue], opDeleteQueue: fresh[DeleteQueue],
	opPause: fresh[Pause], opPurge: fresh[Purge], opRedrive: fresh[Redrive], opRefill: fresh[Refill],
	opConnect: fresh[Connect], opDisconnect: fresh[Disconnect], opEvict: fresh[Evict],
	opSubscribe: fresh[Subscribe], opUnsubscribe: fresh[Unsubscribe], opHandshake: fresh[Handshake],
	opPresence: fresh[Presence], opPutRecord: fresh[PutRecord], opTrim: fresh[Trim], opCarry: fresh[Carry],
	opCrossCheck: fresh[CrossCheck], opCredit: fresh[Credit],
}

func fresh[T any, P interface {
	*T
	Op
}]() Op {
	return P(new(T))
}

// A Builder packs commits into a frame. Its zero value is empty.
type Builder struct{ commits codec.Coder }

// Add appends one commit: ops that take effect together or not at all.
func (b *Builder) Add(ops ...Op) {
	b.commits.Len(len(ops))
	for _, op := range ops {
		kind := op.kind()
		codec.Int(&b.commits, &kind)
		op.code(&b.commits)
	}
}

// Len returns the size of the commits so far.
func (b *Builder) Len() int { return len(b.commits.Buffer()) }

// Truncate takes back the commits that were added since Len returned n.
func (b *Builder) Truncate(n int) { b.commits = codec.Writer(b.commits.Buffer()[:n]) }

// Seal returns the frame and empties b.
func (b *Builder) Seal(h Header) []byte {
	c := codec.Writer(make([]byte, 0, 64+len(h.Node)+b.Len()))
	_ = h.code(&c) // only reading fails
	frame := append(c.Buffer(), b.commits.Buffer()...)
	b.Truncate(0)
	return frame
}
