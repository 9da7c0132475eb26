package bridge

import (
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/transports/bridge/link"
	"github.com/hubbub-mq/hubbub/transports/metrics"
)

// Report adds each bridge's state and backlog to a scrape.
func (s *Service) Report(r metrics.Report) {
	connected := r.Gauge("bridge_connected", "1 while a bridge's link is up. A node on standby leaves it out.", "bridge")
	backlog := r.Gauge("bridge_backlog_messages", "Messages that have yet to cross a bridge.", "bridge")
	age := r.Gauge("bridge_oldest_age_seconds", "How long the first of them has waited.", "bridge")
	lastError := r.Gauge("bridge_last_error_timestamp_seconds", "When this node last saw a bridge fail or stall.", "bridge")
	messages := r.Counter("bridge_messages_total", "Messages that this node has sent or received over a bridge, or had refused.", "bridge", "outcome")
	all, _ := s.Statuses(context.Background()) // a hub that cannot say has no series
	for _, b := range foldIncoming(all) {
		if b.State != link.Standby {
			connected.SetBool(b.State == link.Connected, b.Name)
		}
		if b.LastErrorTime != nil {
			lastError.Set(float64(b.LastErrorTime.Unix()), b.Name)
		}
		backlog.Set(float64(b.Backlog), b.Name)
		age.Set(time.Duration(b.OldestAge).Seconds(), b.Name)
		messages.Set(float64(b.Sent), b.Name, "sent")
		messages.Set(float64(b.Received), b.Name, "received")
		messages.Set(float64(b.Refused), b.Name, "refused")
	}
}

// foldIncoming sums up other hubs' bridges as one, which is down if any is: they are clients, and may be many.
func foldIncoming(all []Description) []Description {
	var own []Description
	sum := Description{Name: metrics.IncomingBridges, Status: Status{State: link.Connected}}
	for _, b := range all {
		if b.Kind != link.Incoming {
			own = append(own, b)
			continue
		}
		if b.State != link.Connected {
			sum.State = b.State
		}
		if b.LastErrorTime != nil && (sum.LastErrorTime == nil || b.LastErrorTime.After(*sum.LastErrorTime)) {
			sum.LastErrorTime = b.LastErrorTime
		}
		sum.Backlog += b.Backlog
		sum.OldestAge = max(sum.OldestAge, b.OldestAge)
		sum.Sent += b.Sent
		sum.Received += b.Received
		sum.Refused += b.Refused
	}
	if len(own) == len(all) {
		return own
	}
	return append(own, sum)
}
