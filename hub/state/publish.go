package state

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// Publish stores a message and routes it to the queues and sessions that want it.
type Publish struct {
	Origin  uint64 // the generation of the session that sent it, if any
	Message message.Message

	PacketID uint16    // of a QoS 2 publish: held until the client releases it
	Verdicts []Verdict // of the content filters, which run before the commit

	// Transient marks a volatile message that is in the log only so as not to
	// overtake its connection's earlier ones. It changes no state.
	Transient bool
	// Forced marks the hub's own messages, such as wills, which nobody is there
	// to refuse to. They pass size limits and deduplication.
	Forced bool
	// Relayed marks a message whose bridge sees to it that it comes once. Its id is not remembered.
	Relayed bool
	// Refusal, if it has a reason, sends the message to [RefusedQueue] alone.
	Refusal Note

	// Results.
	Seq       uint64
	Duplicate bool
	Original  uint64 // the Seq of what a duplicate repeats; 0 if that has none yet
	Live      bool   // whether subscriptions should get it now
	Queued    bool   // whether any queue or session did

	targets []target
}

// A Verdict is what one queue's content filter said of a message.
type Verdict struct {
	Queue uint32
	Pass  bool
	Error string
}

func (*Publish) kind() opKind { return opPublish }

// codeBody codes what [Bodies] reads back.
func codeBody(c *codec.Coder, origin *uint64, m *message.Message) {
	codec.Int(c, origin)
	m.Code(c)
}

func (p *Publish) code(c *codec.Coder) {
	codeBody(c, &p.Origin, &p.Message)
	rare := p.PacketID != 0 || len(p.Verdicts) > 0 || p.Refusal.Reason != ""
	if c.Flags(&p.Transient, &p.Forced, &p.Relayed, &rare); !rare {
		return
	}
	codec.Int(c, &p.PacketID)
	p.Refusal.code(c)
	codec.Slice(c, &p.Verdicts, func(c *codec.Coder, v *Verdict) {
		codec.Int(c, &v.Queue)
		c.Flags(&v.Pass)
		c.String(&v.Error)
	})
}

func (p *Publish) check(s *State) error {
	m := &p.Message
	// The client will send it again on its newer connection, maybe after later messages.
	if sess := s.online[p.Origin]; p.Origin != 0 && !m.Volatile && sess == nil {
		return errTakenOver
	} else if sess != nil && sess.broken {
		return code.QueueFull.Errorf("an earlier message of this connection was refused")
	}
	if p.Transient || p.isDuplicate(s) {
		return nil
	}
	first := len(s.targets)
	if err := s.route(p); err != nil {
		return err
	}
	p.targets = s.targets[first:]
	for _, t := range p.targets {
		if q := t.queue; q.settings.MaxMessages > 0 && !q.settings.DropOldest && !p.Forced &&
			q.owed.Len()+q.delayed+s.reserve(q, 1) > q.settings.MaxMessages {
			return code.QueueFull.Errorf("queue %q holds its limit of %d messages; consume some, or raise its max_messages",
				q.name, q.settings.MaxMessages)
		}
	}
	return nil
}

// refused is told why the op's commit did not take effect.
func (p *Publish) refused(s *State, why error) {
	if sess := s.online[p.Origin]; sess != nil && sess.brittle && !p.Message.Volatile && errors.Is(why, code.QueueFull) {
		s.preserve(sess)
		sess.broken = true
	}
}

// reserve tallies what the commit being checked adds to q, and returns the sum.
func (s *State) reserve(q *queue, n int) int {
	if q.reservedBy != s.commits {
		q.reservedBy, q.reserved = s.commits, 0
	}
	q.reserved += n
	return q.reserved
}

func (p *Publish) remembered() bool {
	return p.Message.ID != "" && !p.Forced && !p.Relayed && p.Refusal.Reason == ""
}

func (p *Publish) isDuplicate(s *State) bool {
	if m := &p.Message; p.PacketID != 0 && s.online[p.Origin] != nil && s.online[p.Origin].inbound.Has(uint64(p.PacketID)) {
		p.Duplicate = true
	} else if p.remembered() {
		p.Original, p.Duplicate = s.ids.recall(s.hash(m.Sender, m.Topic, m.ID))
	}
	return p.Duplicate
}

func (p *Publish) apply(s *State) {
	m := &p.Message
	if p.Transient {
		p.Live = true
		return
	}
	duplicate := p.isDuplicate(s) // again: it may repeat a message of its own commit
	if p.PacketID != 0 {
		s.preserve(s.online[p.Origin])
		s.online[p.Origin].inbound.Add(uint64(p.PacketID))
	}
	if duplicate {
		return
	}
	delayed := m.Delay > 0 && p.Refusal.Reason == ""
	if p.remembered() {
		f := fact{s.hash(m.Sender, m.Topic, m.ID), p.Seq, s.now.Running}
		if delayed {
			f.value = 0
		}
		s.ids.note(f)
	}
	if delayed {
		s.delay(p)
		return
	}
	p.deliver(s)
}

func (p *Publish) deliver(s *State) {
	m := &p.Message
	key := s.keyHash(m.Key)
	for _, t := range p.targets {
		switch q := t.queue; q.kind {
		case private:
			s.enqueueForSession(q.session, p.Seq, t.qos, s.expiry(m.TTL))
		case parking:
			s.park(q, p.Seq, key, t.note)
		case named, shared:
			s.enqueue(q, p.Seq, traits{key, s.expiry(m.TTL, q.settings.TTL), m.TTL > 0 && strings.HasPrefix(m.Topic, ReplyPrefix)})
		}
	}
	p.Queued = len(p.targets) > 0
	if p.Refusal.Reason != "" {
		return
	}
	s.history.Add(p.Seq, m.Topic)
	p.Live = !strings.HasPrefix(m.Topic, QueuePrefix)
	if m.Retain {
		s.retain(p)
	}
}

// keyHash is zero for no key. Two keys that collide merely wait for each other.
func (s *State) keyHash(key string) uint64 {
	if key == "" {
		return 0
	}
	return s.hash(key).Lo | 1
}

// expiry returns when the shortest ttl that is set ends, or zero if none is.
func (s *State) expiry(ttls ...time.Duration) time.Duration {
	shortest := Forever
	for _, ttl := range ttls {
		shortest = min(shortest, cmp.Or(ttl, Forever))
	}
	if shortest == Forever {
		return 0
	}
	return s.now.Steady + shortest
}
