package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// patience is how long a broker may take to answer, or go without progress, before its trial fails.
const patience = 30 * time.Second

// A trial is one run of one row against one broker, or a part of such a run.
// It owns the connections and goroutines made through it.
type trial struct {
	Options
	Target
	name    string // starts every topic, queue and client id, so that runs do not meet
	figures *[]Figure

	ctx    context.Context
	cancel context.CancelFunc
	fail   context.CancelCauseFunc // ends the whole run
	tasks  sync.WaitGroup

	mu    sync.Mutex
	open  []io.Closer
	undos []func() error
}

func runTrial(ctx context.Context, o Options, target Target, run func(*trial) error) ([]Figure, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	root := &trial{Options: o, Target: target, name: freshName(), figures: new([]Figure), ctx: ctx, fail: fail}
	err := root.within(run)
	// A background failure closes the connections, so it is the cause of whatever run then saw.
	return *root.figures, cmp.Or(context.Cause(ctx), err)
}

func freshName() string { return "bench-" + strings.ToLower(rand.Text()[:6]) }

// within runs a part of the trial. Then it cuts that part's connections and undoes what it created.
func (t *trial) within(run func(*trial) error) error {
	part := &trial{Options: t.Options, Target: t.Target, name: t.name, figures: t.figures, fail: t.fail}
	part.ctx, part.cancel = context.WithCancel(t.ctx)
	part.tasks.Go(func() {
		<-part.ctx.Done()
		part.mu.Lock()
		defer part.mu.Unlock()
		for _, c := range part.open {
			_ = c.Close() // cutting a connection cannot spoil a result
		}
	})
	err := run(part)
	part.cancel()
	part.tasks.Wait()
	for _, undo := range slices.Backward(part.undos) {
		if undoErr := undo(); undoErr != nil {
			return cmp.Or(err, undoErr)
		}
	}
	return err
}

// own closes c when the trial ends.
func (t *trial) own(c io.Closer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		_ = c.Close()
		return
	}
	t.open = append(t.open, c)
}

// afterwards registers a step that removes something from the broker. It runs even after an interrupt.
func (t *trial) afterwards(undo func() error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.undos = append(t.undos, undo)
}

// repeat calls step in the background until the trial ends. An error before then fails the run.
func (t *trial) repeat(step func() error) {
	t.tasks.Go(func() {
		var err error
		for err == nil {
			err = step()
		}
		if t.ctx.Err() == nil {
			t.fail(err)
		}
	})
}

// each calls do for 0 to n-1, few enough at a time for any broker's listen backlog.
func (t *trial) each(n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(t.ctx)
	group.SetLimit(100)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return cmp.Or(group.Wait(), t.ctx.Err())
}

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

// scaled shrinks one of the big counts by --scale.
func (t *trial) scaled(n int) int { return max(10, int(float64(n)*t.Scale)) }

// clients returns how many clients to use where a row usually has n.
func (t *trial) clients(n int) int {
	if n >= 1000 {
		n = t.scaled(n)
	}
	return cmp.Or(t.Clients, n)
}

// sized applies --clients and --scale to a shape. A lone publisher or subscriber stays alone.
func (t *trial) sized(s shape) shape {
	for _, n := range []*int{&s.publishers, &s.subscribers} {
		if *n > 1 {
			*n = t.clients(*n)
		}
	}
	return s
}
