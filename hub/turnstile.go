package hub

import (
	"runtime"
	"time"
)

// A turn takes a fraction of a millisecond, unless its messages have many subscribers.
const turnBytes = 256 << 10

// A turnstile has the publishers of volatile floods take turns, with all other work in between.
//
// They never wait for a frame, so nothing else would stop them. Go would run each in turn before
// every step of a stored message, and before the writers of the outboxes that they are filling.
type turnstile struct {
	line      chan struct{} // held by the one whose turn is next
	openUntil time.Time
}

// takeTurns is told of each volatile message that the client has published.
func (c *Conn) takeTurns(bytes int) {
	if c.turnBytes.Add(int64(bytes+messageOverhead)) < turnBytes {
		return
	}
	c.turnBytes.Store(0)
	t, awaitInput := &c.hub.turnstile, c.hub.config.AwaitInput
	t.line <- struct{}{}
	defer func() { <-t.line }()
	started := time.Now()
	if awaitInput == nil || started.Before(t.openUntil) {
		runtime.Gosched()
		return
	}
	awaitInput()
	// If the others have had the core for long, the floods now get their share.
	t.openUntil = started.Add(time.Since(started) * 3 / 2)
}
