package hub

import (
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
)

// clusterLead is how far a node's clock may run past the newest frame that it
// has applied. Heartbeats keep that frame younger than this.
const clusterLead = beatInterval * 3 / 2

// A clock reads the hub's time. It goes on from the newest frame that it knows
// of by the monotonic clock, so setting the system's clock moves no deadline.
//
// In a cluster it stands still while no frames come. So an outage uses up no
// lease, and a node that starts during one is at most lead behind the others.
type clock struct {
	lead time.Duration // 0 if there is no other node's clock to keep step with
	base atomic.Pointer[reading]
}

type reading struct {
	state.Time
	at     time.Time
	newest time.Duration // the running time of the newest frame
}

func (c *clock) set(t state.Time) { c.base.Store(&reading{t, time.Now(), t.Running}) }

func (c *clock) now() state.Time { return c.read(time.Now()) }

func (c *clock) read(now time.Time) state.Time {
	base := c.base.Load()
	passed := now.Sub(base.at)
	if c.lead > 0 {
		passed = min(passed, base.newest+c.lead-base.Running)
	}
	return state.Time{Running: base.Running + passed, Steady: base.Steady + passed, Wall: now.UnixMicro()}
}

// observe is told the time of each frame that is applied, and catches up with it.
func (c *clock) observe(t state.Time) {
	if c.lead == 0 {
		return
	}
	at := time.Now()
	now := c.read(at)
	now.Running, now.Steady = max(now.Running, t.Running), max(now.Steady, t.Steady)
	c.base.Store(&reading{now, at, max(c.base.Load().newest, t.Running)})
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
