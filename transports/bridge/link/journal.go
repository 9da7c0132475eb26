package link

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// A State says how a bridge fares.
type State string

// The states.
const (
	Connecting State = "connecting"
	Connected  State = "connected"
	Down       State = "down"    // and trying again
	Standby    State = "standby" // another node of the cluster is on duty
)

// Status is what this node has seen of a bridge since it started.
type Status struct {
	State         State      `json:"state"`
	Since         *time.Time `json:"since,omitempty"`
	LastError     string     `json:"last_error,omitempty"`
	LastErrorTime *time.Time `json:"last_error_time,omitempty"`

	Sent     uint64 `json:"sent"`
	Received uint64 `json:"received"`
	Refused  uint64 `json:"refused"` // by the far side
}

// A Journal keeps a bridge's status, and logs its changes. It is safe for concurrent use.
type Journal struct {
	Logger *slog.Logger

	mu     sync.Mutex
	status Status
}

// Status returns the status now.
func (j *Journal) Status() Status {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.status
}

// Enter records a state, and reports whether it is another than before.
func (j *Journal) Enter(state State) (changed bool) {
	j.mu.Lock()
	if changed = j.status.State != state; changed {
		j.status.State, j.status.Since = state, new(time.Now().UTC())
	}
	j.mu.Unlock()
	if changed && state == Connected {
		j.Logger.Info("bridge is connected")
	}
	return changed
}

// Failed records why the link has ended, or could not be made.
func (j *Journal) Failed(err error) {
	if text, _ := j.note(err); j.Enter(Down) {
		j.Logger.Warn("bridge is down; messages wait for it", "error", text)
	}
}

// Stalled records why messages do not cross although the link is up.
func (j *Journal) Stalled(err error) {
	if text, news := j.note(err); news {
		j.Logger.Warn("bridge is held up", "error", text)
	}
}

func (j *Journal) note(err error) (text string, news bool) {
	text = fmt.Sprintf("%.500s", err) // part of it may be the far side's
	j.mu.Lock()
	defer j.mu.Unlock()
	news = j.status.LastErrorTime == nil || time.Since(*j.status.LastErrorTime) > time.Minute
	j.status.LastError, j.status.LastErrorTime = text, new(time.Now().UTC())
	return text, news
}

func (j *Journal) count(sent, received, refused int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.status.Sent += uint64(sent)
	j.status.Received += uint64(received)
	j.status.Refused += uint64(refused)
}
