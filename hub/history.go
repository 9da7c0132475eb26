package hub

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/history"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A HistoryQuery asks for a page of past messages.
type HistoryQuery struct {
	Filters       []string
	After, Before Cursor
	Since         time.Time
	Limit         int  // zero is 100
	Backward      bool // take the newest that match, not the oldest
}

// A Page is some messages, oldest first.
type Page struct {
	Messages []Delivery
	// Next is the After of the next page, or going backward its Before.
	Next Cursor
	More bool
	// Gap is set if the query reaches back beyond the history.
	Gap bool

	bytes int
}

const defaultPageSize = 100

func checkLimit(limit int) (int, error) {
	if limit < 0 || limit > message.MaxBatchItems {
		return 0, code.BadRequest.Errorf("a page holds from 1 to %d messages; ask for the rest with its next cursor", message.MaxBatchItems)
	}
	return cmp.Or(limit, defaultPageSize), nil
}

// add reports false, and notes that there is more, if the page is full.
func (p *Page) add(d *Delivery, limit int) bool {
	p.bytes += d.Size()
	if p.More = len(p.Messages) == limit || len(p.Messages) > 0 && p.bytes > message.MaxBatchBytes; !p.More {
		p.Messages, p.Next = append(p.Messages, *d), d.Cursor
	}
	return !p.More
}

// History returns past messages. It leaves out those whose ttl has passed.
func (c *Conn) History(ctx context.Context, q HistoryQuery) (Page, error) {
	h := c.hub
	limit, err := checkLimit(q.Limit)
	if err = cmp.Or(err, c.checkFilters(q.Filters)); err != nil {
		return Page{}, err
	}
	span := history.Range{Filters: q.Filters, Through: view(h, (*state.State).Seq)}
	var page Page
	span.After, page.Gap = h.resolve(Point{q.After, q.Since})
	if !q.Before.IsZero() {
		if !h.knows(q.Before) {
			return Page{Gap: true, Next: h.cursor(span.After)}, nil
		}
		span.Through = min(span.Through, max(q.Before.seq, 1)-1)
	}

	var d Delivery
	r := reader{hub: h}
	for seq := range h.scan(span, q.Backward) {
		ok, err := r.deliver(seq, &d)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Page{}, err
		}
		page.Gap = page.Gap || !ok
		if ok && !d.expired && !withheld(c.Identity(), d.Topic) && !page.add(&d, limit) {
			break
		}
	}
	switch {
	case q.Backward && len(page.Messages) == 0:
		page.Next = h.cursor(span.After)
	case q.Backward:
		slices.Reverse(page.Messages)
	case !page.More:
		page.Next = h.cursor(max(span.Through, span.After))
	}
	return page, nil
}

// A Point is a place in the history: after a cursor, or since a time. Its zero value is the history's start.
type Point struct {
	After Cursor
	Since time.Time
}

// resolve returns the last message before p, and whether messages after p are no longer in the history.
func (h *Hub) resolve(p Point) (after uint64, gap bool) {
	_, floor := h.history()
	after = floor
	if !p.After.IsZero() && h.knows(p.After) {
		after, gap = max(floor, p.After.seq), p.After.seq < floor
	} else if !p.After.IsZero() {
		gap = true
	}
	if !p.Since.IsZero() {
		before := view(h, func(s *state.State) uint64 { return s.SeqBefore(p.Since) })
		gap = before == floor && floor > 0 && (gap || p.After.IsZero())
		after = max(after, before)
	}
	return after, gap
}

// scan yields the history's messages in a range.
func (h *Hub) scan(span history.Range, backward bool) iter.Seq[uint64] {
	index, _ := h.history()
	return func(yield func(uint64) bool) {
		for span.After < span.Through {
			var seqs []uint64
			if backward {
				seqs = index.Last(span)
				slices.Reverse(seqs)
			} else {
				seqs = index.First(span)
			}
			for _, seq := range seqs {
				if !yield(seq) {
					return
				}
			}
			switch {
			case len(seqs) == 0:
				return
			case backward:
				span.Through = seqs[len(seqs)-1] - 1
			default:
				span.After = seqs[len(seqs)-1]
			}
		}
	}
}
