package state

import (
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Filter is one MQTT subscription.
type Filter struct {
	Filter            string
	QoS               uint8
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    uint8 // send retained values: 0 always, 1 if the subscription is new, 2 never
	ID                uint32
}

func (f *Filter) code(c *codec.Coder) {
	c.String(&f.Filter)
	codec.Int(c, &f.QoS)
	c.Flags(&f.NoLocal, &f.RetainAsPublished)
	codec.Int(c, &f.RetainHandling)
	codec.Int(c, &f.ID)
}

// QueueOf returns the name of the queue that a $queue or $share filter consumes.
func QueueOf(filter string) (name string, ok bool) {
	if strings.HasPrefix(filter, SharePrefix) {
		return filter, true
	}
	return strings.CutPrefix(filter, QueuePrefix)
}

// SharedFilter returns the FILTER of $share/GROUP/FILTER.
func SharedFilter(name string) string {
	_, filter, _ := strings.Cut(strings.TrimPrefix(name, SharePrefix), "/")
	return filter
}

// Subscribe adds filters to a session, or changes their options. Each succeeds or fails alone.
type Subscribe struct {
	OnSession
	Filters  []Filter
	Limit    int  // of filters in the session
	NoGrowth bool // see [Connect]

	// Results.
	Seq      uint64 // the filters hold for messages after this one
	Errs     []error
	Retained []bool // whether the filter is due the retained values
}

func (*Subscribe) kind() opKind { return opSubscribe }

func (o *Subscribe) code(c *codec.Coder) {
	o.OnSession.code(c)
	codec.Int(c, &o.Limit)
	c.Flags(&o.NoGrowth)
	codec.Slice(c, &o.Filters, func(c *codec.Coder, f *Filter) { f.code(c) })
}

func (o *Subscribe) apply(s *State) {
	o.Seq, o.Errs, o.Retained = s.seq, make([]error, len(o.Filters)), make([]bool, len(o.Filters))
	for i, f := range o.Filters {
		o.Retained[i], o.Errs[i] = o.add(s, f)
	}
}

func (o *Subscribe) add(s *State, f Filter) (retained bool, err error) {
	sess := o.sess
	r, existed := sess.filters.Get(f.Filter)
	if !existed && sess.filters.Len() >= o.Limit {
		return false, code.LimitReached.Errorf("a session may have %d subscriptions; use wildcards, or raise the limit", o.Limit)
	}
	name, consumes := QueueOf(f.Filter)
	_, unknown := s.queue(name)
	if drains := consumes && unknown == nil; o.NoGrowth && sess.stored && !existed && !drains {
		return false, errNoGrowth
	}
	if consumes && unknown != nil {
		if name != f.Filter {
			return false, unknown
		}
		s.addQueue(&queue{name: name, kind: shared, settings: QueueSettings{Topics: []string{SharedFilter(name)}}})
	}
	if existed {
		r.Filter = f
	} else {
		s.addFilter(sess, f)
		s.attach(sess, f.Filter)
	}
	retained = !consumes && (f.RetainHandling == 0 || f.RetainHandling == 1 && !existed)
	if retained && sess.stored {
		s.enqueueRetained(sess, f)
	}
	return retained, nil
}

func (s *State) addFilter(sess *session, f Filter) {
	r := &route{&sess.queue, f}
	sess.filters.Set(f.Filter, r)
	sess.filterBytes += filterCost(f.Filter)
	if name, consumes := QueueOf(f.Filter); consumes {
		s.subscribers[name]++
	} else if sess.stored {
		s.sessionRoutes.Add(f.Filter, r)
	}
}

// filterCost estimates the memory of a subscription, most of which is a node of the index for each level.
func filterCost(filter string) int { return 2*len(filter) + 150*(strings.Count(filter, "/")+2) }

func (sess *session) consumerOf(filter string) *consumer {
	if i := slices.IndexFunc(sess.consumers, func(k *consumer) bool { return k.filter == filter }); i >= 0 {
		return sess.consumers[i]
	}
	return nil
}

// attach gives an online session credit on the queue that filter consumes, if it consumes one.
func (s *State) attach(sess *session, filter string) {
	name, consumes := QueueOf(filter)
	q, exists := s.queues.Get(name)
	if !consumes || !exists || sess.node == "" {
		return
	}
	k := sess.consumerOf(filter)
	if k == nil {
		k = &consumer{id: s.newID(), node: sess.node, queue: q, session: sess, filter: filter}
		s.addConsumer(k)
	}
	k.credit = sess.prefetch
	s.offerTurn(k)
}

// attachSubscribers serves the sessions that subscribed to earlier queues of the same names.
func (s *State) attachSubscribers(queues ...*queue) {
	for _, q := range queues {
		if s.subscribers[q.name] == 0 {
			continue
		}
		for _, sess := range s.sessions.Values() {
			if _, ok := sess.filters.Get(QueuePrefix + q.name); ok {
				s.attach(sess, QueuePrefix+q.name)
			}
		}
	}
}

func (s *State) unsubscribe(sess *session, filter string) bool {
	r, existed := sess.filters.Delete(filter)
	if existed {
		sess.filterBytes -= filterCost(filter)
	}
	name, consumes := QueueOf(filter)
	if !existed || !consumes {
		if existed && sess.stored {
			s.sessionRoutes.Remove(filter, r)
		}
		return existed
	}
	if k := sess.consumerOf(filter); k != nil && k.held.Len() == 0 {
		s.cancel(k, allSent)
	} else if k != nil {
		k.credit = 0 // it may still acknowledge what it holds
		k.loseTurn()
	}
	if s.subscribers[name]--; s.subscribers[name] == 0 {
		delete(s.subscribers, name)
		if q, ok := s.queues.Get(name); ok && q.kind == shared {
			s.deleteQueue(q)
		}
	}
	return true
}

// Unsubscribe removes filters from a session. What it is already owed stays owed.
type Unsubscribe struct {
	OnSession
	Filters []string

	// Result.
	Existed []bool
}

func (*Unsubscribe) kind() opKind { return opUnsubscribe }

func (o *Unsubscribe) code(c *codec.Coder) {
	o.OnSession.code(c)
	codec.Slice(c, &o.Filters, (*codec.Coder).StringView)
}

func (o *Unsubscribe) apply(s *State) {
	for _, filter := range o.Filters {
		o.Existed = append(o.Existed, s.unsubscribe(o.sess, filter))
	}
}
