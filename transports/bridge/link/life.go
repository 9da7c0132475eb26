package link

import (
	"context"
	"sync"
	"time"
)

// HandshakeTimeout is how long the far side has for each step of setting up a link.
const HandshakeTimeout = 20 * time.Second

// A Life is the context of one link, and owns its goroutines. The first error ends it.
type Life struct {
	context.Context
	End   context.CancelCauseFunc
	parts sync.WaitGroup
}

// Live runs a link, and returns why it ended once all its goroutines have. run sets
// it up and starts them; it then waits with [Life.Wait], so that what it deferred comes last.
func Live(ctx context.Context, run func(*Life) error) error {
	l := new(Life)
	l.Context, l.End = context.WithCancelCause(ctx)
	l.End(run(l))
	return l.Wait()
}

// Go starts a part of the link, whose error ends it.
func (l *Life) Go(part func(context.Context) error) {
	l.parts.Go(func() { l.End(part(l)) })
}

// Wait returns why the link ended, once it and its goroutines have.
func (l *Life) Wait() error {
	<-l.Done()
	l.parts.Wait()
	return context.Cause(l)
}

// Sleep waits for d, or returns why ctx has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
