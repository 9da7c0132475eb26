package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/store"
)

// A link stands between a hub and its store, and can fail.
type link struct {
	store.Store
	lostAnswers atomic.Int32 // this many appends are stored and reported as failed
	down        atomic.Bool
}

func (l *link) insert(c *hub.Config) { l.Store, c.Store = c.Store, l }

func (l *link) Append(ctx context.Context, frame []byte) error {
	if l.down.Load() {
		return errors.New("no answer")
	}
	if err := l.Store.Append(ctx, frame); err != nil || l.lostAnswers.Add(-1) < 0 {
		l.lostAnswers.Store(0)
		return err
	}
	return errors.Join(l.Store.Append(ctx, frame), errors.New("timeout")) // as if the first try had come late
}

func (l *link) Follow(ctx context.Context, after uint64) iter.Seq2[store.Frame, error] {
	return func(yield func(store.Frame, error) bool) {
		for {
			for l.down.Load() && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			cut := false
			for frame, err := range l.Store.Follow(ctx, after) {
				if cut = l.down.Load(); cut || !yield(frame, err) {
					break
				}
				after = frame.Index
			}
			if !cut {
				return
			}
		}
	}
}

func TestFrameThatIsStoredTwiceTakesEffectOnce(t *testing.T) {
	var l link
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		l.lostAnswers.Store(3)
		r.say(jobs, "a", "b", "c", "d")
		r.restart()
		r.take("jobs", "a", "b", "c", "d")
	}, l.insert)
}

func TestNodeThatCannotCommitSaysSoClosesItsClientsAndRecovers(t *testing.T) {
	var l link
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		var closed error
		r.connect(access.Local(), func(err error) { closed = err })
		l.down.Store(true)
		_, err := r.try(msg(jobs, "doubtful"))
		r.fails(err, code.OutcomeUnknown)
		r.pass(time.Minute)
		r.fails(closed, code.Unavailable)
		same(r, "ready", r.hub.Ready(), false)

		l.down.Store(false)
		r.pass(time.Second)
		same(r, "ready", r.hub.Ready(), true)
		r = r.as(access.Local())
		r.say(jobs, "sure")
		r.take("jobs", "sure")
	}, l.insert)
}

func TestDiskFilledByAnotherProgramRefusesPublishesUntilThereIsSpace(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.say(jobs, "a")
		r.store.SetDiskBytes(100 << 20)
		r.pass(2 * time.Second)
		_, err := r.try(msg(jobs, "b"))
		r.fails(err, code.StoreFull)
		r.ok(r.ack(r.take("jobs", "a")...))
		r.store.SetDiskBytes(1 << 40)
		r.pass(2 * time.Second)
		r.say(jobs, "c")
	})
}

// repair replaces the store by a repair of it, with the given frames lost.
func (r *rig) repair(lost ...uint64) *hub.Repair {
	r.ok(r.hub.Close())
	ctx, old := r.t.Context(), r.store
	first, last, err := old.Bounds(ctx)
	r.ok(err)
	wreck := hub.Wreck{Lost: func(index uint64) bool { return slices.Contains(lost, index) }}
	wreck.Frames = func(after uint64) iter.Seq2[store.Frame, error] {
		return func(yield func(store.Frame, error) bool) {
			for index := max(after+1, first); index <= last; index++ {
				if data, err := old.Read(ctx, index); !wreck.Lost(index) && !yield(store.Frame{Index: index, Data: data}, err) {
					return
				}
			}
		}
	}
	if kept, _ := old.Checkpoints(ctx); len(kept) > 0 {
		wreck.Checkpoint, err = old.LoadCheckpoint(ctx, kept[0])
		r.ok(err)
	}
	repair, err := hub.NewRepair(wreck)
	r.ok(err)

	r.store = memory.New()
	for range repair.First - 1 {
		r.ok(r.store.Append(ctx, nil))
	}
	for frame, err := range repair.Frames {
		r.ok(errors.Join(err, r.store.Append(ctx, frame.Data)))
		same(r, "index", frame.Index, r.lastFrame())
	}
	if repair.Checkpoint != nil {
		r.ok(r.store.SaveCheckpoint(ctx, *repair.Checkpoint, func(w io.Writer) error {
			_, err := w.Write(repair.State)
			return err
		}))
	}
	r.open()
	return repair
}

func TestRepairKeepsAllButTheLostFramesAndSaysWhoLostWhat(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{Topics: []string{"t"}, Where: `topic == "t"`})
		r.say("t", "before", "lost before the checkpoint")
		early := r.lastFrame()
		for range 400 {
			r.say("noise", filler)
		}
		r.pass(2 * time.Second)
		same(r, "checkpoints", r.hub.Stats().Checkpoints, 1)
		r.create("late", hub.QueueSettings{})
		hole := r.lastFrame()
		r.say("t", "after")
		r.say("$queue/late", "to a lost queue")

		repair := r.repair(early, hole)
		same(r, "losses", fmt.Sprint(repair.Losses, repair.NewQueues, repair.Republished), "[{queue jobs 1}] [late] 2")
		r.take("jobs", "before", "after")
		r.take("late", "to a lost queue")
	})
}

func TestRepairWithoutAStartKeepsTheMessages(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.say(jobs, "a", "b")
		r.repair(1)
		r.take("jobs", "a", "b")
	})
}
