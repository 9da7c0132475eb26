package metrics

import "github.com/hubbub-mq/hubbub/hub"

func (r Report) hub(h *hub.Hub) {
	s := h.Stats()
	r.Gauge("ready", "1 while commits succeed.").SetBool(h.Ready())
	r.traffic(&s)
	r.store(&s)
	live := r.Gauge("node_live", "1 if the node is writing to the log.", "node")
	for _, node := range h.Nodes() {
		live.SetBool(node.Live, node.Name)
	}
}

func (r Report) traffic(s *hub.Stats) {
	connections := r.Gauge("connections", "Open connections.", "protocol")
	received := r.Counter("messages_received_total", "Messages taken from publishers.", "protocol")
	delivered := r.Counter("messages_delivered_total", "Messages handed to subscribers and consumers.", "protocol")
	for protocol, t := range s.Protocols {
		connections.Set(float64(t.Connections), protocol)
		received.Set(float64(t.Received), protocol)
		delivered.Set(float64(t.Delivered), protocol)
	}
	refusals := r.Counter("refusals_total", "Publishes, commits and connections that were turned away.", "code")
	for c, n := range s.Refused {
		refusals.Set(float64(n), string(c))
	}
	dropped := r.Counter("messages_dropped_total", "Accepted messages that will not reach someone who wanted them.", "reason")
	for reason, n := range s.Dropped {
		dropped.Set(float64(n), reason)
	}
	r.Gauge("subscriptions", "Live subscriptions.").Set(float64(s.Subscriptions))
	sessions := r.Gauge("sessions", "MQTT sessions.", "state")
	sessions.Set(float64(s.OnlineSessions), "online")
	sessions.Set(float64(s.Sessions-s.OnlineSessions), "offline")
}

func (r Report) store(s *hub.Stats) {
	r.Gauge("session_messages", "Messages owed to MQTT sessions.").Set(float64(s.OwedToSessions))
	r.Gauge("retained_messages", "Topics with a retained value.").Set(float64(s.Retained))
	r.Gauge("delayed_messages", "Messages that are not yet due.").Set(float64(s.Delayed))
	r.Gauge("store_bytes", "Disk that counts against --max-store.").Set(float64(s.StoreBytes))
	r.Gauge("store_max_bytes", "The value of --max-store; 0 is no limit.").Set(float64(s.MaxStoreBytes))
	r.Gauge("store_full", "1 while publishes are refused for lack of disk or memory.").SetBool(s.Full != nil)
	r.Gauge("disk_free_bytes", "Free space on the store's file system.").Set(float64(s.FreeBytes))
	r.Gauge("history_bytes", "Log that the history spans. It is given up when the store fills.").Set(float64(s.HistoryBytes))
	r.Gauge("state_bytes", "Memory that counts against --max-state.").Set(float64(s.StateBytes))
	r.Counter("checkpoints_total", "Checkpoints that this node has saved.").Set(float64(s.Checkpoints))
}
