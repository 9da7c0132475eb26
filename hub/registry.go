package hub

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// A registry is this node's open connections.
type registry struct {
	mu        sync.Mutex
	open      btree.Map[uint64, *Conn] // by id
	lastID    uint64
	counted   int
	protocols map[string]*traffic
}

func (c *Conn) counts() bool { return !c.options.Internal && c.options.Protocol != requestProtocol }

func (r *registry) add(c *Conn) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.protocols == nil {
		r.protocols = map[string]*traffic{}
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
	r.open.Set(c.id, c)
	return nil
}

func (r *registry) remove(c *Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, wasOpen := r.open.Delete(c.id); wasOpen && c.counts() {
		r.counted--
		c.traffic.connections--
	}
}

func (r *registry) list() []*Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open.Values()
}

// find returns the oldest connections that q finds. It searches a lazy copy, so that others may connect meanwhile.
func (r *registry) find(q ClientQuery, limit int) (found []*Conn) {
	r.mu.Lock()
	open := r.open.Copy()
	r.mu.Unlock()
	open.Ascend(q.After, func(_ uint64, c *Conn) bool {
		if q.finds(c) {
			found = append(found, c)
		}
		return len(found) < limit || q.Queue != "" // which the caller has yet to test
	})
	return found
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
		return s.feed.queueTaps[QueuePrefix+queue] != nil || s.feed.queueTaps[queue] != nil // a $share group's queue is named by its filter
	}
	return slices.ContainsFunc(c.feeds, func(f *feed) bool { return f.queue == queue })
}

// Clients lists this node's connections for an admin, oldest first.
func (c *Conn) Clients(q ClientQuery) ([]ClientInfo, error) {
	if err := c.checkAdmin("list clients"); err != nil {
		return nil, err
	}
	limit := cmp.Or(q.Limit, defaultPageSize)
	conns := c.hub.conns.find(q, limit)
	c.hub.live.mu.Lock()
	defer c.hub.live.mu.Unlock()
	if q.Queue != "" {
		conns = slices.DeleteFunc(conns, func(c *Conn) bool { return !c.consumes(q.Queue) })
	}
	conns = conns[:min(len(conns), limit)]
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
