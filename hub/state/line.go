package state

import "github.com/hubbub-mq/hubbub/hub/seqset"

// A line is the messages of one key. Only its head can be ready or leased.
type line struct {
	head    uint64
	waiting *seqset.Set // nil until there is a second
}

func (l *line) wait(seq uint64) {
	if l.waiting == nil {
		l.waiting = new(seqset.Set)
	}
	l.waiting.Add(seq)
}

func (q *queue) setLine(key uint64, l line) {
	if q.lines == nil {
		q.lines = map[uint64]line{}
	}
	q.lines[key] = l
}

// joinLine reports whether seq is now the head of its key's line.
func (q *queue) joinLine(key, seq uint64) bool {
	l, exists := q.lines[key]
	switch _, tried := q.tries.Get(l.head); {
	case !exists:
		l.head = seq
	case seq < l.head && !tried: // redriven or rewound, and so older
		q.ready.Remove(l.head)
		l.wait(l.head)
		l.head = seq
	default:
		l.wait(seq)
	}
	q.setLine(key, l)
	return l.head == seq
}

func (s *State) leaveLine(q *queue, key, seq uint64) {
	l := q.lines[key]
	switch {
	case seq != l.head:
		l.waiting.Remove(seq)
	case l.waiting == nil || l.waiting.Len() == 0:
		if delete(q.lines, key); len(q.lines) == 0 {
			q.lines = nil // a map never shrinks
		}
	default:
		l.head, _ = l.waiting.Min()
		l.waiting.Remove(l.head)
		q.lines[key] = l
		s.makeReady(q, l.head)
	}
}
