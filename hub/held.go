package hub

import "slices"

// maxHeldBytes bounds the volatile messages that wait for one feed. More are dropped, and counted.
const maxHeldBytes = 8 << 20

// A heldMessage is a volatile message that waits for the stored ones before it.
type heldMessage struct {
	*Delivery
	after uint64
}

func (f *feed) hold(d *Delivery) {
	l := f.live
	if f.latestOnly && heldCost(d)+f.heldBytes > maxHeldBytes {
		f.keepLatestHeld()
	}
	if heldCost(d)+f.heldBytes > maxHeldBytes {
		l.hub.counters.volatileDropped.Add(1)
		return
	}
	if l.copied == nil {
		l.copied = d.Clone()
	}
	f.held = append(f.held, heldMessage{l.copied, l.seq})
	f.heldBytes += heldCost(d)
	if l.inFrame {
		l.touch(f)
	} else if !f.backlog {
		f.startPump()
	}
}

func heldCost(d *Delivery) int { return d.Size() + 128 }

// keepLatestHeld drops the held messages that have a newer one on their topic.
func (f *feed) keepLatestHeld() {
	if len(f.held) <= f.thinned+f.thinned/8 {
		return // too little has come since the last time to pay for another
	}
	latest := make(map[string]*Delivery)
	for _, m := range f.held {
		latest[m.Topic] = m.Delivery
	}
	f.held = slices.DeleteFunc(f.held, func(m heldMessage) bool {
		if latest[m.Topic] != m.Delivery {
			f.heldBytes -= heldCost(m.Delivery)
		}
		return latest[m.Topic] != m.Delivery
	})
	f.thinned = len(f.held)
}

// heldIsNext reports whether the oldest held message has no stored one left to wait for.
func (f *feed) heldIsNext() bool {
	if len(f.held) == 0 {
		return false
	}
	after := f.held[0].after
	if len(f.leases) > 0 && f.leases[0].Seq <= after || len(f.leases) == 0 && f.backlog {
		return false
	}
	return !f.owesUpTo(after)
}

func (f *feed) sendHeld() bool {
	d := &f.live.delivery
	*d = *f.held[0].Delivery
	f.live.beginOffer(d, 1)
	if !f.sendVia(d, f.matching(d)) {
		return false
	}
	f.heldBytes -= heldCost(d)
	f.held[0], f.thinned = heldMessage{}, max(f.thinned-1, 0)
	if f.held = f.held[1:]; len(f.held) == 0 {
		f.held = nil
	}
	return true
}
