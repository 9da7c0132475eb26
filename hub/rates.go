package hub

import (
	"maps"
	"sync"

	"golang.org/x/time/rate"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// rates limits how fast each identity publishes on this node.
type rates struct {
	mu      sync.Mutex
	byName  map[string]*rate.Limiter
	pruneAt int
}

func (r *rates) take(c *Conn) error {
	perSecond := c.hub.config.Limits.PublishesPerSecond
	if perSecond == 0 || c.options.Internal {
		return nil
	}
	if !r.limiter(c.Identity().Name, perSecond).Allow() {
		return code.LimitReached.Errorf("an identity may publish %g messages a second; slow down, or raise the limit", perSecond)
	}
	return nil
}

func (r *rates) limiter(name string, perSecond float64) *rate.Limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.byName[name]; l != nil {
		return l
	}
	if r.byName == nil {
		r.byName = map[string]*rate.Limiter{}
	}
	if len(r.byName) > r.pruneAt { // a full bucket is as good as a new one
		maps.DeleteFunc(r.byName, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= float64(l.Burst()) })
		r.pruneAt = 2*len(r.byName) + 1000
	}
	r.byName[name] = rate.NewLimiter(rate.Limit(perSecond), max(int(perSecond), 1))
	return r.byName[name]
}
