package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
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
		_, err = r.hub.Connect(hub.ConnOptions{Identity: access.Local()})
		r.fails(err, code.Unavailable)
		monitor, err := r.hub.Connect(hub.ConnOptions{Identity: access.Local(), ReadsOnly: true})
		r.ok(err)
		monitor.Close()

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

// A slowDisk takes a while to append, and notes the largest frame.
type slowDisk struct {
	store.Store
	largest atomic.Int64
}

func (d *slowDisk) Append(ctx context.Context, frame []byte) error {
	d.largest.Store(max(d.largest.Load(), int64(len(frame))))
	time.Sleep(5 * time.Millisecond)
	return d.Store.Append(ctx, frame)
}

func (d *slowDisk) wrap(c *hub.Config) { d.Store, c.Store = c.Store, d }

// A sink takes all and keeps nothing.
type sink struct{ *inbox }

func (sink) Deliver(*hub.Delivery) bool { return true }

func TestAcksOfAFleetFitInFrames(t *testing.T) {
	var disk slowDisk
	story(t, func(r *rig) {
		var closed atomic.Int64
		for i := range 200 {
			c := r.connect(access.Local(), func(error) { closed.Add(1) })
			s, err := c.OpenSession(r.t.Context(), persistent(fmt.Sprint(i)), sink{r.inbox()})
			r.ok(err)
			s.Start()
			s.Subscribe([]hub.Filter{qos(0, "t")}, nil)
		}
		var cm hub.Commit
		for range 1000 {
			cm.Publish = append(cm.Publish, msg("t", "x"))
		}
		_, err := r.commit(cm)
		r.ok(err)
		r.pass(30 * time.Second)
		const limit = 1<<20 + 1000 // their acks take more, and a larger fleet's more than any frame
		if n := disk.largest.Load(); n > limit || closed.Load() > 0 {
			t.Fatalf("a frame of %d bytes (limit %d); %d connections were closed", n, limit, closed.Load())
		}
	}, disk.wrap)
}

func TestFilteredQueueFromTheHistoryMissesNothing(t *testing.T) {
	var disk slowDisk
	story(t, func(r *rig) {
		r.say("t", "1")
		go func() { // checked while the queue's frame is being stored
			time.Sleep(time.Millisecond)
			r.say("t", "2")
		}()
		_, err := r.PutQueue(r.t.Context(), "q", hub.QueueSettings{Topics: []string{"t"}, Where: "true"}, &hub.Point{})
		r.ok(err)
		r.pass(time.Second)
		r.say("t", "3")
		r.take("q", "1", "2", "3")
	}, disk.wrap)
}

func TestReceiptFromBeforeARestoreSettlesNothing(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		synctest.Wait()
		restored := memory.New()
		for i := range r.lastFrame() {
			frame, err := r.store.Read(r.t.Context(), i+1)
			r.ok(err)
			r.ok(restored.Append(r.t.Context(), frame))
		}
		r.say(jobs, "old")
		old := r.take("jobs", "old")
		r.store = restored
		r.restart()
		r.say(jobs, "new")
		r.take("jobs", "new")
		if r.ack(old...) == nil {
			t.Fatalf("the receipt of %q acknowledged %q: %+v", "old", "new", r.info("jobs").Totals)
		}
	})
}

func TestRepairDoesNotReviveARefusedCommit(t *testing.T) {
	story(t, func(r *rig) {
		r.create("jobs", hub.QueueSettings{})
		r.create("replies", hub.QueueSettings{})
		r.say("noise", "lost")
		lost := r.lastFrame()
		r.say(jobs, "pay")
		cm := hub.Commit{Ack: []hub.Receipt{r.take("jobs", "pay")[0].Receipt}, Publish: []message.Message{msg("$queue/replies", "paid")}}
		_, err := r.commit(cm)
		r.ok(err)
		_, err = r.commit(cm)
		r.fails(err, "lease_lost")
		repair, err := hub.NewRepair(hub.Wreck{Lost: func(i uint64) bool { return i == lost }, Frames: func(after uint64) iter.Seq2[store.Frame, error] {
			return func(yield func(store.Frame, error) bool) {
				for i := after + 1; i <= r.lastFrame(); i++ {
					if data, err := r.store.Read(r.t.Context(), i); i != lost && !yield(store.Frame{Index: i, Data: data}, err) {
						return
					}
				}
			}
		}})
		r.ok(err)
		s, err := state.Load(repair.State)
		r.ok(err)
		for frame, err := range repair.Frames {
			if r.ok(err); frame.Index > s.Index() {
				_, err = s.Apply(frame.Index, frame.Data)
				r.ok(err)
			}
		}
		replies, _ := s.Queue("replies")
		same(r, "replies", replies.Ready, 1)
	})
}

func TestClientsOfASlowDiskComeToShareEachFrame(t *testing.T) {
	var disk slowDisk
	story(t, func(r *rig) {
		const clients, rounds = 4, 50
		before := r.lastFrame()
		var publishing sync.WaitGroup
		for i := range clients {
			client := r.as(access.Local())
			publishing.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				for range rounds {
					client.say("t", "x")
					time.Sleep(100 * time.Microsecond) // the network
				}
			})
		}
		publishing.Wait()
		if frames := r.lastFrame() - before; frames > rounds+5 {
			t.Fatalf("%d rounds took %d frames", rounds, frames)
		}
	}, disk.wrap)
}
