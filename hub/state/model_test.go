package state

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A model follows what clients are told, and knows nothing of how the state
// works. For each queue it keeps the books: every accepted message is still
// there (waiting, leased, dead or invalid), or was acknowledged, or was counted as dropped.
type model struct {
	*testing.T
	seen   map[string]int
	books  map[string]*books // by queue; a queue's parking queues share them
	bodies map[uint64]string
	keys   map[uint64]string
	ids    map[[2]string]time.Duration
	woken  map[uint64]bool // delayed messages that were published again
}

type books struct {
	id      uint32 // of the queue; its parking queues have the next two
	topics  []string
	copies  map[uint64]int // how many times each message is owed
	dropped uint64
	holders map[[2]uint64]uint32 // the latest lease of each message in each of the three queues
	// Keys keep their order only until someone redrives or rewinds.
	reordered bool
	lastOfKey map[string]uint64
}

func newModel(t *testing.T, seen map[string]int) *model {
	return &model{t, seen, map[string]*books{}, map[uint64]string{}, map[uint64]string{}, map[[2]string]time.Duration{}, map[uint64]bool{}}
}

func family(name string) string {
	name, _, _ = strings.Cut(name, ":")
	return name
}

func (m *model) booksOf(r Receipt) *books {
	for _, b := range m.books {
		if b.id != 0 && r.Queue >= b.id && r.Queue <= b.id+2 {
			return b
		}
	}
	return nil
}

func (m *model) follow(s *State, out *Outcome) {
	m.seen["ignored"] += count(out.Ignored)
	for _, c := range out.Commits {
		for _, op := range c.Ops {
			if p, ok := op.(*Publish); ok {
				m.bodies[p.Seq], m.keys[p.Seq] = string(p.Message.Body), p.Message.Key
			}
			if _, ok := op.(*Settle); ok && c.Err != nil {
				m.seen["stale"]++
			}
			if c.Took() {
				m.took(s, op)
			}
		}
	}
	for name, b := range m.books {
		m.audit(s, name, b)
	}
	for _, l := range out.Leases {
		m.leased(l)
	}
}

func (m *model) took(s *State, op Op) {
	switch op := op.(type) {
	case *PutQueue:
		if op.Created {
			m.books[op.Name] = &books{copies: map[uint64]int{}, holders: map[[2]uint64]uint32{}, lastOfKey: map[string]uint64{}}
		}
		m.books[op.Name].topics = op.Settings.Topics
	case *DeleteQueue:
		delete(m.books, op.Name)
	case *Publish:
		m.published(s, op)
	case *Settle:
		m.settled(op)
	case *Refill:
		b := m.books[op.Name]
		b.copies[op.Messages[0].Seq] += op.Count
		b.reordered = true
	case *Redrive:
		m.books[family(op.Name)].reordered = true
		m.seen["redriven"] += op.Count
	case *Wake:
		m.woken[op.Seq] = true
	case *Carry:
		m.seen["carried"] += len(op.Messages)
	}
}

func (m *model) published(s *State, p *Publish) {
	msg := &p.Message
	if id := [2]string{msg.Topic, msg.ID}; msg.ID != "" && !p.Forced {
		at, seen := m.ids[id]
		if want := seen && s.now.Running-at <= MemorySpan; p.Duplicate != want {
			m.Fatalf("message %d: duplicate is %v, want %v", p.Seq, p.Duplicate, want)
		}
		if m.seen["duplicate"] += count(p.Duplicate); !p.Duplicate {
			m.ids[id] = s.now.Running
		}
	}
	for name, b := range m.books {
		direct := msg.Topic == QueuePrefix+name
		bound := slices.ContainsFunc(b.topics, func(f string) bool { return topic.Match(f, msg.Topic) })
		if !p.Duplicate && (direct || bound && msg.Delay == 0) {
			b.copies[p.Seq]++
		}
	}
}

func (m *model) settled(op *Settle) {
	b := m.booksOf(op.Receipt)
	if b == nil || op.repeated {
		return
	}
	if b.holders[[2]uint64{uint64(op.Queue), op.Seq}] != op.Lease {
		m.Fatalf("a stale receipt for message %d was honoured", op.Seq)
	}
	if op.Verb == Ack {
		b.copies[op.Seq]--
		m.seen["ack"]++
	}
}

func (m *model) leased(l Lease) {
	b := m.booksOf(l.Receipt)
	if b == nil {
		return
	}
	b.holders[[2]uint64{uint64(l.Queue), l.Seq}] = l.Lease
	if key := m.keys[l.Seq]; key != "" && l.Queue == b.id && !b.reordered {
		if l.Seq < b.lastOfKey[key] {
			m.Fatalf("message %d was leased after %d of the same key", l.Seq, b.lastOfKey[key])
		}
		b.lastOfKey[key] = l.Seq
		m.seen["keyed lease"]++
	}
}

func (m *model) audit(s *State, name string, b *books) {
	q, _ := s.queue(name)
	b.id = uint32(q.id)
	m.seen["dead"] += q.dead.owed.Len()
	m.seen["invalid"] += q.invalid.owed.Len()
	held := map[uint64]int{}
	var dropped, missing uint64
	for _, q := range []*queue{q, q.dead, q.invalid} {
		dropped += q.totals.Dropped
		for seq := range q.owed.From(0) {
			held[seq]++
		}
	}
	for seq, n := range held {
		if n > b.copies[seq] {
			m.Fatalf("%q owes message %d, which it never took or which was acknowledged", name, seq)
		}
	}
	for seq, n := range b.copies {
		d, delayed := s.delayed.Get(seq)
		switch {
		case delayed && slices.Contains(d.queues, q.id):
			continue
		case m.woken[seq], held[seq] > 0 && b.reordered: // two copies of a rewound message merge when they meet
		case b.reordered: // and may then be dropped as one
			missing += uint64(min(n, 1))
		default:
			missing += uint64(n - held[seq])
		}
		if b.copies[seq] = held[seq]; held[seq] == 0 {
			delete(b.copies, seq)
		}
	}
	if missing > dropped-b.dropped || missing < dropped-b.dropped && !b.reordered {
		m.Fatalf("frame %d: %d messages left %q unacknowledged, and %d were counted as dropped", s.index, missing, name, dropped-b.dropped)
	}
	m.seen["dropped"] += int(missing)
	b.dropped = dropped
}
