package state

import (
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// code is the layout of a checkpoint. Its sessions are coded by the caller.
func (s *State) code(img *image, sessions func()) error {
	c := &img.Coder
	if err := codeVersion(c, "the checkpoint"); err != nil {
		return err
	}
	d := &s.dropped
	for _, n := range []*uint64{
		&s.index, &s.epoch, &s.seq, &s.floor, &s.carries, &s.lastID, &s.announced,
		&d.Expired, &d.Overflowed, &d.Purged, &d.Abandoned, &d.Unacceptable, &d.Interrupted, &d.Damaged,
	} {
		codec.Int(c, n)
	}
	codec.Int(c, &s.logBytes)
	codec.Int(c, &s.lastQueue)
	s.now.code(c)
	c.Bytes(&s.secret)
	codec.Slice(c, &s.notices, (*codec.Coder).Bytes)
	s.codeMessages(img)
	s.codeClients(img, sessions)
	codeTree(img, &s.records, func(c *codec.Coder, key *string, value *[]byte) {
		c.String(key)
		c.Bytes(value)
	})
	if img.Reading() && len(c.Buffer()) > 0 {
		c.Fail()
	}
	return c.Err()
}

func (s *State) codeMessages(img *image) {
	index := &s.history
	if !img.Reading() {
		index = new(s.history)
	}
	img.later(index.Code)
	codeTree(img, &s.extents.runs, func(c *codec.Coder, first *uint64, r *run) {
		codec.Int(c, first)
		c.Bytes((*[]byte)(r))
	})
	codeTree(img, &s.sizes, func(c *codec.Coder, key *uint64, block *sizeBlock) {
		codec.Int(c, key)
		classes := block[:]
		c.View(&classes)
		copy(block[:], classes)
	})
	codeTree(img, &s.retained, func(c *codec.Coder, name *string, v *retainedValue) {
		c.String(name)
		codec.Int(c, &v.seq)
		codec.Int(c, &v.expires)
		codec.Int(c, &v.qos)
	})
	codeTree(img, &s.delayed, func(c *codec.Coder, seq *uint64, d *delayedMessage) {
		codec.Int(c, seq)
		d.code(c)
	})
	img.set(&s.pinned)
	s.ids.code(img)
	s.winners.code(img)
}

func (s *State) codeClients(img *image, sessions func()) {
	c, reading := &img.Coder, img.Reading()
	codeEach(img, &s.nodes, func(n *Node) {
		if n.code(c); reading {
			s.nodes.Set(n.Name, n)
		}
	})
	codeEach(img, &s.members, func(m *member) {
		if m.code(c); reading {
			s.members.Set(m.key(), m)
		}
	})
	codeEach(img, &s.queues, func(q *queue) {
		c.String(&q.name)
		q.settings.code(c)
		c.Flags(&q.paused, &q.wasUnfiltered)
		c.String(&q.filler)
		if q.code(img); reading {
			s.queues.Set(q.name, q)
			s.queueByID[q.id] = q
		}
	})
	sessions()
	codeEach(img, &s.consumers, func(k *consumer) { s.codeConsumer(c, k) })
	for _, q := range s.queues.Values() {
		s.codeTurns(c, q)
	}
}

// code covers what a session's queue has too.
func (q *queue) code(img *image) {
	c, t := &img.Coder, &q.totals
	for _, n := range [...]*uint64{&q.id, &t.Added, &t.Acked, &t.Dead, &t.Invalid, &t.Dropped, &t.FilterErrors} {
		codec.Int(c, n)
	}
	codec.Int(c, &q.kind)
	codec.Int(c, &q.lastLease)
	img.set(&q.owed)
	img.set(&q.ready)
	codeTree(img, &q.traits, func(c *codec.Coder, seq *uint64, t *traits) {
		codec.Int(c, seq)
		codec.Int(c, &t.key)
		codec.Int(c, &t.expires)
		c.Flags(&t.fleeting)
	})
	q.tries.code(img)
	codeTree(img, &q.notes, func(c *codec.Coder, seq *uint64, n *Note) {
		codec.Int(c, seq)
		n.code(c)
	})
}

func (s *State) codeSession(img *image, sess *session) {
	c := &img.Coder
	sess.queue.code(img)
	sess.window.code(img)
	img.set(&sess.inbound)
	for _, text := range [...]*string{&sess.client, &sess.owner, &sess.node, &sess.address} {
		c.String(text)
	}
	c.Flags(&sess.stored, &sess.orphaned, &sess.claimable, &sess.brittle, &sess.broken)
	codec.Int(c, &sess.expiry)
	codec.Int(c, &sess.generation)
	codec.Int(c, &sess.since)
	codec.Int(c, &sess.prefetch)
	c.Bytes(&sess.will)
	codec.Int(c, &sess.willDelay)
	codec.Int(c, &sess.willAt)
	codec.Int(c, &sess.endsAt)
	codeEach(img, &sess.filters, func(r *route) {
		if r.code(c); c.Reading() {
			s.addFilter(sess, r.Filter)
		}
	})
	if c.Reading() {
		s.addSession(sess)
	}
}

func (s *State) codeConsumer(c *codec.Coder, k *consumer) {
	var queueID, sessionID uint64
	if k.queue != nil {
		queueID = k.queue.id
	}
	if k.session != nil {
		sessionID = k.session.id
	}
	for _, n := range [...]*uint64{&k.id, &queueID, &sessionID, &k.handed} {
		codec.Int(c, n)
	}
	c.String(&k.node)
	c.String(&k.filter)
	codec.Int(c, &k.credit)
	codec.Int(c, &k.lease)
	if c.Flags(&k.once, &k.own); !c.Reading() {
		return
	}
	if own := s.queueByID[sessionID]; own != nil {
		k.session = own.session
	}
	if k.queue = s.queueByID[queueID]; k.queue == nil {
		c.Fail()
		return
	}
	s.addConsumer(k)
}

func (s *State) codeTurns(c *codec.Coder, q *queue) {
	var ids []uint64
	for turn := q.turns.Front(); turn != nil; turn = turn.Next() {
		ids = append(ids, turn.Value.(*consumer).id)
	}
	if codec.Slice(c, &ids, codec.Int); !c.Reading() {
		return
	}
	for _, id := range ids {
		if k, ok := s.consumers.Get(id); ok {
			k.turn = q.turns.PushBack(k)
		}
	}
}

// rebuild derives what a checkpoint leaves out.
func (s *State) rebuild() {
	for _, q := range s.queues.Values() {
		if q.kind == named {
			q.dead, _ = s.queues.Get(q.name + DeadSuffix)
			q.invalid, _ = s.queues.Get(q.name + InvalidSuffix)
			q.dead.parent, q.invalid.parent = q, q
		}
		s.bind(q)
		s.rebuildTraits(q)
		for seq, t := range q.tries.all {
			if t.phase != idle {
				s.start(q, seq, t)
			}
		}
	}
	for _, sess := range s.sessions.Values() {
		s.rebuildSession(sess)
	}
	for _, m := range s.members.Values() {
		if s.memberByID[m.id] = m; m.leavesAt != 0 {
			s.runningTimers.set(m.timer())
		}
	}
	s.retained.Scan(func(name string, v retainedValue) bool {
		s.indexRetained(name, v)
		return true
	})
	s.delayed.Scan(func(seq uint64, d delayedMessage) bool {
		s.timeDelayed(seq, d)
		return true
	})
}

func (s *State) rebuildTraits(q *queue) {
	q.traits.Scan(func(seq uint64, t traits) bool {
		if t.expires > 0 {
			s.steadyTimers.set(timer{t.expires, messageExpires, q.id, seq})
		}
		if t.key == 0 {
			return true
		}
		l := q.lines[t.key]
		if _, tried := q.tries.Get(seq); tried || q.ready.Has(seq) {
			l.head = seq
		} else {
			l.wait(seq)
		}
		q.setLine(t.key, l)
		return true
	})
}

func (s *State) rebuildSession(sess *session) {
	if sess.node != "" {
		s.online[sess.generation] = sess
	}
	s.startTimers(sess)
	s.rebuildTraits(&sess.queue)
	for _, t := range sess.tries.all {
		sess.packets.Add(uint64(t.lease))
	}
	for _, id := range sess.releasing {
		sess.packets.Add(uint64(id))
	}
}
