package hubjson

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// QueueSettings returns the settings and the start that s asks for. The
// webhook is left to its adapter.
func QueueSettings(s envelope.QueueSettings) (hub.QueueSettings, *hub.Point, error) {
	settings := hub.QueueSettings{
		Topics: s.Topics, Lease: time.Duration(s.Lease), MaxAttempts: s.MaxAttempts, Retry: durations[time.Duration](s.Retry),
		Where: s.Where, TTL: time.Duration(s.TTL), MaxMessages: s.MaxMessages, DropOldest: s.Overflow == envelope.OverflowDropOldest,
	}
	if s.Overflow != "" && s.Overflow != envelope.OverflowRefuse && !settings.DropOldest {
		return settings, nil, code.BadRequest.Errorf("overflow must be %q or %q", envelope.OverflowRefuse, envelope.OverflowDropOldest)
	}
	if s.Start == nil {
		return settings, nil, nil
	}
	start, err := Point(*s.Start)
	return settings, &start, err
}

// Point returns the place in the history that p names.
func Point(p envelope.Point) (hub.Point, error) {
	if p.Since == nil {
		after, err := Cursor(p.After)
		return hub.Point{After: after}, err
	}
	if p.After != "" {
		return hub.Point{}, code.BadRequest.Errorf(`send "after" or "since", not both`)
	}
	return hub.Point{Since: *p.Since}, nil
}

// Queue returns q as JSON has it, without its webhook.
func Queue(q hub.QueueInfo) envelope.Queue {
	s := q.Settings
	queue := envelope.Queue{
		Name: q.Name,
		QueueSettings: envelope.QueueSettings{
			Topics: s.Topics, Lease: envelope.Duration(s.Lease), MaxAttempts: s.MaxAttempts, Retry: durations[envelope.Duration](s.Retry),
			Where: s.Where, TTL: envelope.Duration(s.TTL), MaxMessages: s.MaxMessages,
		},
		Paused: q.Paused, Ready: q.Ready, Leased: q.Leased, Delayed: q.Delayed, Dead: q.Dead, Invalid: q.Invalid,
		Consumers: q.Consumers, OldestAge: envelope.Duration(max(0, q.OldestAge.Round(time.Millisecond))), Totals: envelope.QueueTotals(q.Totals),
	}
	if s.DropOldest {
		queue.Overflow = envelope.OverflowDropOldest
	} else if s.MaxMessages > 0 {
		queue.Overflow = envelope.OverflowRefuse
	}
	return queue
}

func durations[To, From ~int64](from []From) (to []To) {
	for _, d := range from {
		to = append(to, To(d))
	}
	return to
}
