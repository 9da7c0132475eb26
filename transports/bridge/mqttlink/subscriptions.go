package mqttlink

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// SubscriptionsKind is the kind of the records that list, under a bridge's name, the filters
// that its session may have. MQTT has no way to ask a broker for them.
const SubscriptionsKind = "bridge subscription list"

// A subscriber changes the subscriptions of a session on the broker.
type subscriber interface {
	subscribe(ctx context.Context, filter string) error
	unsubscribe(ctx context.Context, filter string) error
}

// resubscribe makes the session's subscriptions those of the bridge's settings.
func resubscribe(ctx context.Context, b *link.Bridge, s subscriber) error {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	wanted := b.RemoteIn()
	var had []string
	if record, found := b.Hub.Record(SubscriptionsKind, b.Name); found {
		if err := json.Unmarshal(record, &had); err != nil {
			return err
		}
	}
	unwanted := slices.DeleteFunc(slices.Clone(had), func(filter string) bool { return slices.Contains(wanted, filter) })
	// The record never lacks one that the session has. New ones come first, so that a wider filter takes over with no gap.
	both := slices.Concat(wanted, unwanted)
	if err := remember(ctx, b, both, had); err != nil {
		return err
	}
	for _, filter := range wanted {
		if err := s.subscribe(ctx, filter); err != nil {
			return fmt.Errorf("subscribing to %s: %w", filter, err)
		}
	}
	for _, filter := range unwanted {
		if err := s.unsubscribe(ctx, filter); err != nil {
			return fmt.Errorf("unsubscribing from %s: %w", filter, err)
		}
	}
	return remember(ctx, b, wanted, both)
}

func remember(ctx context.Context, b *link.Bridge, filters, before []string) error {
	if slices.Equal(filters, before) {
		return nil
	}
	conn, err := link.Connect(b.Hub, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	record, err := json.Marshal(filters)
	if err != nil {
		return err
	}
	_, err = conn.Relay(ctx, nil, nil, func(int) hub.RecordChange {
		return hub.RecordChange{Record: hub.Record{Kind: SubscriptionsKind, Name: b.Name, Value: record}}
	})
	return err
}
