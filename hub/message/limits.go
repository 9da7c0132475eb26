package message

import "time"

// The limits on what a client sends.
const (
	DefaultMaxBodyBytes = 1 << 20
	MaxHeaderBytes      = 64 << 10 // as counted by [Message.HeaderBytes]
	MaxDelay            = 366 * 24 * time.Hour

	// A commit or a receive holds at most this many items and bytes.
	MaxBatchItems = 1000
	MaxBatchBytes = 4 << 20
)
