package state

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
)

var (
	seeds     = flag.Int("sim.seeds", 6, "how many simulations to run")
	firstSeed = flag.Uint64("sim.first", 1, "the seed of the first")
	simFrames = flag.Int("sim.frames", 300, "frames in each")
)

// A simulation drives the state with random frames from three nodes that
// crash, repeat their appends and have their clocks set. After each frame it
// holds the state to its invariants and to a model, and to a twin that keeps
// being reloaded from checkpoints.
type simulation struct {
	*testing.T
	rand        *rand.Rand
	state, twin *State
	model       *model
	log         map[uint64][]byte // what has not been purged
	applied     [][]byte
	nodes       [3]Header
	now         Time
	leases      []Lease // all that were ever handed out, stale or not
	sent        int
}

func TestSimulation(t *testing.T) {
	coverage := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			sim := newSimulation(t, seed, coverage)
			for range *simFrames {
				sim.step()
			}
		})
	}
	for _, event := range []string{"ack", "stale", "dead", "invalid", "dropped", "redriven", "duplicate", "keyed lease", "carried", "ignored"} {
		if coverage[event] == 0 && *seeds > 5 && !t.Failed() {
			t.Errorf("no simulation saw %q, so none tested it", event)
		}
	}
}

func newSimulation(t *testing.T, seed uint64, coverage map[string]int) *simulation {
	sim := &simulation{
		T: t, rand: rand.New(rand.NewPCG(seed, 0)), state: New(), twin: New(),
		model: newModel(t, coverage), log: map[uint64][]byte{},
	}
	for i := range sim.nodes {
		sim.nodes[i] = Header{Node: fmt.Sprint("n", i), Incarnation: 1, Epoch: 1}
	}
	return sim
}

func pick[T any](sim *simulation, from ...T) T { return from[sim.rand.IntN(len(from))] }

func (sim *simulation) chance(percent int) bool { return sim.rand.IntN(100) < percent }

func (sim *simulation) step() {
	passed := pick(sim, 0, time.Millisecond, time.Millisecond, 300*time.Millisecond, 300*time.Millisecond, 4*time.Second)
	if sim.chance(1) {
		passed = 11 * time.Minute
	}
	sim.now = Time{sim.now.Running + passed, sim.now.Steady + passed, sim.rand.Int64N(1 << 52)} // the wall clock is noise
	if n := uint64(len(sim.log)); n > 0 && sim.chance(5) {
		if again := sim.log[sim.state.index-sim.rand.Uint64N(min(n, 10))]; again != nil && !sim.apply(again).Ignored {
			sim.Fatal("a repeated frame took effect")
		}
	}

	var b Builder
	node := &sim.nodes[sim.rand.IntN(len(sim.nodes))]
	if n, ok := sim.state.nodes.Get(node.Node); sim.chance(2) || ok && !n.Live {
		node.Incarnation, node.Number = node.Incarnation+1, 0
	}
	if node.Number++; node.Number == 1 {
		b.Add(&Start{Secret: []byte(node.Node)})
	}
	for range sim.rand.IntN(8) {
		b.Add(sim.commit()...)
	}
	if sim.chance(5) {
		sim.reclaim(&b)
	}
	node.Time = sim.now
	node.Time.Running -= pick(sim, 0, 0, time.Second) // nodes' clocks differ
	sim.apply(b.Seal(*node))

	if sim.chance(10) {
		var saved bytes.Buffer
		err := sim.twin.Snapshot(Alone).Save(&saved)
		if err == nil {
			sim.twin, err = Load(saved.Bytes())
		}
		if err != nil {
			sim.Fatal(err)
		}
		sim.checkInvariants(sim.twin)
		sim.purge()
	}
}

func (sim *simulation) apply(frame []byte) *Outcome {
	index := sim.state.index + 1
	sim.log[index], sim.applied = frame, append(sim.applied, frame)
	earlier, earlierHash := sim.state.Snapshot(Alone), sim.state.Snapshot(Alone).Hash()
	out, err := sim.state.Apply(index, frame)
	if err != nil {
		sim.Fatal(err)
	}
	if _, err := sim.twin.Apply(index, frame); err != nil {
		sim.Fatal(err)
	}
	if earlier.Hash() != earlierHash {
		sim.Fatalf("frame %d changed a snapshot taken before it", index)
	}
	if sim.state.Snapshot(Alone).Hash() != sim.twin.Snapshot(Alone).Hash() {
		sim.Fatalf("after frame %d, the state differs from one that was reloaded", index)
	}
	sim.leases = append(sim.leases, out.Leases...)
	sim.checkInvariants(sim.state)
	sim.model.follow(sim.state, out)
	return out
}

