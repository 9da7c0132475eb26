package hub

import (
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/topic"
)

// A Filter is one MQTT subscription, with its options.
type Filter = state.Filter

// A tap is one filter of a feed.
type tap struct {
	Filter
	feed  *feed
	since uint64 // it holds for stored messages after this one
}

// taps is the filters of one feed. Most feeds have one or two, and need no index.
type taps struct {
	list     []*tap
	index    *topic.Index[*tap]
	byFilter map[string]*tap
}

const indexTapsFrom = 8

func (s *taps) find(filter string) *tap {
	if s.index != nil {
		return s.byFilter[filter]
	}
	if i := slices.IndexFunc(s.list, func(t *tap) bool { return t.Filter.Filter == filter }); i >= 0 {
		return s.list[i]
	}
	return nil
}

func (s *taps) add(t *tap) {
	s.list = append(s.list, t)
	unindexed := s.list[len(s.list)-1:]
	if s.index == nil {
		if len(s.list) < indexTapsFrom {
			return
		}
		s.index, s.byFilter, unindexed = new(topic.Index[*tap]), map[string]*tap{}, s.list
	}
	for _, t := range unindexed {
		s.index.Add(t.Filter.Filter, t)
		s.byFilter[t.Filter.Filter] = t
	}
}

func (s *taps) remove(t *tap) {
	s.list = slices.DeleteFunc(s.list, func(other *tap) bool { return other == t })
	if s.index != nil {
		s.index.Remove(t.Filter.Filter, t)
		delete(s.byFilter, t.Filter.Filter)
	}
}

func (s *taps) filters() []string {
	filters := make([]string, len(s.list))
	for i, t := range s.list {
		filters[i] = t.Filter.Filter
	}
	return filters
}

func (s *taps) appendMatches(dst []*tap, name string) []*tap {
	if s.index != nil {
		return s.index.AppendMatches(dst, name)
	}
	for _, t := range s.list {
		if topic.Match(t.Filter.Filter, name) {
			dst = append(dst, t)
		}
	}
	return dst
}

// tap adds a filter to the feed, or changes its options.
func (f *feed) tap(filter Filter, since uint64) *tap {
	t := f.taps.find(filter.Filter)
	if t != nil {
		t.Filter = filter
		return t
	}
	filter.Filter = strings.Clone(filter.Filter)
	t = &tap{filter, f, since}
	f.taps.add(t)
	f.screened = f.screened || withheld(f.conn.Identity(), filter.Filter)
	f.live.taps.Add(filter.Filter, t)
	return t
}

func (f *feed) untap(filter string) {
	if t := f.taps.find(filter); t != nil {
		f.taps.remove(t)
		f.live.taps.Remove(filter, t)
	}
}

// address sets d's MQTT fields from the taps that it came by, so that
// overlapping subscriptions give one copy. It reports whether any wants it.
func (f *feed) address(d *Delivery, via []*tap) (wanted bool) {
	m := &d.MQTT
	m.QoS, m.Retain, m.SubscriptionIDs = 0, d.Retained, f.live.subscriptionIDs[:0]
	for _, t := range via {
		tooEarly := !d.Cursor.IsZero() && d.Cursor.seq <= t.since && !d.Retained && d.Receipt.IsZero()
		if tooEarly || t.NoLocal && d.origin == f.generation && !d.Retained {
			continue
		}
		wanted = true
		m.QoS = max(m.QoS, min(t.QoS, d.QoS()))
		m.Retain = m.Retain || t.RetainAsPublished && d.Retain
		if t.ID != 0 {
			m.SubscriptionIDs = append(m.SubscriptionIDs, t.ID)
			f.live.subscriptionIDs = m.SubscriptionIDs
		}
	}
	return wanted
}

// matching returns the feed's taps that match d. They are valid until the next call.
func (f *feed) matching(d *Delivery) []*tap {
	l := f.live
	l.ownMatches = f.taps.appendMatches(l.ownMatches[:0], d.Topic)
	return l.ownMatches
}
