package hub

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

func (h *Hub) appendRetained(dst []uint64, filter, from string, limit int) (seqs []uint64, next string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.state.AppendRetained(dst, filter, from, limit)
}

// retainedPerLock is how many retained values are looked at between two frames.
const retainedPerLock = 4096

// retained returns the retained messages under filter, in the log's order.
func (h *Hub) retained(filter string) []uint64 {
	seqs, next := h.appendRetained(nil, filter, "", retainedPerLock)
	for next != "" {
		seqs, next = h.appendRetained(seqs, filter, next, retainedPerLock)
	}
	slices.Sort(seqs)
	return seqs
}

// Retained yields the retained values under a filter, oldest first. Each is valid until the next.
func (c *Conn) Retained(ctx context.Context, filter string) iter.Seq2[*Delivery, error] {
	return func(yield func(*Delivery, error) bool) {
		if err := c.checkFilters([]string{filter}); err != nil {
			yield(nil, err)
			return
		}
		var d Delivery
		r := reader{hub: c.hub}
		for _, seq := range c.hub.retained(filter) {
			ok, err := r.deliver(seq, &d)
			if err = cmp.Or(err, ctx.Err(), c.err()); err != nil {
				yield(nil, err)
				return
			}
			if d.Retained = true; ok && !d.expired && !withheld(c.Identity(), d.Topic) && !yield(&d, nil) {
				return
			}
		}
	}
}
