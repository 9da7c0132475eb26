package hub

import (
	"errors"
	"fmt"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// A reader fetches stored messages for one goroutine. It remembers its last
// frame, so reading in rising order costs one look-up a frame.
type reader struct {
	hub    *Hub
	at     state.Location
	bodies *state.Bodies
	stored state.Stored // the last message found

	glance *glance // if set, a message is valid only until the next is read

	// Its deliveries point into some frames, and so keep them in memory.
	kept                      *state.Bodies // the last
	keptBytes, deliveredBytes int
}

// spareKeptBytes is how much a reader's deliveries may keep in memory beyond a few times their own size.
const spareKeptBytes = 4 << 20

type finding uint8

const (
	found    finding = iota
	gone             // nobody is owed it, and the history has let it go
	uncached         // call load
)

// find looks a message up without any I/O.
func (r *reader) find(seq uint64) finding {
	if r.bodies == nil || seq < r.at.First || seq > r.at.Last {
		at, ok := r.hub.locate(seq)
		if !ok {
			return gone
		}
		if r.at, r.bodies = at, r.hub.cache.get(at.Index); r.bodies == nil {
			return uncached
		}
	}
	if !r.bodies.Read(r.at, seq, &r.stored) {
		return gone
	}
	return found
}

// load reads the frame that find missed.
func (r *reader) load() (err error) {
	h := r.hub
	if r.glance == nil {
		r.bodies, err = h.cache.load(h.ctx, r.at.Index)
	} else {
		r.bodies, err = r.glance.load(h.ctx, h.config.Store, r.at.Index)
	}
	if errors.Is(err, store.ErrPurged) {
		if at, ok := h.locate(r.at.First); !ok || at.Index != r.at.Index {
			return nil // it was carried forward meanwhile, and find will see where to
		}
	}
	if errors.Is(err, store.ErrDamaged) {
		h.fail(err)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errCannotRead, err)
	}
	return nil
}

func (h *Hub) locate(seq uint64) (state.Location, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.state.Locate(seq)
}

var errCannotRead = code.Unavailable.Errorf("cannot read the log just now")

// read finds a message, loading its frame if need be. It reports false if the message is gone.
func (r *reader) read(seq uint64) (bool, error) {
	for {
		if f := r.find(seq); f != uncached {
			return f == found, nil
		}
		if err := r.load(); err != nil {
			return false, err
		}
	}
}

// deliver is read, into a delivery that stays valid.
func (r *reader) deliver(seq uint64, d *Delivery) (bool, error) {
	ok, err := r.read(seq)
	if !ok {
		return false, err
	}
	if !r.keepsFrame() {
		r.stored.Message.Detach()
	}
	d.load(r.hub, seq, &r.stored, r.now())
	return true, nil
}

// keepsFrame reports whether the message just found may stay in its frame. A
// thousand small ones, each from another frame, would keep a thousand frames.
func (r *reader) keepsFrame() bool {
	r.deliveredBytes += r.stored.Message.Size()
	if r.kept != r.bodies && r.keptBytes < spareKeptBytes+4*r.deliveredBytes {
		r.kept, r.keptBytes = r.bodies, r.keptBytes+r.bodies.Bytes()
	}
	return r.kept == r.bodies
}

// now is the steady time, if the message just found has a ttl to measure against it.
func (r *reader) now() time.Duration {
	if r.stored.Message.TTL == 0 {
		return 0
	}
	return r.hub.clock.now().Steady
}
