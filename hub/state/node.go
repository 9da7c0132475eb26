package state

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// ReconnectGrace is how long the clients of a node that has gone have to
// connect again before their wills are sent and their sessions start to expire.
const ReconnectGrace = 10 * time.Second

// A Node is the newest incarnation of one process of the hub. Connections,
// credit and presence belong to an incarnation, and end with it.
type Node struct {
	Name        string
	Incarnation uint64
	Number      uint64 // of its last frame
	Live        bool
	Seen        time.Duration // running time of its last frame
	Lead        time.Duration // see [Start]

	// The last state hash that it reported, and of which frame.
	HashIndex, Hash uint64
}

func (n *Node) code(c *codec.Coder) {
	c.String(&n.Name)
	codec.Int(c, &n.Incarnation)
	codec.Int(c, &n.Number)
	c.Flags(&n.Live)
	codec.Int(c, &n.Seen)
	codec.Int(c, &n.Lead)
	codec.Int(c, &n.HashIndex)
	codec.Int(c, &n.Hash)
}

// Nodes lists every node that has ever started, by name.
func (s *State) Nodes() (nodes []Node) {
	for _, n := range s.nodes.Values() {
		nodes = append(nodes, *n)
	}
	return nodes
}

// admit reports whether h is its node's next frame, and if so moves time on to it.
func (s *State) admit(h Header) bool {
	n, known := s.nodes.Get(h.Node)
	starts := h.Number == 1 && (!known || h.Incarnation > n.Incarnation)
	continues := known && n.Live && h.Incarnation == n.Incarnation && h.Number == n.Number+1
	if !starts && !continues {
		return false
	}
	s.advance(h.Time)
	if starts {
		if known {
			s.endIncarnation(n)
		}
		n = &Node{Name: strings.Clone(h.Node), Incarnation: h.Incarnation, Live: true}
		s.nodes.Set(n.Name, n)
		s.out.Reconfigured = true
	}
	n.Number, n.Seen = h.Number, s.now.Running
	s.author, s.epoch = n, h.Epoch
	return true
}

func (s *State) endIncarnation(n *Node) {
	if !n.Live {
		return
	}
	n.Live, s.out.Reconfigured = false, true
	for _, sess := range s.sessions.Values() {
		if sess.node == n.Name {
			s.disconnect(sess, "hub_stopped", allSent, ReconnectGrace)
		}
	}
	for _, k := range s.consumers.Values() {
		if k.node == n.Name && k.own {
			s.cancel(k, 0)
		} else if k.node == n.Name {
			s.cancel(k, allSent)
		}
	}
	for _, m := range s.members.Values() {
		if len(m.nodes) > 0 {
			m.nodes = slices.DeleteFunc(m.nodes, func(name string) bool { return name == n.Name })
			s.leaveIfAbsent(m, ReconnectGrace)
		}
	}
	for _, q := range s.queues.Values() {
		if q.filler == n.Name {
			q.filler = ""
			s.stir(q)
		}
	}
}

// Start opens each incarnation's first frame.
type Start struct {
	always
	Secret []byte // the first one stays
	// Lead is how far other nodes' clocks may be ahead of this one's frames.
	// Its leases last that much longer, so that no clock ends one early.
	Lead time.Duration
}

func (*Start) kind() opKind { return opStart }

func (o *Start) code(c *codec.Coder) {
	c.View(&o.Secret)
	codec.Int(c, &o.Lead)
}

func (o *Start) apply(s *State) {
	s.author.Lead = o.Lead
	if s.secret == nil {
		s.secret = bytes.Clone(o.Secret)
	}
}

// Expire ends an incarnation that has fallen silent, or is stopping.
type Expire struct {
	always
	Node        string
	Incarnation uint64
}

func (*Expire) kind() opKind { return opExpire }

func (o *Expire) code(c *codec.Coder) {
	c.String(&o.Node)
	codec.Int(c, &o.Incarnation)
}

func (o *Expire) apply(s *State) {
	if n, ok := s.nodes.Get(o.Node); ok && n.Incarnation == o.Incarnation {
		s.endIncarnation(n)
	}
}

// CrossCheck reports the author's state hash after the frame at Index. With no
// Index it asks all nodes for their hash after this frame.
type CrossCheck struct {
	always
	Index, Hash uint64
}

func (*CrossCheck) kind() opKind { return opCrossCheck }

func (o *CrossCheck) code(c *codec.Coder) {
	codec.Int(c, &o.Index)
	codec.Int(c, &o.Hash)
}

func (o *CrossCheck) apply(s *State) {
	if o.Index != 0 {
		s.author.HashIndex, s.author.Hash = o.Index, o.Hash
	}
}
