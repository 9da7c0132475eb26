package hub

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	meterIdle     = time.Minute // after which counting stops
	maxMeterNodes = 250_000
)

// A meter counts messages by topic, in a tree. That costs time and memory, so
// it runs only while someone is asking. It is guarded by live.mu.
type meter struct {
	root         meterNode
	nodes        int
	since, asked time.Time
}

type meterNode struct {
	children    map[string]*meterNode
	own, within uint64
	retained    bool
}

// node returns the node of a topic after adding n to all above it, or nil if the tree is full.
func (m *meter) node(name string, n uint64) *meterNode {
	at := &m.root
	for level := range strings.SplitSeq(name, "/") {
		child := at.children[level]
		if child == nil {
			if m.nodes >= maxMeterNodes {
				return nil
			}
			if at.children == nil {
				at.children = map[string]*meterNode{}
			}
			child = new(meterNode)
			at.children[strings.Clone(level)] = child
			m.nodes++
		}
		child.within += n
		at = child
	}
	return at
}

// metered leaves out reply addresses, which are secret and used once.
func metered(name string) bool { return !strings.HasPrefix(name, replyPrefix) }

func (m *meter) count(msg *message.Message) {
	if m == nil || !metered(msg.Topic) {
		return
	}
	if n := m.node(msg.Topic, 1); n != nil {
		if n.own++; msg.Retain {
			n.retained = len(msg.Body) > 0
		}
	}
}

// A TopicQuery asks for one level of the topic tree.
type TopicQuery struct {
	// Prefix is empty for the first level, or a topic and a slash for the level below it.
	Prefix string
	Search string // keep the levels that contain this
	After  string // the last Level of the previous page
	Limit  int
}

// TopicLevel is some of the topics just below a prefix, in order.
type TopicLevel struct {
	Topics []TopicInfo
	Total  int // that pass the search
	// Since is when counting began. It stops a minute after the last query.
	Since time.Time
	// Partial is set if there are more topics than are counted.
	Partial bool
}

// TopicInfo is one node of the topic tree.
type TopicInfo struct {
	Level            string
	Children         int
	Messages, Within uint64 // on the topic itself, and on it and all below
	Retained         bool
}

// Topics shows an admin the topics that have a retained value, history or traffic.
func (c *Conn) Topics(q TopicQuery) (TopicLevel, error) {
	limit, err := checkLimit(q.Limit)
	if err = cmp.Or(err, c.checkAdmin("list topics")); err != nil {
		return TopicLevel{}, err
	}
	l := &c.hub.live
	l.mu.Lock()
	if l.meter == nil {
		l.mu.Unlock()
		seeded := c.hub.newMeter()
		l.mu.Lock()
		l.meter = cmp.Or(l.meter, seeded)
	}
	level := l.meter.list(q)
	l.mu.Unlock()

	slices.SortFunc(level.Topics, func(a, b TopicInfo) int { return strings.Compare(a.Level, b.Level) })
	level.Topics = level.Topics[:min(limit, len(level.Topics))]
	return level, nil
}

func (m *meter) list(q TopicQuery) TopicLevel {
	m.asked = time.Now()
	level, at := TopicLevel{Since: m.since, Partial: m.nodes >= maxMeterNodes}, &m.root
	if q.Prefix != "" {
		for name := range strings.SplitSeq(strings.TrimSuffix(q.Prefix, "/"), "/") {
			if at = at.children[name]; at == nil {
				return level
			}
		}
	}
	for name, n := range at.children {
		if !strings.Contains(name, q.Search) {
			continue
		}
		if level.Total++; q.After == "" || name > q.After {
			level.Topics = append(level.Topics, TopicInfo{name, len(n.children), n.own, n.within, n.retained})
		}
	}
	return level
}

// newMeter starts from the topics that are stored.
func (h *Hub) newMeter() *meter {
	m := &meter{since: time.Now()}
	for name := range freeze(h, (*state.State).RetainedTopics) {
		if !metered(name) {
			continue
		}
		n := m.node(name, 0)
		if n == nil {
			break
		}
		n.retained = true
	}
	index, _ := h.history()
	for name := range index.RecentTopics(4 * maxMeterNodes) {
		if metered(name) && m.node(name, 0) == nil {
			break
		}
	}
	return m
}
