package hub

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// A registry is this node's open connections.
type registry struct {
	mu        sync.Mutex
	open      map[uint64]*Conn
	lastID    uint64
	counted   int
	protocols map[string]*traffic
}

func (c *Conn) counts() bool { return !c.options.Internal && c.options.Protocol != requestProtocol }

func (r *registry) add(c *Conn) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open, r.protocols = map[uint64]*Conn{}, map[string]*traffic{}
	}
	if limit := c.hub.config.Limits.Connections; c.counts() && r.counted >= limit {
		return code.LimitReached.Errorf("this node has its limit of %d connections; try later, or raise the limit", limit)
	}
	if c.traffic = r.protocols[c.options.Protocol]; c.traffic == nil {
		c.traffic = new(traffic)
		r.protocols[c.options.Protocol] = c.traffic
	}
	if c.counts() {
		r.counted++
		c.traffic.connections++
	}
	r.lastID++
	c.id = r.lastID
	r.open[c.id] = c
	return nil
}

func (r *registry) remove(c *Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[c.id] != nil && c.counts() {
		r.counted--
		c.traffic.connections--
	}
	delete(r.open, c.id)
}

func (r *registry) list() []*Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.open))
}

// endConns ends the connections that pass the test, and returns how many.
func (h *Hub) endConns(why error, test func(*Conn) bool) (n int) {
	h.live.mu.Lock()
	defer h.live.mu.Unlock()
	for _, c := range h.conns.list() {
		if test(c) {
			c.end(why)
			n++
		}
	}
	return n
}

func everyConn(*Conn) bool { return true }

// ClientInfo is one open connection.
type ClientInfo struct {
	ID                                   uint64
	Protocol, Name, ClientID, RemoteAddr string
	Since                                time.Time
	Subscriptions                        int
}

// A ClientQuery asks for a page of connections, by id.
type ClientQuery struct {
	Search string // in the name, the client id or the address
	Queue  string // if set, only those that have subscribed to it
	After  uint64
	Limit  int
}

func (q ClientQuery) finds(c *Conn) bool {
	if !c.counts() || c.id <= q.After {
		return false
	}
	s := c.session.Load()
	return strings.Contains(c.options.RemoteAddr, q.Search) || strings.Contains(c.Identity().Name, q.Search) ||
		s != nil && strings.Contains(s.clientID, q.Search)
}

// consumes reports whether a queue streams to the connection. It needs live.mu.
func (c *Conn) consumes(queue string) bool {
	if s := c.session.Load(); s != nil {
		return s.feed.queueTaps["$queue/"+queue] != nil || s.feed.queueTaps[queue] != nil // a $share group's queue is named by its filter
	}
	return slices.ContainsFunc(c.feeds, func(f *feed) bool { return f.queue == queue })
}

// Clients lists this node's connections for an admin, oldest first.
func (c *Conn) Clients(q ClientQuery) ([]ClientInfo, error) {
	if err := c.checkAdmin("list clients"); err != nil {
		return nil, err
	}
	conns := slices.DeleteFunc(c.hub.conns.list(), func(c *Conn) bool { return !q.finds(c) })
	slices.SortFunc(conns, func(a, b *Conn) int { return cmp.Compare(a.id, b.id) })
	c.hub.live.mu.Lock()
	defer c.hub.live.mu.Unlock()
	if q.Queue != "" {
		conns = slices.DeleteFunc(conns, func(c *Conn) bool { return !c.consumes(q.Queue) })
	}
	conns = conns[:min(len(conns), cmp.Or(q.Limit, defaultPageSize))]
	infos := make([]ClientInfo, len(conns))
	for i, other := range conns {
		infos[i] = ClientInfo{
			ID: other.id, Protocol: other.options.Protocol, Name: other.Identity().Name,
			RemoteAddr: other.options.RemoteAddr, Since: other.since.UTC(), Subscriptions: len(other.feeds),
		}
		if s := other.session.Load(); s != nil {
			infos[i].ClientID, infos[i].Subscriptions = s.clientID, len(s.feed.taps.list)+len(s.feed.queueTaps)
		}
	}
	return infos, nil
}

// DisconnectClient ends one of this node's connections.
func (c *Conn) DisconnectClient(id uint64) error {
	if err := c.checkAdmin("disconnect clients"); err != nil {
		return err
	}
	why := code.Disconnected.Errorf("an admin ended this connection")
	if c.hub.endConns(why, func(other *Conn) bool { return other.id == id && other.counts() }) == 0 {
		return code.NotFound.Errorf("this node has no connection %d; list them with GET /v1/clients", id)
	}
	c.audit("disconnect client", strconv.FormatUint(id, 10))
	return nil
}
