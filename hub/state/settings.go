package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

const (
	// RefusedQueue holds the newest of the messages that were refused at the door.
	RefusedQueue = "hub:invalid"
	maxRefused   = 10_000

	// DeadSuffix and InvalidSuffix name each queue's two parking queues.
	DeadSuffix    = ":dead"
	InvalidSuffix = ":invalid"

	// DefaultLease is how long a consumer has for a message unless someone says otherwise.
	DefaultLease = 30 * time.Second
)

// QueueSettings is what a user decides about a queue.
type QueueSettings struct {
	Topics      []string // filters; with none, the queue gets only what is sent to it by name
	Lease       time.Duration
	MaxAttempts int
	Retry       []time.Duration // the wait after each failed attempt; the last one repeats
	Where       string          // a CEL expression that messages on Topics must pass
	TTL         time.Duration   // for messages that arrive from now on

	// A queue that holds MaxMessages refuses more, or with DropOldest drops the oldest that is ready.
	MaxMessages int
	DropOldest  bool

	// Relay is for a bridge, which keeps all messages in one order and waits
	// out any outage: the queue ignores keys, and counts no attempt.
	Relay bool

	// Webhook belongs to the webhook adapter. It holds secrets.
	Webhook []byte
}

// RetryAfter returns the wait after the given attempt, counted from 1, has failed.
func (q *QueueSettings) RetryAfter(attempt int) time.Duration {
	if len(q.Retry) == 0 {
		return 0
	}
	return q.Retry[min(max(attempt, 1), len(q.Retry))-1]
}

func (q *QueueSettings) code(c *codec.Coder) {
	codec.Slice(c, &q.Topics, (*codec.Coder).String)
	codec.Int(c, &q.Lease)
	codec.Int(c, &q.MaxAttempts)
	codec.Slice(c, &q.Retry, codec.Int)
	c.String(&q.Where)
	codec.Int(c, &q.TTL)
	codec.Int(c, &q.MaxMessages)
	c.Flags(&q.DropOldest, &q.Relay)
	c.Bytes(&q.Webhook)
}

func (s *State) queue(name string) (*queue, error) {
	q, ok := s.queues.Get(name)
	if !ok {
		return nil, code.UnknownQueue.Errorf("there is no queue %q; create it with PUT /v1/queues/{name}, or list the queues with GET /v1/queues", name)
	}
	return q, nil
}

func (s *State) addQueue(q *queue) *queue {
	s.lastQueue++
	q.id = uint64(s.lastQueue)
	s.queues.Set(q.name, q)
	s.queueByID[q.id] = q
	s.bind(q)
	return q
}

// bind makes q's routes follow its settings.
func (s *State) bind(q *queue) {
	for _, r := range q.routes {
		s.queueRoutes.Remove(r.Filter.Filter, r)
	}
	q.routes = nil
	for _, filter := range q.settings.Topics {
		r := &route{q, Filter{Filter: filter}}
		q.routes = append(q.routes, r)
		s.queueRoutes.Add(filter, r)
	}
}

func (s *State) deleteQueue(q *queue) {
	s.dropDelayed(q, &s.dropped.Abandoned)
	s.dropAll(q, &s.dropped.Abandoned)
	if q.consumers > 0 {
		for _, k := range s.consumers.Values() {
			if k.queue == q {
				s.cancel(k, allSent)
				s.out.Ended = append(s.out.Ended, Ending{k.id, code.UnknownQueue.Errorf("queue %q was deleted", q.name)})
			}
		}
	}
	q.settings.Topics = nil
	s.bind(q)
	s.queues.Delete(q.name)
	delete(s.queueByID, q.id)
}

// PutQueue creates a queue, or replaces its settings and keeps its messages.
type PutQueue struct {
	always
	Name     string
	Settings QueueSettings
	// Hold keeps a new queue from leasing until a [Refill] is Last.
	Hold bool

	// Result.
	Created bool
}

func (*PutQueue) kind() opKind { return opPutQueue }

func (o *PutQueue) code(c *codec.Coder) {
	c.String(&o.Name)
	o.Settings.code(c)
	c.Flags(&o.Hold)
}

func (o *PutQueue) apply(s *State) {
	q, exists := s.queues.Get(o.Name)
	if !exists {
		q = s.addQueue(&queue{name: o.Name})
		q.dead = s.addQueue(&queue{name: o.Name + DeadSuffix, kind: parking, parent: q})
		q.invalid = s.addQueue(&queue{name: o.Name + InvalidSuffix, kind: parking, parent: q})
		if o.Hold {
			q.filler = s.author.Name
		}
		s.attachSubscribers(q, q.dead, q.invalid)
	}
	if q.settings.Where != o.Settings.Where {
		q.wasUnfiltered = exists && q.settings.Where == ""
	}
	q.settings = o.Settings
	q.dead.settings.Lease, q.invalid.settings.Lease = q.settings.Lease, q.settings.Lease
	s.bind(q)
	o.Created, s.out.Reconfigured = !exists, true
}

// OnQueue names the queue of an op, which fails if there is none.
type OnQueue struct {
	Name string
	q    *queue
}

func (o *OnQueue) code(c *codec.Coder) { c.StringView(&o.Name) }

func (o *OnQueue) check(s *State) (err error) {
	o.q, err = s.queue(o.Name)
	return err
}

// DeleteQueue deletes a queue with its messages and its parking queues.
type DeleteQueue struct{ OnQueue }

func (*DeleteQueue) kind() opKind { return opDeleteQueue }

func (o *DeleteQueue) check(s *State) error {
	if err := o.OnQueue.check(s); err != nil || o.q.kind == named {
		return err
	}
	return code.Conflict.Errorf("%q belongs to the hub and cannot be deleted; purge it instead", o.Name)
}

func (o *DeleteQueue) apply(s *State) {
	for _, q := range []*queue{o.q, o.q.dead, o.q.invalid} {
		s.deleteQueue(q)
	}
	s.out.Reconfigured = true
}
