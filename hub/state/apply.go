package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// An Outcome is what a frame did. It is valid until the next Apply.
type Outcome struct {
	Header Header
	// Ignored is set for a repeated frame, or one from an incarnation that has ended.
	Ignored bool

	Commits []Commit
	Bodies  *Bodies

	Leases   []Lease   // new, in the order in which to deliver them
	Backlogs []Backlog // one for each online session whose queue changed
	Ended    []Ending

	// Reconfigured is set if a queue's settings, a record or the set of live nodes changed.
	Reconfigured bool
}

// A Commit is a list of ops and what became of it.
type Commit struct {
	Ops []Op
	// Err, if set, is why Ops[Failed] was refused. Then no op took effect.
	Err    error
	Failed int
	// Repeated is set if the commit's [Once] was seen before. Then no op took effect.
	Repeated bool
}

// Took reports whether the commit took effect.
func (c *Commit) Took() bool { return c.Err == nil && !c.Repeated }

// An Ending reports that a consumer or a session's connection was ended for it.
type Ending struct {
	Taker uint64
	Err   error
}

// frameOverhead is about what the log spends on a frame besides its bytes.
const frameOverhead = 64

// Apply takes the frame at the next index. An error means that this code
// cannot read it, and leaves the state as it was.
func (s *State) Apply(index uint64, frame []byte) (*Outcome, error) {
	if index != s.index+1 {
		return nil, fmt.Errorf("frame %d follows frame %d: the log has a hole", index, s.index)
	}
	if err := s.frame.decode(frame, new(Bodies)); err != nil {
		return nil, fmt.Errorf("frame %d: %w", index, err)
	}
	header, out := s.frame.header, &s.out
	*out = Outcome{
		Header: header, Bodies: s.frame.bodies,
		Leases: out.Leases[:0], Backlogs: out.Backlogs[:0], Ended: out.Ended[:0],
	}
	s.index = index
	if out.Ignored = !s.admit(header); !out.Ignored {
		first := s.seq + 1
		out.Commits = s.frame.commits
		for i := range out.Commits {
			s.commit(&out.Commits[i])
		}
		s.addExtent(first, out.Commits)
		s.dispatch()
	}
	s.logBytes += int64(len(frame)) + frameOverhead
	return out, nil
}

func (s *State) commit(c *Commit) {
	// A message is numbered whatever becomes of it, so that its number says where it is in its frame.
	for _, op := range c.Ops {
		if p, ok := op.(*Publish); ok {
			s.seq++
			p.Seq = s.seq
		}
	}
	if !s.author.Live { // it ended earlier in this frame, and nobody would clean up after it
		c.Err = code.Unavailable.Errorf("the node is stopping; try again in a moment")
		return
	}
	s.commits++
	s.targets = s.targets[:0]
	for i, op := range c.Ops {
		if err := op.check(s); errors.Is(err, errRepeated) {
			c.Repeated = true
			return
		} else if err != nil {
			c.Err, c.Failed = err, i
			if p, ok := op.(*Publish); ok {
				p.refused(s, err)
			}
			return
		}
	}
	for _, op := range c.Ops {
		op.apply(s)
	}
}

// stir notes that q may have something to hand out at the end of the frame.
func (s *State) stir(q *queue) {
	if !q.stirred {
		q.stirred = true
		s.stirred = append(s.stirred, q)
	}
}

// dispatch leases what is ready to those who wait. It runs once a frame, so
// that a consumer who asks for a batch gets all that arrived together.
func (s *State) dispatch() {
	// The order of routing differs after a checkpoint is loaded, and must not matter.
	slices.SortFunc(s.stirred, func(a, b *queue) int { return cmp.Compare(a.id, b.id) })
	spare := maxAdvance
	for i := 0; i < len(s.stirred); i++ { // serving one queue can stir another
		q := s.stirred[i]
		if q.kind == private {
			spare -= s.serveSession(q.session, spare)
		} else {
			s.serveConsumers(q)
		}
		q.stirred = false
	}
	clear(s.stirred)
	s.stirred = s.stirred[:0]
}
