package state

import (
	"iter"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/topic"
)

type retainedValue struct {
	seq     uint64
	expires time.Duration // steady time
	qos     uint8
}

func (s *State) retain(p *Publish) {
	m := &p.Message
	s.clearRetained(m.Topic)
	if len(m.Body) == 0 {
		return
	}
	name, v := strings.Clone(m.Topic), retainedValue{p.Seq, s.expiry(m.TTL), m.QoS()}
	s.retained.Set(name, v)
	s.pinned.Add(v.seq)
	s.indexRetained(name, v)
}

func (s *State) indexRetained(name string, v retainedValue) {
	s.retainedBytes += len(name)
	if v.expires != 0 {
		s.retainedBySeq[v.seq] = name
		s.steadyTimers.set(timer{due: v.expires, kind: retainedExpires, seq: v.seq})
	}
}

func (s *State) clearRetained(name string) {
	v, ok := s.retained.Delete(name)
	if !ok {
		return
	}
	s.pinned.Remove(v.seq)
	s.retainedBytes -= len(name)
	if v.expires != 0 {
		delete(s.retainedBySeq, v.seq)
		s.steadyTimers.stop(timer{due: v.expires, kind: retainedExpires, seq: v.seq})
	}
}

// scanRetained visits the values that match filter, by topic. It looks at up
// to limit topics from the given one on, and returns the next if there are more.
func (s *State) scanRetained(filter, from string, limit int, visit func(retainedValue)) (next string) {
	prefix := topic.Prefix(filter)
	next = max(prefix, from)
	for more := true; more && limit > 0; more = next != "" {
		pivot, misses := next, 0
		next = ""
		s.retained.Ascend(pivot, func(name string, v retainedValue) bool {
			switch limit--; {
			case !strings.HasPrefix(name, prefix) || prefix == filter && name != filter:
				return false
			case limit < 0:
				next = name
			case topic.Match(filter, name):
				visit(v)
				misses = 0
			case misses == topic.SkipAfter:
				next = topic.Skip(filter, name)
				return false
			default:
				misses++
			}
			return next == ""
		})
	}
	return next
}

// AppendRetained appends the retained messages that match filter, among up to
// limit topics from the given one on. If there are more, next is the first of them.
func (s *State) AppendRetained(dst []uint64, filter, from string, limit int) (seqs []uint64, next string) {
	next = s.scanRetained(filter, from, limit, func(v retainedValue) { dst = append(dst, v.seq) })
	return dst, next
}

// RetainedTopics yields the topics that have a value now, whenever it is run. Like Snapshot, it is a write.
func (s *State) RetainedTopics() iter.Seq[string] {
	frozen := s.retained.Copy()
	return func(yield func(string) bool) {
		frozen.Scan(func(name string, _ retainedValue) bool { return yield(name) })
	}
}
