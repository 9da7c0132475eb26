package egress

import "time"

const (
	// A breaker opens after this many failures in a row, among this many messages.
	failuresToOpen = 5
	messagesToOpen = 3

	firstProbeWait = time.Second
	maxProbeWait   = time.Minute

	// maxRemembered bounds the failed messages that a breaker can recognise.
	maxRemembered = 1024
)

// A Breaker tells a destination that is down from a message that is bad.
//
// It opens when several different messages fail with no success between them.
// While it is open the caller sends one probe at a time, and holds no failure
// against a message. Any success closes it.
//
// A message that fails both before and after another's success is bad itself,
// and stops counting against the destination. Otherwise a handful of them could
// keep a healthy destination shut, and never run out of attempts.
//
// The zero value is closed. A Breaker reads no clock and takes no lock.
type Breaker struct {
	successes uint64
	failedAt  map[string]uint64 // for each message that failed: the successes before it first did

	failures, messages int // since the last success

	wait    time.Duration // between probes; zero when closed
	probeAt time.Time
	ramp    int // requests allowed at once since closing; zero if it never opened
}

// Open reports whether the destination is taken to be down.
func (b *Breaker) Open() bool { return b.wait > 0 }

// InDoubt reports whether too few messages have failed, since the last success, to blame the destination.
func (b *Breaker) InDoubt() bool { return b.messages < messagesToOpen }

// ProbeAt returns when an open breaker wants its next probe.
func (b *Breaker) ProbeAt() time.Time { return b.probeAt }

// Window returns how many requests may be in flight, out of limit. After an
// outage it starts at one and doubles with each round of successes.
func (b *Breaker) Window(limit int) int {
	switch {
	case b.Open():
		return 0
	case b.ramp > 0:
		return min(b.ramp, limit)
	}
	return limit
}

// Succeeded records that the destination answered properly to the message with the given id.
func (b *Breaker) Succeeded(id string) {
	delete(b.failedAt, id)
	b.successes++
	b.failures, b.messages = 0, 0
	if b.Open() {
		b.wait, b.ramp = 0, 1
	} else if b.ramp > 0 {
		b.ramp++
	}
}

// Failed records that the message with the given id could not be delivered.
func (b *Breaker) Failed(id string, now time.Time) {
	first, known := b.failedAt[id]
	if !known {
		b.remember(id)
		b.messages++
	}
	if poison := known && first < b.successes; b.Open() || !poison {
		b.blame(now)
	}
}

// Unreached records that a message could not even be sent. That cannot be its
// fault, so it counts like a different message each time, whatever it did before.
func (b *Breaker) Unreached(now time.Time) {
	b.messages++
	b.blame(now)
}

func (b *Breaker) blame(now time.Time) {
	if b.Open() {
		// Requests from before the opening may still be failing. They are not probes.
		if !now.Before(b.probeAt) {
			b.backOff(now)
		}
	} else if b.failures++; b.failures >= failuresToOpen && b.messages >= messagesToOpen {
		b.backOff(now)
	}
}

// Trip records a failure that no message can have caused, such as a refused
// handshake. It opens the breaker, or puts off its next probe.
func (b *Breaker) Trip(now time.Time) { b.backOff(now) }

// Hurry asks for a probe at once, as when the destination's settings have changed.
func (b *Breaker) Hurry() {
	if b.Open() {
		b.wait, b.probeAt = firstProbeWait, time.Time{}
	}
}

func (b *Breaker) backOff(now time.Time) {
	b.wait = min(max(2*b.wait, firstProbeWait), maxProbeWait)
	b.probeAt = now.Add(b.wait)
}

func (b *Breaker) remember(id string) {
	if b.failedAt == nil || len(b.failedAt) == maxRemembered {
		b.failedAt = map[string]uint64{}
	}
	b.failedAt[id] = b.successes
}
