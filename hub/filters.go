package hub

import (
	"sync"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/where"
)

// A filterCache holds compiled content filters by their source.
type filterCache struct {
	mu       sync.Mutex
	compiled map[string]*where.Filter
}

// maxCachedFilters only keeps years of edits from adding up.
const maxCachedFilters = 100_000

func (c *filterCache) get(expr string) (f *where.Filter, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f = c.compiled[expr]; f != nil {
		return f, nil
	}
	if c.compiled == nil || len(c.compiled) == maxCachedFilters {
		c.compiled = map[string]*where.Filter{}
	}
	if f, err = where.Compile(expr); err == nil {
		c.compiled[expr] = f
	}
	return f, err
}

func (c *filterCache) judge(b state.Binding, input *where.Input) state.Verdict {
	v := state.Verdict{Queue: b.Queue}
	f, err := c.get(b.Where)
	if err == nil {
		v.Pass, err = f.Match(input)
	}
	if err != nil {
		v.Pass, v.Error = false, clip(err.Error())
	}
	return v
}
