package envelope

import "time"

// Status is one node's view of the hub. Counts of traffic are that node's, since it started.
type Status struct {
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Time    time.Time `json:"time"`
	Ready   bool      `json:"ready"`
	// Full is why publishes are being refused, if they are.
	Full string `json:"full,omitempty"`

	Protocols map[string]Traffic `json:"protocols"`
	Frames    Frames             `json:"frames"`
	Refused   map[string]uint64  `json:"refused"` // by code
	Dropped   map[string]uint64  `json:"dropped"` // by reason

	Subscriptions  int `json:"subscriptions"`
	Sessions       int `json:"sessions"`
	OnlineSessions int `json:"online_sessions"`
	OwedToSessions int `json:"owed_to_sessions"`
	Retained       int `json:"retained"`
	Delayed        int `json:"delayed"`

	StoreBytes    int64 `json:"store_bytes"`
	MaxStoreBytes int64 `json:"max_store_bytes"` // zero is no limit
	FreeBytes     int64 `json:"free_bytes"`
	HistoryBytes  int64 `json:"history_bytes"`
	StateBytes    int64 `json:"state_bytes"`

	Nodes []Node `json:"nodes"`
}

// Traffic is the connections and messages of one protocol.
type Traffic struct {
	Connections int    `json:"connections"`
	Received    uint64 `json:"received"`
	Delivered   uint64 `json:"delivered"`
}

// Frames sums up the writes to the log. Two readings give the mean latency between them.
type Frames struct {
	Count         uint64  `json:"count"`
	CommitSeconds float64 `json:"commit_seconds"`
	FsyncSeconds  float64 `json:"fsync_seconds"`
}

// A Node is a member of the hub, as the log shows it.
type Node struct {
	Name   string `json:"name"`
	Live   bool   `json:"live"`
	OnDuty bool   `json:"on_duty"`
}
