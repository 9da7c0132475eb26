package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
)

const (
	// QueuePrefix and a name make the topic that addresses one queue.
	QueuePrefix = "$queue/"
	// ReplyPrefix starts a reply address.
	ReplyPrefix = "$reply/"
	// SharePrefix starts a shared subscription, which is also the name of its queue.
	SharePrefix = "$share/"
)

// A route binds a queue to one filter.
type route struct {
	queue *queue
	Filter
}

// A target is a queue that gets a message.
type target struct {
	queue *queue
	qos   uint8 // for a session
	note  Note  // for a parking queue
}

// route appends p's targets to s.targets, each queue once.
func (s *State) route(p *Publish) error {
	if p.Refusal.Reason == "" {
		name, direct := strings.CutPrefix(p.Message.Topic, QueuePrefix)
		if !direct {
			s.routeToQueues(p)
			s.routeToSessions(p)
			return nil
		}
		q, err := s.queue(name)
		switch {
		case err == nil:
			s.targets = append(s.targets, target{queue: q})
			return nil
		case !p.Forced:
			return err
		}
		p.Refusal = Note{Reason: string(code.UnknownQueue), Description: err.Error()}
	}
	q, _ := s.queues.Get(RefusedQueue)
	s.targets = append(s.targets, target{queue: q, note: p.Refusal})
	return nil
}

func (s *State) routeToQueues(p *Publish) {
	s.routes = s.queueRoutes.AppendMatches(s.routes[:0], p.Message.Topic)
	// The index's order differs after a checkpoint is loaded. Sessions do not affect each other, but queues can.
	slices.SortFunc(s.routes, func(a, b *route) int { return cmp.Compare(a.queue.id, b.queue.id) })
	slices.SortFunc(p.Verdicts, func(a, b Verdict) int { return cmp.Compare(a.Queue, b.Queue) })
	for _, r := range slices.CompactFunc(s.routes, func(a, b *route) bool { return a.queue == b.queue }) {
		q := r.queue
		switch v := q.verdict(p.Verdicts); {
		case v.Error != "":
			s.targets = append(s.targets, target{queue: q.invalid, note: Note{Reason: ReasonFilterFailed, Description: v.Error}})
		case v.Pass:
			s.targets = append(s.targets, target{queue: q})
		}
	}
}

// verdict finds q's among verdicts that are sorted by queue.
func (q *queue) verdict(verdicts []Verdict) Verdict {
	if q.settings.Where == "" {
		return Verdict{Pass: true}
	}
	if i, found := slices.BinarySearchFunc(verdicts, q.id, func(v Verdict, id uint64) int { return cmp.Compare(uint64(v.Queue), id) }); found {
		return verdicts[i]
	}
	// The message was checked just before the queue got its filter, so it is treated as it would have been then.
	return Verdict{Pass: q.wasUnfiltered}
}

func (s *State) routeToSessions(p *Publish) {
	s.rounds++
	s.routes = s.sessionRoutes.AppendMatches(s.routes[:0], p.Message.Topic)
	for _, r := range s.routes {
		q, qos := r.queue, min(r.QoS, p.Message.QoS())
		switch {
		case r.NoLocal && q.session.generation == p.Origin, qos == 0 && q.session.node == "":
		case q.routedIn == s.rounds:
			t := &s.targets[q.routedAt]
			t.qos = max(t.qos, qos)
		default:
			q.routedIn, q.routedAt = s.rounds, len(s.targets)
			s.targets = append(s.targets, target{queue: q, qos: qos})
		}
	}
}

// A Binding is a named or shared queue that a topic leads to.
type Binding struct {
	Queue uint32
	Where string
}

// AppendBindings appends the queues that are bound to a topic, maybe more than once each.
func (s *State) AppendBindings(dst []Binding, topic string) []Binding {
	if s.queueRoutes.Len() == 0 {
		return dst
	}
	var room [8]*route
	for _, r := range s.queueRoutes.AppendMatches(room[:0], topic) {
		dst = append(dst, Binding{uint32(r.queue.id), r.queue.settings.Where})
	}
	return dst
}
