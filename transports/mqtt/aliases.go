package mqtt

import (
	"strings"

	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// inboundAliases are the topics that a client has given numbers to.
type inboundAliases map[uint16]string

// resolve fills in an empty name from alias, or else binds alias to it.
func (a *inboundAliases) resolve(alias uint16, name *string, maximum uint16) error {
	known, bound := (*a)[alias]
	switch {
	case alias > maximum:
		return wire.TopicAliasInvalid.Errorf("topic alias %d is above the maximum of %d", alias, maximum) // [MQTT-3.3.2-9]
	case *name == "" && !bound:
		return wire.ProtocolError.Errorf("topic alias %d has not been set on this connection", alias)
	case *name == "":
		*name = known
	case len(*name) > topic.MaxBytes:
		return topic.CheckName(*name)
	case *name != known:
		if *a == nil {
			*a = inboundAliases{}
		}
		(*a)[alias] = strings.Clone(*name)
	}
	return nil
}

// outboundAliases number the first topics that a client is sent. None is ever
// reassigned: with more topics than numbers, that would cost more than it saves.
type outboundAliases struct {
	maximum int
	numbers map[string]uint16
}

// offer returns the alias for a topic, or 0, and whether the client has it already.
func (a *outboundAliases) offer(name string) (alias uint16, known bool) {
	if alias, known = a.numbers[name]; !known && len(a.numbers) < a.maximum {
		alias = uint16(len(a.numbers) + 1)
	}
	return alias, known
}

// bind records that the client was sent name with the alias on offer.
func (a *outboundAliases) bind(name string, alias uint16) {
	if a.numbers == nil {
		a.numbers = map[string]uint16{}
	}
	a.numbers[strings.Clone(name)] = alias
}