func (sim *simulation) queueName() string {
	return pick(sim, "a", "b", "c") + pick(sim, "", "", "", "", "", DeadSuffix, InvalidSuffix)
}

func (sim *simulation) publish() *Publish {
	sim.sent++
	p := &Publish{Message: message.Message{
		Topic: pick(sim, "t/1", "t/2", "t/1", "t/2", "u", "$queue/a", "$queue/b"),
		Body:  fmt.Appendf(nil, "%d%*s", sim.sent, pick(sim, 0, 0, 2000), ""),
		Key:   pick(sim, "", "", "k1", "k2"), ID: pick(sim, "", "", "", "", "", "x", "y"),
		TTL: pick(sim, 0, 0, 0, 2*time.Second, time.Minute), Delay: pick(sim, 0, 0, 0, 0, 0, 0, time.Second),
		Volatile: sim.chance(10), ExactlyOnce: sim.chance(20),
	}}
	if sess, ok := sim.state.sessions.Get("d1"); ok && sim.chance(10) {
		p.Origin = sess.generation
	}
	p.Message.Retain = p.Message.Topic[0] != '$' && sim.chance(10)
	return p
}

func (sim *simulation) recentLease() Lease {
	if len(sim.leases) == 0 {
		return Lease{}
	}
	return sim.leases[len(sim.leases)-1-sim.rand.IntN(min(len(sim.leases), 12))]
}

func (sim *simulation) commit() []Op {
	s, lease := sim.state, sim.recentLease()
	switch n := sim.rand.IntN(100); {
	case n < 30:
		return []Op{sim.publish()}
	case n < 35:
		return []Op{&Once{ID: fmt.Sprint(sim.rand.IntN(20))}, &Settle{Receipt: lease.Receipt, Strict: true}, sim.publish(), sim.publish()}
	case n < 60 && lease.Queue == 0:
		step := pick(sim, Acked, Acked, Received, Completed, Completed, Lapsed)
		return []Op{&Handshake{OnSession: OnSession{Generation: lease.Taker}, Step: step, PacketID: uint16(lease.Lease), Seq: lease.Seq}}
	case n < 60:
		verb := pick(sim, Ack, Ack, Ack, Release, Release, Extend, Reject, Return)
		return []Op{&Settle{Verb: verb, Receipt: lease.Receipt, HasAfter: sim.chance(50), After: pick(sim, 0, time.Second)}}
	case n < 68:
		return []Op{&Consume{Queue: sim.queueName(), Credit: pick(sim, 1, 3), Once: sim.chance(70)}}
	case n < 71:
		return []Op{pick[Op](sim, &Cancel{Consumer: lease.Taker, Sent: lease.Ordinal}, &Credit{Consumer: lease.Taker, Credit: sim.rand.IntN(3)})}
	case n < 80:
		return []Op{sim.operate()}
	case n < 84:
		if due := s.Due(sim.now, 1); len(due) > 0 {
			m := sim.read(due[0]).Message
			m.Delay = 0
			return []Op{&Wake{due[0]}, &Publish{Message: m, Forced: true}}
		}
		if number, notices := s.Notices(); len(notices) > 0 {
			p, c := &Publish{Forced: true}, codec.Reader(notices[0])
			p.Message.Code(&c)
			return []Op{&Announce{number}, p}
		}
		return nil
	}
	return []Op{sim.mqtt()}
}

