package hub

import (
	"slices"

	"github.com/hubbub-mq/hubbub/hub/history"
)

// catchUp is what a feed has yet to send from the history and the retained values.
//
// Subscribing happens at one cursor: history and retained values up to it,
// live messages after it. So a filter's retained values go out when the feed's
// position reaches that cursor, and no old value follows a newer one.
type catchUp struct {
	position uint64 // stored messages up to this one have been dealt with
	behind   bool   // those after it must come from the history
	gap      bool   // tell the receiver before anything else
	announce bool   // tell it the position once the retained values are through

	retains []retainJob // by cursor

	page      []uint64 // the next messages to send
	retaining bool     // they are the values of retains[0]
}

type retainJob struct {
	tap *tap
	at  uint64
}

// owesUpTo reports whether anything at or before seq may still have to be sent.
func (c *catchUp) owesUpTo(seq uint64) bool {
	switch {
	case len(c.retains) > 0 && c.retains[0].at <= seq:
		return true
	case len(c.page) > 0:
		return c.page[0] <= seq
	}
	return c.behind && c.position < seq
}

// wantRetained arranges for the retained values under t to be sent, unless it is plain that there are none.
func (f *feed) wantRetained(t *tap, at uint64) {
	if seqs, more := f.live.hub.appendRetained(nil, t.Filter.Filter, "", 1); len(seqs) > 0 || more != "" {
		f.retains = append(f.retains, retainJob{t, at})
	}
}

// horizon is how far the history may be sent before something else is due.
func (f *feed) horizon() uint64 {
	if len(f.retains) > 0 {
		return f.retains[0].at
	}
	return f.live.seq
}

// turnPage is called when nothing is ready to be sent.
func (f *feed) turnPage() pause {
	if f.retaining {
		f.retains, f.retaining = f.retains[1:], false
		return goOn
	}
	if f.announce && len(f.retains) == 0 {
		f.announce = false
		f.receiver.Position(f.live.hub.cursor(f.told))
	}
	if len(f.retains) > 0 || f.behind && f.position < f.live.seq {
		return needsPage
	}
	f.behind, f.page, f.retains = false, nil, nil
	return caughtUp
}

// A pageQuery asks for a range of the history or, if retained is set, for the retained values under it.
type pageQuery struct {
	history.Range
	retained string
}

func (f *feed) nextPage() pageQuery {
	if horizon := f.horizon(); f.behind && f.position < horizon {
		return pageQuery{Range: history.Range{Filters: f.taps.filters(), After: f.position, Through: horizon}}
	}
	return pageQuery{history.Range{Through: f.retains[0].at}, f.retains[0].tap.Filter.Filter}
}

// history returns a copy of the history's index, which holds the messages after floor.
func (h *Hub) history() (index history.Index, floor uint64) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.state.History()
}

// fetchPage searches without the lock, which only the pump may do.
func (f *feed) fetchPage(q pageQuery) {
	var page []uint64
	var gap bool
	if q.retained != "" {
		// A value that is newer than the subscription comes as a live message.
		page = slices.DeleteFunc(f.live.hub.retained(q.retained), func(seq uint64) bool { return seq > q.Through })
	} else {
		index, floor := f.live.hub.history()
		if gap = q.After < floor; gap {
			q.After = min(floor, q.Through)
		}
		if f.latestOnly {
			page = index.Latest(q.Range)
		} else {
			page = index.First(q.Range)
		}
	}

	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	if f.closed {
		return
	}
	f.page, f.retaining, f.gap = page, q.retained != "", gap
	if !f.retaining && len(page) == 0 {
		f.position = q.Through
	} else if !f.retaining {
		f.position = page[0] - 1
	}
}

func (f *feed) sendFromPage(r *reader) pause {
	seq, d := f.page[0], &f.live.delivery
	switch r.find(seq) {
	case uncached:
		return needsFrame
	case gone:
		if !f.retaining { // the history has moved on, as the next page will find
			f.page = nil
			return goOn
		}
	case found:
		d.load(f.live.hub, seq, &r.stored, r.now())
		f.live.beginOffer(d, 1)
		var via []*tap
		if d.Retained = f.retaining; !d.Retained {
			via = f.matching(d)
		} else if t := f.retains[0].tap; f.taps.find(t.Filter.Filter) == t {
			via = append(f.live.ownMatches[:0], t)
		}
		// MQTT wants a retained value for each filter that it matches. Others get it with one.
		repeat := d.Retained && f.generation == 0 && f.matching(d)[0] != f.retains[0].tap
		if !repeat && !f.sendVia(d, via) {
			if f.latestOnly && !f.retaining {
				f.page = nil // by the time there is room there may be newer values
			}
			return noRoom
		}
	}
	if f.page = f.page[1:]; !f.retaining {
		f.position, f.told = seq, seq
	}
	return goOn
}
