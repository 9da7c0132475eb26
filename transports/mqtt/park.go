package mqtt

import (
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/topic"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

// Before version 5, and at QoS 0, a publish cannot be refused. Closing the
// connection would only make the device send it again for ever. So a message
// that can never be accepted is parked in hub:invalid, and acknowledged.
//
// Parking needs the message after the hub's answer. Copying each one would tax
// them all, so the reader waits for the answer to the few that are in doubt.
// Should a queue be deleted under a publisher, its connection closes without an
// acknowledgement, and on the next one the queue is in doubt again.

const (
	parkedText     = "parked an MQTT message in hub:invalid"
	maxKnownQueues = 64
)

// doubtful reports whether the hub might refuse m for good.
func (in *inbound) doubtful(m *message.Message) bool {
	if strings.HasPrefix(m.Topic, hub.QueuePrefix) {
		_, known := in.knownQueues[m.Topic]
		return !known || m.Retain
	}
	// The packet's checks leave only length and depth, which a short topic cannot break.
	return len(m.Topic) >= topic.MaxLevels && topic.CheckName(m.Topic) != nil
}

func (in *inbound) publishOrPark(ack wire.Ack, m *message.Message) error {
	published, err := hub.Await(in.server.ctx, func(done func(hub.Published, error)) { in.submit(ack, m, done) })
	if err != nil {
		return in.refuse(ack, m, err)
	}
	if in.knownQueues == nil || len(in.knownQueues) == maxKnownQueues {
		in.knownQueues = map[string]struct{}{}
	}
	in.knownQueues[strings.Clone(m.Topic)] = struct{}{}
	in.conclude(ack, published, nil)
	return nil
}

// refuse answers a publish that was not stored. All earlier ones must have been answered.
func (in *inbound) refuse(ack wire.Ack, m *message.Message, cause error) error {
	if in.canRefuse(ack) || !unfit(cause) || code.Of(cause) == code.InvalidMessage {
		in.conclude(ack, hub.Published{}, cause)
		return nil
	}
	// Some faults are found before the grants are looked at, and parking is a write.
	if err := in.hub.Identity().CheckPublish(m.Topic); err != nil {
		return err
	}
	_, err := hub.Await(in.server.ctx, func(done func(hub.Published, error)) { in.hub.Park(m, cause, done) })
	if err == nil {
		in.warn(parkedText, cause)
		in.conclude(ack, hub.Published{}, nil)
	}
	return err
}
