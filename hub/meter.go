package hub

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/btree"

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
	children    *btree.Map[string, *meterNode] // nil in a leaf
	own, within uint64
	retained    bool
}

func (n *meterNode) child(level string) (child *meterNode) {
	if n.children != nil {
		child, _ = n.children.Get(level)
	}
	return child
}

// node returns the node of a topic after adding n to all above it, or nil if the tree is full.
func (m *meter) node(name string, n uint64) *meterNode {
	at := &m.root
	for level := range strings.SplitSeq(name, "/") {
		child := at.child(level)
		if child == nil {
			if m.nodes >= maxMeterNodes {
				return nil
			}
			if at.children == nil {
				at.children = new(btree.Map[string, *meterNode])
			}
			child = new(meterNode)
			at.children.Set(strings.Clone(level), child)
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
	l.meter.asked = time.Now()
	level := TopicLevel{Since: l.meter.since, Partial: l.meter.nodes >= maxMeterNodes}
	children := l.meter.below(q.Prefix)
	l.mu.Unlock()

	var page []string
	page, level.Total = q.page(children, limit) // a search reads every name, so not under the lock

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range page {
		n, _ := children.Get(name)
		info := TopicInfo{Level: name, Messages: n.own, Within: n.within, Retained: n.retained}
		if n.children != nil {
			info.Children = n.children.Len()
		}
		level.Topics = append(level.Topics, info)
	}
	return level, nil
}

// below returns a lazy copy of the level under prefix. Its names may be read without the lock.
func (m *meter) below(prefix string) *btree.Map[string, *meterNode] {
	at := &m.root
	if prefix != "" {
		for name := range strings.SplitSeq(strings.TrimSuffix(prefix, "/"), "/") {
			if at = at.child(name); at == nil {
				break
			}
		}
	}
	if at == nil || at.children == nil {
		return new(btree.Map[string, *meterNode])
	}
	return at.children.Copy()
}

// page returns the names that q asks for, and how many pass its search.
func (q TopicQuery) page(level *btree.Map[string, *meterNode], limit int) (names []string, total int) {
	level.Ascend(q.After, func(name string, _ *meterNode) bool {
		if strings.Contains(name, q.Search) && (q.After == "" || name > q.After) {
			names = append(names, name)
		}
		return len(names) < limit
	})
	if q.Search == "" {
		return names, level.Len()
	}
	for name := range level.Scan {
		if strings.Contains(name, q.Search) {
			total++
		}
	}
	return names, total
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