func (sim *simulation) operate() Op {
	s, on := sim.state, OnQueue{Name: sim.queueName()}
	switch n := sim.rand.IntN(100); {
	case n < 45:
		return &PutQueue{Name: pick(sim, "a", "b", "c"), Settings: QueueSettings{
			Topics: pick(sim, nil, []string{"t/+", "t/1"}, []string{"#"}), Lease: pick(sim, time.Second, time.Minute),
			MaxAttempts: pick(sim, 1, 3), Retry: pick(sim, nil, []time.Duration{time.Second}), TTL: pick(sim, 0, 0, time.Minute),
			MaxMessages: pick(sim, 0, 0, 0, 5), DropOldest: sim.chance(50),
		}}
	case n < 65:
		op := &Redrive{OnQueue: OnQueue{Name: pick(sim, "a", "b", "c") + pick(sim, DeadSuffix, InvalidSuffix)}}
		owed, _ := s.Peek(op.Name, 0, 3)
		for _, m := range owed {
			op.Seqs = append(op.Seqs, m.Seq)
		}
		return op
	case n < 75 && s.seq > s.floor:
		seq := s.floor + 1 + sim.rand.Uint64N(s.seq-s.floor)
		return &Refill{OnQueue: on, Messages: []Refilled{{Seq: seq, Key: sim.read(seq).Message.Key}}, Last: sim.chance(90)}
	case n < 90:
		return &Pause{OnQueue: on, Paused: sim.chance(20)}
	case n < 93:
		node := pick(sim, sim.nodes[:]...)
		return &Expire{Node: node.Node, Incarnation: node.Incarnation}
	}
	return pick[Op](sim, &Purge{OnQueue: on}, &DeleteQueue{on})
}

func (sim *simulation) mqtt() Op {
	client := pick(sim, "d1", "d2", "d3")
	var on OnSession
	if sess, ok := sim.state.sessions.Get(client); ok {
		on.Generation = sess.generation
	}
	filter := pick(sim, "t/+", "#", "t/1", "$share/g/t/#", "$queue/a")
	switch n := sim.rand.IntN(100); {
	case n < 30:
		will := codec.Writer(nil)
		sim.publish().Message.Code(&will)
		return &Connect{
			Client: client, CleanStart: sim.chance(15), Expiry: pick(sim, 0, 5*time.Second, Forever, Forever),
			Will: pick(sim, nil, will.Buffer()), WillDelay: pick(sim, 0, time.Second), Prefetch: 2, Brittle: sim.chance(50),
		}
	case n < 60:
		return &Subscribe{OnSession: on, Limit: 4, Filters: []Filter{{Filter: filter, QoS: pick[uint8](sim, 0, 1, 2), NoLocal: sim.chance(20)}}}
	case n < 68:
		return &Unsubscribe{OnSession: on, Filters: []string{filter}}
	case n < 80:
		return &Disconnect{OnSession: on, SendWill: sim.chance(50), Sent: sim.recentLease().Ordinal, Orphaned: sim.chance(20)}
	case n < 83:
		return &Evict{Client: client, Delete: sim.chance(50)}
	case n < 90:
		return &PutRecord{Record: Record{"k", client, pick(sim, nil, []byte("v"))}}
	}
	return &Presence{Topic: "room", Name: client, Present: sim.chance(50)}
}

func (sim *simulation) read(seq uint64) (m Stored) {
	at, ok := sim.state.Locate(seq)
	if !ok || sim.log[at.Index] == nil {
		sim.Fatalf("message %d is needed and its frame is gone", seq)
	}
	var bodies Bodies
	err := bodies.Index(sim.log[at.Index])
	if err != nil || !bodies.Read(at, seq, &m) {
		sim.Fatalf("frame %d does not hold message %d: %v", at.Index, seq, err)
	}
	return m
}

// reclaim puts a plan behind the frame's other commits, which make it out of date.
func (sim *simulation) reclaim(b *Builder) {
	policy := Policy{Gain: pick(sim, 0, 1.0), MinBytes: 1, StepBytes: pick[int64](sim, 3000, 1<<30)}
	for _, move := range sim.state.Survey(Alone).Plan(policy) {
		for _, seq := range move.Seqs {
			move.Messages = append(move.Messages, NewCarried(seq, new(sim.read(seq))))
		}
		b.Add(&move.Carry)
	}
	b.Add(&Trim{Floor: sim.state.FloorFor(sim.now, time.Minute, 20_000)})
}

// purge forgets the frames that the state says it can do without, and sees that all it is owed is still whole.
func (sim *simulation) purge() {
	s := sim.state
	needs, _ := s.Needs()
	for index := range sim.log {
		if index < needs {
			delete(sim.log, index)
		}
	}
	wanted := s.pinned.Clone()
	for _, q := range s.queueByID {
		wanted.Union(&q.owed)
	}
	for seq := range wanted.From(0) {
		if got, want := string(sim.read(seq).Message.Body), sim.model.bodies[seq]; got != want {
			sim.Fatalf("message %d reads %.20q and was %.20q", seq, got, want)
		}
	}
}
