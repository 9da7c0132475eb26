// Package access decides who a client is and what it may do, the same on every
// transport.
//
// An [Authenticator] turns [Credentials] into an [Identity], and the hub asks
// that identity before each operation. Nothing is allowed unless a grant says
// so, and a deny rule outweighs any grant, an admin's too.
package access

import (
	"bytes"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// An Identity is who a client has proved to be. Nobody changes one once it is made.
type Identity struct {
	Name    string // empty in local mode and for anonymous clients
	Admin   bool   // configures the hub, and needs no grants
	Grants  Grants
	Expires time.Time // zero is never
	Key     string    // the name of the stored key that proved it, if one did

	keyRecord *[]byte // Key's record at the login, if an Authenticator made this
}

// Revoked reports whether id's key has changed or gone since the login.
func (id *Identity) Revoked(records Records) bool {
	if id.Key == "" {
		return false
	}
	now, found := records.Record(KeyKind, id.Key)
	if id.keyRecord == nil {
		return !found
	}
	return !bytes.Equal(now, *id.keyRecord)
}

// Local returns the identity of every client of a hub in local mode.
func Local() *Identity { return &Identity{Admin: true} }

// ForClient returns the identity with an MQTT client id in place of {client}.
func (id *Identity) ForClient(clientID string) *Identity {
	filled := *id
	filled.Grants = id.Grants.fill(clientPlaceholder, clientID)
	return &filled
}

// CheckPublish returns a [code.Forbidden] unless id may publish to name.
func (id *Identity) CheckPublish(name string) error {
	return id.check("publish", name, id.Grants.Publish, id.Grants.DenyPublish)
}

// CheckSubscribe returns a [code.Forbidden] unless one grant covers all of
// filter. A deny rule that covers only a part of it is left to [Identity.Denies].
func (id *Identity) CheckSubscribe(filter string) error {
	return id.check("subscribe", filter, id.Grants.Subscribe, id.Grants.DenySubscribe)
}

// Denies reports whether a rule keeps id from some topic that filter matches.
// Given a message's topic, it says whether to withhold the message.
func (id *Identity) Denies(filter string) bool {
	for _, rule := range id.Grants.DenySubscribe {
		if topic.Overlaps(rule, filter) {
			return true
		}
	}
	return false
}

func (id *Identity) check(verb, filter string, grants, denials []string) error {
	for _, rule := range denials {
		if topic.Covers(rule, filter) {
			return code.Forbidden.Errorf("%s may not %s to %q: the deny rule %q forbids it", id.describe(), verb, filter, rule)
		}
	}
	if id.Admin {
		return nil
	}
	for _, grant := range grants {
		// Without an MQTT client id the placeholder is still there, and grants nothing.
		if topic.Covers(grant, filter) && !strings.Contains(grant, clientPlaceholder) {
			return nil
		}
	}
	return code.Forbidden.Errorf("%s may not %s to %q; use a credential with a %s grant that covers it", id.describe(), verb, filter, verb)
}

func (id *Identity) describe() string {
	if id.Name == "" {
		return "this client"
	}
	return id.Name
}
