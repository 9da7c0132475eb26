package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Disconnect ends a session's connection.
type Disconnect struct {
	OnSession
	Reason    string
	SendWill  bool
	Orphaned  bool   // the hub is stopping, and the client gets the [ReconnectGrace]
	Sent      uint64 // the ordinal of the last lease that reached the client
	HasExpiry bool
	Expiry    time.Duration
}

func (*Disconnect) kind() opKind { return opDisconnect }

func (o *Disconnect) code(c *codec.Coder) {
	o.OnSession.code(c)
	c.StringView(&o.Reason)
	c.Flags(&o.SendWill, &o.Orphaned, &o.HasExpiry)
	codec.Int(c, &o.Sent)
	codec.Int(c, &o.Expiry)
}

func (o *Disconnect) apply(s *State) {
	if !o.SendWill {
		o.sess.will = nil
	}
	if o.HasExpiry && o.sess.stored {
		o.sess.expiry = o.Expiry
	}
	var grace time.Duration
	if o.Orphaned {
		grace = ReconnectGrace
	}
	s.disconnect(o.sess, o.Reason, o.Sent, grace)
}

// Evict is an admin's order to disconnect a client, and maybe to delete its session.
type Evict struct {
	Client string
	Delete bool
}

func (*Evict) kind() opKind { return opEvict }

func (o *Evict) code(c *codec.Coder) {
	c.StringView(&o.Client)
	c.Flags(&o.Delete)
}

func (o *Evict) check(s *State) error {
	if _, ok := s.sessions.Get(o.Client); !ok {
		return code.NotFound.Errorf("there is no session for client id %q; list them with GET /v1/sessions", o.Client)
	}
	return nil
}

func (o *Evict) apply(s *State) {
	if sess, _ := s.sessions.Get(o.Client); sess.node != "" {
		s.throwOut(sess, code.Disconnected.Errorf("an admin ended this connection"))
	}
	if sess, ok := s.sessions.Get(o.Client); ok && o.Delete {
		s.endSession(sess)
	}
}

func (s *State) throwOut(sess *session, why error) {
	s.out.Ended = append(s.out.Ended, Ending{sess.generation, why})
	s.disconnect(sess, string(code.Of(why)), allSent, 0)
}

// disconnect takes sess offline, and starts its will and its expiry after grace.
func (s *State) disconnect(sess *session, reason string, sent uint64, grace time.Duration) {
	s.preserve(sess)
	for len(sess.consumers) > 0 {
		s.cancel(sess.consumers[0], sent)
	}
	s.interrupt(sess, sent)
	s.noticeClient(sess, "disconnected", reason)
	delete(s.online, sess.generation)
	sess.node, sess.since, sess.orphaned = "", s.now.Wall, grace > 0
	if grace+sess.willDelay == 0 {
		s.sendWill(sess)
	}
	if grace == 0 && sess.expiry == 0 {
		s.endSession(sess)
		return
	}
	if sess.will != nil {
		sess.willAt = s.now.Running + grace + sess.willDelay
	}
	if sess.expiry != Forever {
		sess.endsAt = s.now.Running + grace + sess.expiry
	}
	s.startTimers(sess)
}

func (s *State) startTimers(sess *session) {
	if sess.willAt != 0 {
		s.runningTimers.set(timer{due: sess.willAt, kind: willDue, id: sess.id})
	}
	if sess.endsAt != 0 {
		s.runningTimers.set(timer{due: sess.endsAt, kind: sessionEnds, id: sess.id})
	}
}

func (s *State) stopTimers(sess *session) {
	s.runningTimers.stop(timer{due: sess.willAt, kind: willDue, id: sess.id})
	s.runningTimers.stop(timer{due: sess.endsAt, kind: sessionEnds, id: sess.id})
	sess.willAt, sess.endsAt = 0, 0
}

func (s *State) sendWill(sess *session) {
	s.preserve(sess)
	if sess.will != nil {
		s.notices = append(s.notices, sess.will)
	}
	sess.will, sess.willAt = nil, 0
}

// endSession deletes an offline session. A will that was waiting is sent now.
func (s *State) endSession(sess *session) {
	s.preserve(sess)
	s.stopTimers(sess)
	s.sendWill(sess)
	for _, filter := range sess.filters.Keys() {
		s.unsubscribe(sess, filter)
	}
	s.dropAll(&sess.queue, &s.dropped.Abandoned)
	s.sessions.Delete(sess.client)
	delete(s.queueByID, sess.id)
}
