package hub

import (
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
)

// A clock reads the hub's time. It goes on from the newest frame that it knows
// of by the monotonic clock, so setting the system's clock moves no deadline.
type clock struct{ base atomic.Pointer[reading] }

type reading struct {
	state.Time
	at time.Time
}

func (c *clock) set(t state.Time) { c.base.Store(&reading{t, time.Now()}) }

func (c *clock) now() state.Time {
	base, now := c.base.Load(), time.Now()
	passed := now.Sub(base.at)
	return state.Time{Running: base.Running + passed, Steady: base.Steady + passed, Wall: now.UnixMicro()}
}

// observe catches up with another node's clock, if that is ahead.
func (c *clock) observe(t state.Time) {
	if now := c.now(); t.Running > now.Running || t.Steady > now.Steady {
		c.set(state.Time{Running: max(t.Running, now.Running), Steady: max(t.Steady, now.Steady)})
	}
}

// A system clock that reads less than this has never been set.
var plausibleSince = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// maxDowntime is the longest gap that is taken for time spent down, and not for a wrong clock.
const maxDowntime = 400 * 24 * time.Hour

// downtime returns how long the hub was down, by the only witness there is:
// the system clock. When in doubt it says zero, which expires nothing early.
func downtime(lastFrame, now time.Time) time.Duration {
	if gap := now.Sub(lastFrame); gap > 0 && gap <= maxDowntime && !lastFrame.Before(plausibleSince) {
		return gap
	}
	return 0
}
