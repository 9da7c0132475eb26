package hub

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// duties is the work that Apply cannot do for itself, having no clock and no
// bodies: appending a frame when a deadline is due, and publishing delayed
// messages, wills and events. One node does it, and any other could.
type duties struct {
	wake nudge
	// alarm is the running time at which the worker wakes by itself.
	alarm atomic.Int64
}

func (d *duties) init() { d.wake = newNudge() }

// review wakes the worker if a frame has brought work that is due before its alarm.
func (d *duties) review(s *state.State, reconfigured bool) {
	if now := s.Now(); reconfigured || untilDuty(s, now) < time.Duration(d.alarm.Load())-now.Running {
		d.wake.send()
	}
}

// maxDutySleep keeps the alarm's arithmetic far from overflowing.
const maxDutySleep = time.Hour

func untilDuty(s *state.State, now state.Time) time.Duration {
	if _, notices := s.Notices(); len(notices) > 0 {
		return 0
	}
	return min(s.UntilDeadline(now), s.UntilWake(now), maxDutySleep)
}

// OnDuty reports whether this is the one node that does the hub's own work, such as sending webhooks.
func (h *Hub) OnDuty() bool {
	for _, n := range view(h, (*state.State).Nodes) {
		if n.Live {
			return n.Name == h.config.Node && h.gatherer.refusing() == nil
		}
	}
	return false
}

// tickGrain batches deadlines that are close together into one frame.
const tickGrain = time.Millisecond

func (h *Hub) doDuties(ctx context.Context) error {
	for {
		wait := maxDutySleep
		if h.OnDuty() {
			// Under the lock, so that review compares the next frame with this alarm.
			wait = view(h, func(s *state.State) time.Duration {
				now := h.clock.now()
				wait := untilDuty(s, now)
				h.duties.alarm.Store(int64(now.Running + wait))
				return wait
			})
		} else {
			h.duties.alarm.Store(0)
		}
		if wait <= 0 && h.doDue(ctx) != nil {
			wait = retryPause
		}
		if wait > 0 {
			sleep(ctx, max(wait, tickGrain), h.duties.wake)
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// doDue submits a batch of what is due, and waits until it has been applied.
func (h *Hub) doDue(ctx context.Context) error {
	h.mu.RLock()
	number, notices := h.state.Notices()
	due := h.state.Due(h.clock.now(), message.MaxBatchItems)
	h.mu.RUnlock()

	for i, notice := range notices[:min(len(notices), message.MaxBatchItems)] {
		var m message.Message
		c := codec.Reader(notice)
		m.Code(&c)
		h.publishOwn(&state.Announce{Number: number + uint64(i)}, &m)
	}
	var d Delivery
	r := reader{hub: h}
	for _, seq := range due {
		ok, err := r.deliver(seq, &d)
		if err != nil {
			return err
		}
		if ok {
			m := r.stored.Message
			m.ID, m.Delay = d.MessageID(), 0
			h.publishOwn(&state.Wake{Seq: seq}, &m)
		}
	}
	return h.commit(ctx) // any frame fires the deadlines that are due
}

// publishOwn publishes m in one commit with the op that marks it as done, so that it goes out once.
func (h *Hub) publishOwn(done state.Op, m *message.Message) {
	p, w := &state.Publish{Message: *m, Forced: true}, waiter{bindings: h.gatherer.bindings.Load()}
	if _, err := h.prepare(p, access.Local()); err != nil {
		p.Refusal = refusal(err)
	}
	_ = h.add(patiently, w, done, p) // failing that, it is still due
}
