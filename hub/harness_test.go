package hub_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubbub-mq/hubbub/durability/memory"
	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/hubtest"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// A rig is a hub on fake time, with an admin's connection to it.
type rig struct {
	*hub.Conn
	t      *testing.T
	hub    *hub.Hub
	store  *memory.Store
	tweaks []func(*hub.Config)
}

func story(t *testing.T, tell func(r *rig), tweaks ...func(*hub.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, store: memory.New(), tweaks: tweaks}
		r.open()
		tell(r)
	})
}

func (r *rig) open() {
	r.hub = hubtest.Start(r.t, append([]func(*hub.Config){func(c *hub.Config) { c.Store = r.store }}, r.tweaks...)...)
	r.Conn = r.connect(access.Local(), nil)
}

func (r *rig) restart() {
	r.ok(r.hub.Close())
	r.open()
}

func (r *rig) connect(id *access.Identity, onClose func(error)) *hub.Conn {
	r.t.Helper()
	c, err := r.hub.Connect(hub.ConnOptions{Identity: id, Protocol: "test", OnClose: onClose})
	r.ok(err)
	r.t.Cleanup(c.Close)
	return c
}

// as returns the same rig seen by another client.
func (r *rig) as(id *access.Identity) *rig {
	other := *r
	other.Conn = r.connect(id, nil)
	return &other
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("unexpected error: %v", err)
	}
}

func (r *rig) fails(err error, want code.Code) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Fatalf("got error %v (%s), want %s", err, code.Of(err), want)
	}
}

func same[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) try(m message.Message) (hub.Published, error) {
	return hub.Await(r.t.Context(), func(done func(hub.Published, error)) { r.Publish(&m, done) })
}

func (r *rig) send(m message.Message) hub.Published {
	r.t.Helper()
	p, err := r.try(m)
	r.ok(err)
	return p
}

func msg(topic, body string) message.Message {
	return message.Message{Topic: topic, Body: []byte(body)}
}

func (r *rig) say(topic string, bodies ...string) (last hub.Published) {
	r.t.Helper()
	for _, body := range bodies {
		last = r.send(msg(topic, body))
	}
	return last
}

func (r *rig) commit(cm hub.Commit) (hub.Committed, error) {
	return hub.Await(r.t.Context(), func(done func(hub.Committed, error)) { r.Commit(&cm, done) })
}

func (r *rig) create(name string, s hub.QueueSettings) {
	r.t.Helper()
	_, err := r.PutQueue(r.t.Context(), name, s, nil)
	r.ok(err)
}

func (r *rig) info(name string) hub.QueueInfo {
	r.t.Helper()
	info, err := r.Queue(r.t.Context(), name)
	r.ok(err)
	return info
}

// take receives all that is ready, which must be the given bodies.
func (r *rig) take(queue string, want ...string) []hub.Delivery {
	r.t.Helper()
	got, err := r.Receive(r.t.Context(), queue, hub.ReceiveOptions{Max: 1000})
	r.ok(err)
	r.bodies(got, want...)
	return got
}

func (r *rig) bodies(got []hub.Delivery, want ...string) {
	r.t.Helper()
	var bodies []string
	for _, d := range got {
		bodies = append(bodies, string(d.Body))
	}
	if !slices.Equal(bodies, want) {
		r.t.Fatalf("got %d messages %.40q, want %d %.40q", len(bodies), bodies[:min(len(bodies), 20)], len(want), want[:min(len(want), 20)])
	}
}

// settle returns the first failure.
func (r *rig) settle(s hub.Settlement, messages ...hub.Delivery) error {
	for _, d := range messages {
		s.Receipts = append(s.Receipts, d.Receipt)
	}
	failed, err := hub.Await(r.t.Context(), func(done func([]hub.Failed, error)) { r.Settle(s, done) })
	if len(failed) > 0 {
		return failed[0].Err
	}
	return err
}

func (r *rig) ack(messages ...hub.Delivery) error {
	return r.settle(hub.Settlement{Verb: hub.Ack}, messages...)
}

// An inbox is a receiver that can be told to have no room.
type inbox struct {
	r *rig

	mu       sync.Mutex
	got      []hub.Delivery
	room     int // negative for no limit
	gaps     int
	position hub.Cursor
	ended    error
}

func (r *rig) inbox() *inbox { return &inbox{r: r, room: -1} }

func (b *inbox) Deliver(d *hub.Delivery) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.room == 0 {
		return false
	}
	b.room--
	b.got = append(b.got, *d.Clone())
	return true
}

func (b *inbox) Gap()                  { b.locked(func() { b.gaps++ }) }
func (b *inbox) Position(c hub.Cursor) { b.locked(func() { b.position = c }) }
func (b *inbox) Ended(err error)       { b.locked(func() { b.ended = err }) }

func (b *inbox) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *inbox) setRoom(n int) {
	synctest.Wait()
	b.locked(func() { b.room = n })
	b.r.Wake()
}

func (b *inbox) drain() (got []hub.Delivery) {
	synctest.Wait()
	b.locked(func() { got, b.got = b.got, nil })
	return got
}

// want takes what has come since the last call, which must be the given bodies.
func (b *inbox) want(bodies ...string) []hub.Delivery {
	b.r.t.Helper()
	got := b.drain()
	b.r.bodies(got, bodies...)
	return got
}

func (r *rig) subscribe(o hub.SubscribeOptions) *inbox {
	r.t.Helper()
	b := r.inbox()
	s, err := r.Subscribe(o, b)
	r.ok(err)
	s.Start()
	return b
}

func (r *rig) listen(filters ...string) *inbox {
	r.t.Helper()
	return r.subscribe(hub.SubscribeOptions{Filters: filters})
}

func (r *rig) stream(queue string, prefetch int) (*inbox, *hub.Consumer) {
	r.t.Helper()
	b := r.inbox()
	k, err := r.Consume(r.t.Context(), queue, hub.ConsumeOptions{Prefetch: prefetch}, b)
	r.ok(err)
	k.Start()
	return b, k
}

// A device is an MQTT client's connection.
type device struct {
	*hub.Session
	*inbox
	rig *rig
}

func (r *rig) device(o hub.SessionOptions, filters ...hub.Filter) *device {
	r.t.Helper()
	own := r.as(r.Identity())
	d := &device{inbox: own.inbox(), rig: own}
	var err error
	d.Session, err = own.OpenSession(r.t.Context(), o, d.inbox)
	r.ok(err)
	d.Start()
	if len(filters) > 0 {
		d.subscribe(filters...)
	}
	return d
}

func (d *device) subscribe(filters ...hub.Filter) {
	d.r.t.Helper()
	granted, err := hub.Await(d.r.t.Context(), func(done func([]hub.Granted, error)) { d.Subscribe(filters, done) })
	d.r.ok(err)
	for _, g := range granted {
		d.r.ok(g.Err)
	}
}

func (d *device) ackAll(messages []hub.Delivery) {
	for _, m := range messages {
		d.Ack(m.Receipt)
	}
}

func (d *device) hangUp(g hub.Goodbye) {
	synctest.Wait()
	d.Close(g)
	d.rig.Close()
	synctest.Wait()
}
