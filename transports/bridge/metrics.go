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
	for _, b := range all {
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
