package hub

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"iter"
	mathrand "math/rand/v2"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
	"github.com/hubbub-mq/hubbub/hub/where"
)

// A Wreck is what is whole in a damaged store.
type Wreck struct {
	// Checkpoint is the newest whole one, or nil.
	Checkpoint []byte
	// Frames yields the whole frames after an index, in order.
	Frames func(after uint64) iter.Seq2[store.Frame, error]
	// Lost reports whether a frame is missing.
	Lost func(index uint64) bool
}

// A Repair is the contents of a new store, made of a [Wreck].
//
// Up to the first hole after the checkpoint it is exact, but for the messages
// whose own frames are lost. What a frame after the hole meant depends on the
// frames in it, so of those only what stands alone is kept: messages, queues
// and records. Acknowledgements are not, and those messages come again.
type Repair struct {
	// The new store's first frame, and its checkpoint if it has one.
	First      uint64
	Checkpoint *store.Checkpoint
	State      []byte

	// Losses lists who was owed messages in the lost frames before the hole.
	Losses []state.Loss
	// ExactThrough is the last frame that was applied as it was.
	ExactThrough uint64
	// Once Frames has run: how many messages were taken from frames after the
	// hole, and the queues that had to be made anew for them.
	Republished int
	NewQueues   []string

	wreck   Wreck
	state   *state.State
	filters filterCache
}

// NewRepair works out what can be kept.
func NewRepair(w Wreck) (*Repair, error) {
	r := &Repair{wreck: w, state: state.New()}
	var err error
	if w.Checkpoint != nil {
		if r.state, err = state.Load(w.Checkpoint); err != nil {
			return nil, err
		}
	}
	s := r.state
	for frame, err := range w.Frames(s.Index()) {
		if err == nil && frame.Index != s.Index()+1 {
			break
		}
		if err == nil {
			_, err = s.Apply(frame.Index, frame.Data)
		}
		if err != nil {
			return nil, err
		}
	}
	r.Losses, r.ExactThrough = s.Forget(w.Lost), s.Index()
	needs, _ := s.Needs()
	if r.First = max(min(needs, s.Index()), 1); s.Index() == 0 {
		return r, nil
	}
	var saved bytes.Buffer
	err = s.Snapshot(state.Alone).Save(&saved)
	r.Checkpoint, r.State = &store.Checkpoint{Index: s.Index(), Needs: needs}, saved.Bytes()
	return r, err
}

// Frames yields the new store's log, from First on. It can run once.
func (r *Repair) Frames(yield func(store.Frame, error) bool) {
	next := r.First
	// A lost frame before the checkpoint is never read again, and needs only a place.
	padTo := func(index uint64) bool {
		for ; next < index; next++ {
			if !yield(store.Frame{Index: next}, nil) {
				return false
			}
		}
		return true
	}
	rewriter := r.newRewriter()
	for frame, err := range r.wreck.Frames(r.First - 1) {
		if !padTo(min(frame.Index, r.ExactThrough+1)) {
			return
		}
		if err == nil && frame.Index > r.ExactThrough {
			frame.Data, err = rewriter.rewrite(frame.Data)
		}
		if !yield(store.Frame{Index: next, Data: frame.Data}, err) || err != nil {
			return
		}
		next++
	}
	padTo(r.ExactThrough + 1)
}

// A rewriter turns the frames after a hole into frames that follow from the state before it.
type rewriter struct {
	*Repair
	header   state.Header
	last     map[string]state.Header // by node, to pass over frames that were appended twice
	acked    map[state.Receipt]bool  // by transactions, without their lease
	declared map[string]bool         // queues, maybe not yet applied
	builder  state.Builder
}

func (r *Repair) newRewriter() *rewriter {
	// An epoch of their own keeps the messages from taking over the ids of lost ones.
	header := state.Header{Node: defaultNode, Incarnation: 1, Epoch: mathrand.Uint64() | 1}
	w := &rewriter{Repair: r, header: header, last: map[string]state.Header{}, declared: map[string]bool{}, acked: map[state.Receipt]bool{}}
	for _, n := range r.state.Nodes() {
		w.last[n.Name] = state.Header{Incarnation: n.Incarnation, Number: n.Number}
		w.header.Node, w.header.Incarnation = n.Name, n.Incarnation+1
	}
	w.builder.Add(&state.Start{Secret: []byte(rand.Text())})
	return w
}

func (w *rewriter) rewrite(frame []byte) ([]byte, error) {
	header, commits, err := state.Decode(frame)
	if err != nil {
		return nil, err
	}
	if last := w.last[header.Node]; cmp.Or(cmp.Compare(header.Incarnation, last.Incarnation), cmp.Compare(header.Number, last.Number)) > 0 {
		w.last[header.Node] = header
		for _, c := range commits {
			w.keep(c.Ops)
		}
	}
	w.header.Number++
	w.header.Time = header.Time
	rewritten := w.builder.Seal(w.header)
	_, err = w.state.Apply(w.state.Index()+1, rewritten)
	return rewritten, err
}

// keep adds the part of a commit that does not refer to earlier frames.
func (w *rewriter) keep(ops []state.Op) {
	// Of two transactions that acknowledge one message, only one can have taken effect.
	for _, op := range ops {
		if ack, ok := op.(*state.Settle); ok && ack.Strict {
			message := state.Receipt{Queue: ack.Queue, Seq: ack.Seq}
			if w.acked[message] {
				return
			}
			w.acked[message] = true
		}
	}
	var kept []state.Op
	for _, op := range ops {
		switch op := op.(type) {
		case *state.Publish:
			if op.Transient {
				continue
			}
			w.reroute(op)
		case *state.PutQueue:
			op.Hold, w.declared[op.Name] = false, true
		case *state.PutRecord:
			op.Compare = false
		case *state.Once, *state.DeleteQueue, *state.Purge, *state.Pause:
		default:
			continue
		}
		kept = append(kept, op)
	}
	if len(kept) > 0 {
		w.builder.Add(kept...)
	}
}

func (w *rewriter) reroute(p *state.Publish) {
	p.Origin, p.PacketID, p.Verdicts = 0, 0, nil
	w.Republished++
	if name, direct := strings.CutPrefix(p.Message.Topic, QueuePrefix); direct && p.Refusal.Reason == "" {
		if _, err := w.state.Queue(name); err != nil && !w.declared[name] && CheckName("queue", name) == nil {
			w.builder.Add(&state.PutQueue{Name: name, Settings: QueueSettings{Lease: DefaultLease, MaxAttempts: DefaultMaxAttempts}})
			w.declared[name], w.NewQueues = true, append(w.NewQueues, strings.Clone(name))
		}
	}
	for _, b := range w.state.AppendBindings(nil, p.Message.Topic) {
		if b.Where != "" {
			p.Verdicts = append(p.Verdicts, w.filters.judge(b, &where.Input{Message: &p.Message}))
		}
	}
}
