package link

import "context"

// A Nudge wakes one goroutine. Nudges that it has not yet seen count as one.
type Nudge chan struct{}

// NewNudge returns a nudge that nobody has sent.
func NewNudge() Nudge { return make(Nudge, 1) }

// Send never blocks.
func (n Nudge) Send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Wait waits for a nudge, or returns why ctx has ended.
func (n Nudge) Wait(ctx context.Context) error {
	select {
	case <-n:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
