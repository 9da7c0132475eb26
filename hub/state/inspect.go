package state

import "time"

// QueueInfo is a queue at one moment. Its slices must not be changed.
type QueueInfo struct {
	Name     string
	Settings QueueSettings
	Paused   bool

	// Ready includes those behind another message of their key; Delayed, those waiting for a retry.
	Ready, Leased, Delayed, Dead, Invalid int

	Consumers int
	Totals    Totals
	// OldestAge is filled in by whoever can read the body of message Oldest.
	OldestAge time.Duration
	Oldest    uint64
}

func (q *queue) info() QueueInfo {
	info := QueueInfo{
		Name: q.name, Settings: q.settings, Paused: q.paused, Consumers: q.consumers, Totals: q.totals,
		Ready: q.owed.Len() - q.leased - q.resting, Leased: q.leased, Delayed: q.delayed + q.resting,
	}
	info.Oldest, _ = q.owed.Min()
	if q.kind == named {
		info.Dead, info.Invalid = q.dead.owed.Len(), q.invalid.owed.Len()
	}
	return info
}

// Queue describes one queue.
func (s *State) Queue(name string) (QueueInfo, error) {
	q, err := s.queue(name)
	if err != nil {
		return QueueInfo{}, err
	}
	return q.info(), nil
}

// Queues lists the queues by name. It leaves out each one's parking queues,
// and [RefusedQueue] until something has been refused.
func (s *State) Queues() (infos []QueueInfo) {
	for _, q := range s.queues.Values() {
		if q.parent == nil && (q.kind != parking || q.totals.Added > 0) {
			infos = append(infos, q.info())
		}
	}
	return infos
}

// QueueName returns the name of the queue that a receipt refers to, or "" if it is gone.
func (s *State) QueueName(r Receipt) string {
	if q := s.queueByID[uint64(r.Queue)]; q != nil {
		return q.name
	}
	return ""
}

// Reprieved reports whether a receipt's queue owes its message with no ttl, as it does after a redrive.
func (s *State) Reprieved(r Receipt) bool {
	q := s.queueByID[uint64(r.Queue)]
	if q == nil || !q.owed.Has(r.Seq) {
		return false
	}
	t, _ := q.traits.Get(r.Seq)
	return t.expires == 0
}

// Owed is one message of a queue.
type Owed struct {
	Seq      uint64
	Attempts uint32
	Note     Note
}

// Peek returns up to limit of a queue's messages after the given one.
func (s *State) Peek(name string, after uint64, limit int) (messages []Owed, err error) {
	q, err := s.queue(name)
	if err != nil {
		return nil, err
	}
	for seq := range q.owed.From(after + 1) {
		if len(messages) == limit {
			break
		}
		t, _ := q.tries.Get(seq)
		messages = append(messages, Owed{seq, t.attempts, q.note(seq)})
	}
	return messages, nil
}
