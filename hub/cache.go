package hub

import (
	"container/list"
	"context"
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

const (
	cacheBytes  = 16 << 20
	readsAtOnce = 8
)

// A frameCache keeps the frames that were stored or read most recently.
type frameCache struct {
	log     store.Log
	reading singleflight.Group
	slots   chan struct{}

	mu      sync.Mutex
	byIndex map[uint64]*list.Element
	recent  list.List // of cachedFrame, newest first
	bytes   int
}

type cachedFrame struct {
	index  uint64
	bodies *state.Bodies
}

func (c *frameCache) init(log store.Log) {
	c.log, c.slots, c.byIndex = log, make(chan struct{}, readsAtOnce), map[uint64]*list.Element{}
}

func (c *frameCache) get(index uint64) *state.Bodies {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.byIndex[index]
	if e == nil {
		return nil
	}
	c.recent.MoveToFront(e)
	return e.Value.(cachedFrame).bodies
}

func (c *frameCache) add(index uint64, bodies *state.Bodies) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byIndex[index] != nil {
		return
	}
	c.byIndex[index] = c.recent.PushFront(cachedFrame{index, bodies})
	for c.bytes += bodies.Bytes(); c.bytes > cacheBytes; {
		oldest := c.recent.Remove(c.recent.Back()).(cachedFrame)
		delete(c.byIndex, oldest.index)
		c.bytes -= oldest.bodies.Bytes()
	}
}

func (c *frameCache) load(ctx context.Context, index uint64) (*state.Bodies, error) {
	bodies, err, _ := c.reading.Do(strconv.FormatUint(index, 32), func() (any, error) {
		c.slots <- struct{}{}
		defer func() { <-c.slots }()
		frame, err := c.log.Read(ctx, index)
		if err != nil {
			return nil, err
		}
		bodies := new(state.Bodies)
		if err := indexFrame(bodies, index, frame); err != nil {
			return nil, err
		}
		c.add(index, bodies)
		return bodies, nil
	})
	if err != nil {
		return nil, err
	}
	return bodies.(*state.Bodies), nil
}

func indexFrame(bodies *state.Bodies, index uint64, frame []byte) error {
	if err := bodies.Index(frame); err != nil {
		return fmt.Errorf("%w: frame %d: %w", store.ErrDamaged, index, err)
	}
	return nil
}

// A glance reads one frame after another into the same memory, past the cache, and so makes no garbage.
type glance struct {
	room   []byte
	bodies state.Bodies
	onRead func(bytes int)
}

func (g *glance) load(ctx context.Context, log store.Log, index uint64) (*state.Bodies, error) {
	frame, err := log.Glance(ctx, index, &g.room)
	if err == nil {
		err = indexFrame(&g.bodies, index, frame)
	}
	if err != nil {
		return nil, err
	}
	g.onRead(len(frame))
	return &g.bodies, nil
}
