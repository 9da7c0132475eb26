package state

import (
	"encoding/json"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// ClientEventsPrefix starts the topics that tell of MQTT clients: connected and disconnected.
const ClientEventsPrefix = "$events/clients/"

// Notices returns the messages that the hub itself has to publish, coded and in
// order: wills and events. Apply cannot publish, as every body must be in a
// frame, so they wait here until a node does. number is the first one's.
func (s *State) Notices() (number uint64, notices [][]byte) { return s.announced, s.notices }

func (s *State) notice(topic, key string, event any) {
	body, _ := json.Marshal(event) // strings and JSON that has been checked
	m := message.Message{Topic: topic, Body: body, Key: key, ContentType: "application/json", Time: s.now.Date()}
	c := codec.Writer(nil)
	m.Code(&c)
	s.notices = append(s.notices, c.Buffer())
}

func (s *State) noticeClient(sess *session, event, reason string) {
	s.notice(ClientEventsPrefix+event, sess.client, struct {
		Event   string `json:"event"`
		Client  string `json:"client"`
		Sender  string `json:"sender,omitempty"`
		Address string `json:"address"`
		Reason  string `json:"reason,omitempty"`
	}{event, sess.client, sess.owner, sess.address, reason})
}

// Announce forgets the oldest notice, in the commit that publishes it.
type Announce struct{ Number uint64 }

func (*Announce) kind() opKind          { return opAnnounce }
func (o *Announce) code(c *codec.Coder) { codec.Int(c, &o.Number) }

func (o *Announce) check(s *State) error {
	if o.Number != s.announced || len(s.notices) == 0 {
		return code.Conflict
	}
	return nil
}

func (o *Announce) apply(s *State) {
	s.announced++
	if s.notices = s.notices[1:]; len(s.notices) == 0 {
		s.notices = nil
	}
}
