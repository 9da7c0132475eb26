//go:build interop

package cluster

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A record is all that the clients of a run saw. Every message has a body of its own.
type record struct {
	writes []write
	leases []lease
	// views are the messages in order, as each node's history and live subscriber gave them.
	views map[string][]entry
}

type entry struct{ Topic, Body, Cursor string }

type outcome int

const (
	unknown outcome = iota
	acknowledged
	refused
)

// A write is a publish or a commit, with all its repeats.
type write struct {
	bodies         []string
	settles        *lease // which the same commit acknowledges
	outcome        outcome
	sent, answered time.Time
}

type lease struct {
	job     string
	attempt int
	got     time.Time
	// until is the earliest that it can have ended: by its time, or by what its holder sent.
	until time.Time
}

// The promises that check holds a record to.
const (
	lost       = "an acknowledged message was lost"
	invented   = "a message was stored that should not be"
	halfCommit = "half a commit"
	twoHolders = "two holders of one lease"
	disorder   = "not one order"
	notOnce    = "a job was not done exactly once"
)

// findings has examples of each promise that was broken.
type findings map[string][]string

func (f findings) add(promise, format string, args ...any) {
	if len(f[promise]) < 5 {
		f[promise] = append(f[promise], fmt.Sprintf(format, args...))
	}
}

// check judges a run that has ended with an empty queue.
func (r *record) check() findings {
	found := findings{}
	log := r.checkViews(found)
	r.checkWrites(found, log)
	r.checkLeases(found)
	return found
}

// checkViews returns the order that all should have seen.
func (r *record) checkViews(found findings) []entry {
	names := slices.Sorted(maps.Keys(r.views))
	log := r.views[names[0]]
	for _, name := range names[1:] {
		view, same := r.views[name], 0
		for same < min(len(view), len(log)) && view[same] == log[same] {
			same++
		}
		if same < max(len(view), len(log)) {
			found.add(disorder, "after %d messages, %s has %v and %s has %v",
				same, names[0], log[same:min(same+2, len(log))], name, view[same:min(same+2, len(view))])
		}
	}
	return log
}

func (r *record) checkWrites(found findings, log []entry) {
	places := map[string]int{}
	for i, e := range log {
		if _, again := places[e.Body]; again {
			found.add(invented, "%s is there twice", e.Body)
		}
		places[e.Body] = i
	}

	writeAt, done := make([]*write, len(log)), map[string]int{}
	for i := range r.writes {
		w := &r.writes[i]
		var at []int
		for _, body := range w.bodies {
			if place, stored := places[body]; stored {
				at, writeAt[place] = append(at, place), w
			}
		}
		switch {
		case len(at) == 0 && w.outcome == acknowledged:
			found.add(lost, "%v", w.bodies)
		case len(at) == 0:
		case w.outcome == refused:
			found.add(invented, "%v was refused", w.bodies)
		case len(at) < len(w.bodies) || !slices.IsSorted(at) || at[len(at)-1]-at[0] >= len(at):
			found.add(halfCommit, "%v is at %v", w.bodies, at)
		case w.settles != nil:
			done[w.settles.job]++
		}
	}

	var lastSent time.Time
	for i, w := range writeAt {
		if log[i].Topic == jobTopic && done[log[i].Body] != 1 {
			found.add(notOnce, "%s was done %d times", log[i].Body, done[log[i].Body])
		}
		switch {
		case w == nil:
			found.add(invented, "nobody sent %v", log[i])
		case w.outcome == acknowledged && w.answered.Before(lastSent):
			found.add(disorder, "%v comes after a message that was sent once it had been acknowledged", log[i])
		case w.sent.After(lastSent):
			lastSent = w.sent
		}
	}
}

func (r *record) checkLeases(found findings) {
	byJob := map[string][]lease{}
	for _, l := range r.leases {
		for _, other := range byJob[l.job] {
			first, second := l, other
			if first.attempt > second.attempt {
				first, second = second, first
			}
			if first.attempt == second.attempt || second.got.Before(first.until) {
				found.add(twoHolders, "%s: attempts %d and %d", l.job, first.attempt, second.attempt)
			}
		}
		byJob[l.job] = append(byJob[l.job], l)
	}
	for _, w := range r.writes {
		if w.settles == nil || w.outcome != acknowledged {
			continue
		}
		for _, l := range byJob[w.settles.job] {
			if l.attempt > w.settles.attempt {
				found.add(twoHolders, "%s: attempt %d committed, and there was an attempt %d", l.job, w.settles.attempt, l.attempt)
			}
		}
	}
}
