package state

import (
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A delayedMessage is stored and not yet routed. When it is due a node
// publishes it again, so that it gets its cursor and its queues then.
type delayedMessage struct {
	due    time.Duration // steady time
	direct bool          // sent to one queue by name
	queues []uint64      // whose counts include it meanwhile
}

func (d *delayedMessage) code(c *codec.Coder) {
	codec.Int(c, &d.due)
	c.Flags(&d.direct)
	codec.Slice(c, &d.queues, codec.Int)
}

func (s *State) delay(p *Publish) {
	d := delayedMessage{due: s.now.Steady + p.Message.Delay, direct: strings.HasPrefix(p.Message.Topic, QueuePrefix)}
	for _, t := range p.targets {
		if t.queue.kind == named || d.direct {
			d.queues = append(d.queues, t.queue.id)
		}
	}
	s.delayed.Set(p.Seq, d)
	s.pinned.Add(p.Seq)
	s.timeDelayed(p.Seq, d)
}

func (s *State) timeDelayed(seq uint64, d delayedMessage) {
	s.wakeTimers.set(timer{due: d.due, kind: delayEnds, seq: seq})
	s.countDelayed(d, 1)
}

func (s *State) countDelayed(d delayedMessage, n int) {
	for _, id := range d.queues {
		if q := s.queueByID[id]; q != nil {
			q.delayed += n
		}
	}
}

func (s *State) undelay(seq uint64) {
	d, _ := s.delayed.Delete(seq)
	s.pinned.Remove(seq)
	s.wakeTimers.stop(timer{due: d.due, kind: delayEnds, seq: seq})
	s.countDelayed(d, -1)
}

// dropDelayed drops the delayed messages that were sent to q by name.
func (s *State) dropDelayed(q *queue, counter *uint64) {
	if q.delayed == 0 {
		return
	}
	seqs, all := s.delayed.KeyValues()
	for i, d := range all {
		if d.direct && slices.Contains(d.queues, q.id) {
			s.undelay(seqs[i])
			q.totals.Dropped++
			*counter++
		}
	}
}

// UntilWake returns how long after now a delayed message is due, or [Forever].
func (s *State) UntilWake(now Time) time.Duration { return s.wakeTimers.until(now.Steady) }

// Due returns up to limit delayed messages that are due, the earliest first.
func (s *State) Due(now Time, limit int) (seqs []uint64) {
	for t := range s.wakeTimers.all {
		if t.due > now.Steady || len(seqs) == limit {
			break
		}
		seqs = append(seqs, t.seq)
	}
	return seqs
}

// Wake forgets a delayed message, in the commit that publishes it again.
type Wake struct{ Seq uint64 }

func (*Wake) kind() opKind          { return opWake }
func (o *Wake) code(c *codec.Coder) { codec.Int(c, &o.Seq) }
func (o *Wake) apply(s *State)      { s.undelay(o.Seq) }

func (o *Wake) check(s *State) error {
	if _, ok := s.delayed.Get(o.Seq); !ok {
		return code.Conflict
	}
	return nil
}
