package hub

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A Member is someone who is present on a topic.
type Member = state.Member

const (
	maxPresenceNameBytes = 256
	maxPresenceInfoBytes = 4096
)

func (c *Conn) presence(o SubscribeOptions) (*state.Presence, error) {
	if !o.Presence {
		return nil, nil
	}
	name := c.presenceName(o.PresenceName)
	switch {
	case topic.CheckName(state.PresencePrefix+o.Filters[0]) != nil:
		return nil, code.BadTopic.Errorf("presence needs one plain topic, with no wildcard")
	case len(name) > maxPresenceNameBytes || !isText(name):
		return nil, code.BadRequest.Errorf("a presence name is text of up to %d bytes", maxPresenceNameBytes)
	case len(o.PresenceInfo) > maxPresenceInfoBytes || len(o.PresenceInfo) > 0 && !json.Valid(o.PresenceInfo):
		return nil, code.BadRequest.Errorf("presence info is JSON of up to %d bytes", maxPresenceInfoBytes)
	}
	return &state.Presence{Topic: strings.Clone(o.Filters[0]), Name: strings.Clone(name), Info: o.PresenceInfo, Present: true}, nil
}

func (c *Conn) presenceName(chosen string) string {
	switch id := c.Identity(); {
	case id.Name != "":
		return id.Name
	case id.Admin && chosen != "":
		return chosen
	}
	// An anonymous client must not pass for someone who has signed in.
	return "guest-" + cmp.Or(chosen, c.hub.derive("guest", c.ReplyPrefix())[:10])
}

// Presence lists who is on a topic, by name.
func (c *Conn) Presence(name string) ([]Member, error) {
	if err := cmp.Or(c.awaitStanding(), topic.CheckName(name), c.checkFilter(c.Identity(), name)); err != nil {
		return nil, err
	}
	return view(c.hub, func(s *state.State) []Member { return s.Members(name) }), nil
}

func (s *Subscription) join(presence *state.Presence) {
	f := &s.feed
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	if !f.closed {
		f.presence = presence
		f.live.hub.note(presence)
	}
}
