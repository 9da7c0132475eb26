package load

import (
	"fmt"
	"strconv"
	"time"
)

// A publisher sends to one topic.
type publisher interface {
	add(body []byte) // to the next write; does not keep body
	flush() error
	confirmed() (int, error) // waits for acknowledgements, and says how many came
}

// A subscriber waits for the next thing from its broker, and passes on any bytes that may hold bodies.
type subscriber interface {
	next(see func(frame []byte) error) error
}

// A receiver is a subscriber that has nothing to answer.
type receiver func() (frame []byte, err error)

func (r receiver) next(see func([]byte) error) error {
	frame, err := r()
	if err != nil {
		return err
	}
	return see(frame)
}

// A protocol makes the clients of a flow. Topics and filters are in MQTT's syntax.
type protocol struct {
	prepare   func(t *trial) error // creates the queue or stream, if there is one
	publish   func(t *trial, id, topic string) (publisher, error)
	subscribe func(t *trial, id string, filters ...string) (subscriber, error)
	verify    func(t *trial) error // if set, checks the broker once all has arrived
}

// A suffix puts message n on a topic below its publisher's.
type suffix func(topic []byte, n int) []byte

// distinct gives each message a topic of its own.
var distinct = numbered('/')

func numbered(separator byte) suffix {
	return func(topic []byte, n int) []byte { return strconv.AppendInt(append(topic, separator), int64(n), 10) }
}

// A layout says who gets a publisher's messages.
type layout int

const (
	paired    layout = iota // the subscriber with its number
	broadcast               // every subscriber
	competing               // any one subscriber
)

// A shape describes traffic, whatever protocol carries it.
type shape struct {
	layout                  layout
	publishers, subscribers int
	inFlight                int  // unacknowledged messages per publisher; 0 if the protocol has no acknowledgement
	keys                    int  // per publisher, if order is kept only within a key
	unordered               bool // no order is promised
	wildcard                bool // in pairs, the messages are on topics one level below the publisher's
	asJSON                  bool // each body is a field of a JSON object

	// If an interval is set, each publisher writes a burst of messages that often, whatever the broker does.
	interval time.Duration
	burst    int
}

func (s shape) perSecond() int { return s.publishers * s.burst * int(time.Second/s.interval) }

// A flow is publishers and subscribers at work, with every message accounted for.
type flow struct {
	shape
	protocol
	senders   []*sender
	latencies []time.Duration // when paced by an interval, which allows one subscriber
}

func newFlow(t *trial, p protocol, s shape) (*flow, error) {
	f := &flow{shape: s, protocol: p}
	for i := range s.publishers {
		f.senders = append(f.senders, newSender(s, i, t.Size))
	}
	if p.prepare != nil {
		return f, p.prepare(t)
	}
	return f, nil
}

// startSubscribers makes a flow whose publishers are yet to connect.
func startSubscribers(t *trial, p protocol, s shape) (*flow, error) {
	f, err := newFlow(t, p, s)
	if err != nil {
		return nil, err
	}
	return f, f.connectSubscribers(t)
}

// startFlow connects everybody.
func startFlow(t *trial, p protocol, s shape) (*flow, error) {
	f, err := startSubscribers(t, p, s)
	if err != nil {
		return nil, err
	}
	return f, f.connectPublishers(t)
}

func (t *trial) topic(i int) string { return fmt.Sprintf("%s/%d", t.name, i) }

func (t *trial) clientID(role string, i int) string { return fmt.Sprintf("%s-%s%d", t.name, role, i) }

func (f *flow) connectPublishers(t *trial) error {
	return t.each(f.publishers, func(i int) (err error) {
		s := f.senders[i]
		s.publisher, err = f.publish(t, t.clientID("p", i), t.topic(i))
		if err == nil && f.interval > 0 && f.inFlight > 0 {
			t.repeat(func() error { _, err := s.confirmed(); return err })
		}
		return err
	})
}

func (f *flow) connectSubscribers(t *trial) error {
	listeners := make([]func([]byte) error, f.subscribers)
	for i := range listeners {
		listeners[i] = f.listener(i, t.Size)
	}
	return t.each(f.subscribers, func(i int) error {
		filter := t.name + "/#"
		if f.wildcard {
			filter = t.topic(i) + "/+"
		} else if f.layout == paired || f.publishers == 1 {
			filter = t.topic(i % f.publishers)
		}
		sub, err := f.subscribe(t, t.clientID("s", i), filter)
		if err == nil {
			t.repeat(func() error { return sub.next(listeners[i]) })
		}
		return err
	})
}

// listener adds subscriber i to the accounts, and returns the function that checks and counts what it gets.
func (f *flow) listener(i, size int) func(frame []byte) error {
	first, heard := 0, f.senders
	if f.layout == paired {
		first, heard = i, f.senders[i:i+1]
	}
	tracks, checkers := make([]*track, len(heard)), make([]checker, len(heard))
	for j, s := range heard {
		if f.layout != competing || i == 0 {
			s.tracks = append(s.tracks, &track{checker: f.newChecker(), wake: s.wake})
		}
		tracks[j] = s.tracks[len(s.tracks)-1]
		checkers[j] = tracks[j].checker
		if f.layout == competing && f.keys == 0 {
			checkers[j] = &ascending{shared: checkers[j]}
		}
	}
	see := func(publisher, n int) error {
		j := publisher - first
		if j < 0 || j >= len(heard) {
			return fmt.Errorf("subscriber %d got a message of publisher %d, which was not for it", i, publisher)
		}
		if err := checkers[j].see(n); err != nil {
			return fmt.Errorf("from publisher %d to subscriber %d: %w", publisher, i, err)
		}
		if f.interval > 0 {
			f.latencies = append(f.latencies, heard[j].age(n))
		}
		tracks[j].arrive()
		return nil
	}
	return func(frame []byte) error { return eachBody(frame, size, see) }
}

func (f *flow) newChecker() checker {
	switch {
	case f.keys > 0:
		return &byKey{seen: make([]int, f.keys)}
	case f.unordered || f.layout == competing:
		return &once{}
	}
	return &inOrder{}
}
