package state

import (
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// Time is one moment on the hub's clocks. The node that writes a frame reads
// them; neither Running nor Steady ever jumps when the system clock is set.
type Time struct {
	// Running counts the time that the hub has been up. It times leases,
	// wills and sessions, whose owners can do nothing while the hub is down.
	Running time.Duration
	// Steady is wall time without its steps: Running plus the time spent down.
	// It times ttl, delay, retries and the history.
	Steady time.Duration
	// Wall is the system clock in Unix microseconds. It dates messages and measures downtime, and times no deadline.
	Wall int64
}

// Date returns the system clock's reading.
func (t Time) Date() time.Time { return time.UnixMicro(t.Wall).UTC() }

func (t *Time) code(c *codec.Coder) {
	codec.Int(c, &t.Running)
	codec.Int(c, &t.Steady)
	codec.Int(c, &t.Wall)
}

// Forever is the duration that never ends.
const Forever time.Duration = 1<<63 - 1

// maxTimersPerFrame keeps a mass expiry from stalling traffic. The rest fire in later frames.
const maxTimersPerFrame = 10_000

// UntilDeadline returns how long after now a frame is needed to fire a timer, or [Forever].
func (s *State) UntilDeadline(now Time) time.Duration {
	return min(s.runningTimers.until(now.Running), s.steadyTimers.until(now.Steady))
}

func (s *State) advance(to Time) {
	s.now = Time{max(s.now.Running, to.Running), max(s.now.Steady, to.Steady), to.Wall}
	s.ids.forget(s.now.Running)
	s.winners.forget(s.now.Running)
	s.fireDue(s.runningTimers, s.now.Running)
	s.fireDue(s.steadyTimers, s.now.Steady)
}

func (s *State) fireDue(set *timers, now time.Duration) {
	for n := 0; n < maxTimersPerFrame && set.until(now) <= 0; n++ {
		switch t := set.pop(); t.kind {
		case leaseEnds:
			s.fail(s.queueByID[t.id], t.seq, bySchedule, "its lease ran out")
		case retryDue:
			s.retry(s.queueByID[t.id], t.seq)
		case messageExpires:
			s.expireUnlessLeased(s.queueByID[t.id], t.seq)
		case retainedExpires:
			s.clearRetained(s.retainedBySeq[t.seq])
		case willDue:
			s.sendWill(s.queueByID[t.id].session)
		case sessionEnds:
			s.endSession(s.queueByID[t.id].session)
		case memberLeaves:
			s.leave(s.memberByID[t.id])
		case delayEnds: // not in these sets: waking needs the body, so a node does it
		}
	}
}
