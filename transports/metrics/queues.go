package metrics

import (
	"strings"

	"github.com/hubbub-mq/hubbub/hub"
)

func (r Report) queues(queues []hub.QueueInfo) {
	messages := r.Gauge("queue_messages", "Messages that a queue holds.", "queue", "state")
	events := r.Counter("queue_events_total", "What has happened to a queue's messages.", "queue", "event")
	age := r.Gauge("queue_oldest_age_seconds", "Age of the oldest message that a queue owes.", "queue")
	consumers := r.Gauge("queue_consumers", "Consumers of a queue.", "queue")
	paused := r.Gauge("queue_paused", "1 while a queue is paused.", "queue")
	shared := 0
	queues = foldIncoming(queues)
	for i := range queues {
		q := &queues[i]
		if strings.HasPrefix(q.Name, "$share/") { // clients make these, and name them after topics
			shared += q.Ready + q.Leased + q.Delayed
			continue
		}
		for state, n := range map[string]int{"ready": q.Ready, "leased": q.Leased, "delayed": q.Delayed, "dead": q.Dead, "invalid": q.Invalid} {
			messages.Set(float64(n), q.Name, state)
		}
		t := q.Totals
		for event, n := range map[string]uint64{
			"added": t.Added, "acked": t.Acked, "dead": t.Dead, "invalid": t.Invalid, "dropped": t.Dropped, "filter_error": t.FilterErrors,
		} {
			events.Set(float64(n), q.Name, event)
		}
		age.Set(q.OldestAge.Seconds(), q.Name)
		consumers.Set(float64(q.Consumers), q.Name)
		paused.SetBool(q.Paused, q.Name)
	}
	r.Gauge("shared_subscription_messages", "Messages owed to all of MQTT's $share groups.").Set(float64(shared))
}

// IncomingBridges is the one label of all the bridges that other hubs have to this one.
const IncomingBridges = "@incoming"

// foldIncoming sums up the queues of those bridges, whose names are their clients'.
func foldIncoming(all []hub.QueueInfo) []hub.QueueInfo {
	var others []hub.QueueInfo
	sum := hub.QueueInfo{Name: "bridge:" + IncomingBridges}
	for i := range all {
		q := &all[i]
		if !strings.HasPrefix(q.Name, "bridge:") || !strings.Contains(q.Name, "@") {
			others = append(others, *q)
			continue
		}
		sum.Ready += q.Ready
		sum.Leased += q.Leased
		sum.Delayed += q.Delayed
		sum.Dead += q.Dead
		sum.Invalid += q.Invalid
		sum.Consumers += q.Consumers
		sum.Paused = sum.Paused || q.Paused
		sum.OldestAge = max(sum.OldestAge, q.OldestAge)
		sum.Totals.Added += q.Totals.Added
		sum.Totals.Acked += q.Totals.Acked
		sum.Totals.Dead += q.Totals.Dead
		sum.Totals.Invalid += q.Totals.Invalid
		sum.Totals.Dropped += q.Totals.Dropped
		sum.Totals.FilterErrors += q.Totals.FilterErrors
	}
	if len(others) == len(all) {
		return others
	}
	return append(others, sum)
}
