package state

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

const (
	// PresencePrefix and a topic make the topic of its join and leave events.
	PresencePrefix = "$presence/"
	// ReloadGrace is how long someone stays present after their last connection, so that a reload is no event.
	ReloadGrace = 5 * time.Second
)

// A member is one name on one topic, however many tabs it has open.
type member struct {
	id          uint64
	topic, name string
	info        []byte
	since       int64
	nodes       []string      // one for each connection
	leavesAt    time.Duration // running time; set while it has none
}

func (m *member) key() string { return m.topic + "\x00" + m.name }

func (m *member) code(c *codec.Coder) {
	codec.Int(c, &m.id)
	c.String(&m.topic)
	c.String(&m.name)
	c.Bytes(&m.info)
	codec.Int(c, &m.since)
	codec.Slice(c, &m.nodes, (*codec.Coder).String)
	codec.Int(c, &m.leavesAt)
}

func (m *member) timer() timer { return timer{due: m.leavesAt, kind: memberLeaves, id: m.id} }

// Presence counts a connection in or out of a topic's members.
type Presence struct {
	always
	Topic, Name string
	Info        []byte // JSON, or nil
	Present     bool
}

func (*Presence) kind() opKind { return opPresence }

func (o *Presence) code(c *codec.Coder) {
	c.String(&o.Topic)
	c.String(&o.Name)
	c.Bytes(&o.Info)
	c.Flags(&o.Present)
}

func (o *Presence) apply(s *State) {
	joining := member{topic: o.Topic, name: o.Name, info: o.Info, since: s.now.Wall}
	m, known := s.members.Get(joining.key())
	switch {
	case o.Present && known:
		s.runningTimers.stop(m.timer())
		m.nodes, m.info, m.leavesAt = append(m.nodes, s.author.Name), o.Info, 0
	case o.Present:
		m = &joining
		m.id, m.nodes = s.newID(), []string{s.author.Name}
		s.members.Set(m.key(), m)
		s.memberByID[m.id] = m
		s.noticeMember(m, "join")
	case known:
		if i := slices.Index(m.nodes, s.author.Name); i >= 0 {
			m.nodes = slices.Delete(m.nodes, i, i+1)
			s.leaveIfAbsent(m, ReloadGrace)
		}
	}
}

func (s *State) leaveIfAbsent(m *member, grace time.Duration) {
	if len(m.nodes) == 0 {
		m.leavesAt = s.now.Running + grace
		s.runningTimers.set(m.timer())
	}
}

func (s *State) leave(m *member) {
	s.members.Delete(m.key())
	delete(s.memberByID, m.id)
	s.noticeMember(m, "leave")
}

func (s *State) noticeMember(m *member, event string) {
	s.notice(PresencePrefix+m.topic, m.name, struct {
		Event string          `json:"event"`
		Topic string          `json:"topic"`
		Name  string          `json:"name"`
		Info  json.RawMessage `json:"info,omitempty"`
	}{event, m.topic, m.name, m.info})
}

// A Member is someone who is present on a topic.
type Member struct {
	Name        string
	Info        []byte // JSON, or nil
	Since       time.Time
	Connections int // 0 during the grace after a reload
}

// Members lists who is on a topic, by name.
func (s *State) Members(topic string) (members []Member) {
	s.members.Ascend(topic+"\x00", func(key string, m *member) bool {
		if !strings.HasPrefix(key, topic+"\x00") {
			return false
		}
		members = append(members, Member{m.name, m.info, Time{Wall: m.since}.Date(), len(m.nodes)})
		return true
	})
	return members
}
