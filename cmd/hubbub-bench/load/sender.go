package load

import (
	"slices"
	"sync/atomic"
	"time"
)

const (
	// Without acknowledgements, at most this much is on its way to a subscriber: too little for any broker to drop.
	unacknowledgedBytes = 512 << 10
	framingBytes        = 128
	maxInFlightBytes    = 2 << 20
	pacedWindow         = 1 << 15 // how far a paced publisher may get ahead
)

// A sender drives one publisher, at most window messages ahead of its slowest subscriber.
type sender struct {
	publisher
	message, body []byte // body is within message
	inFlight      int
	window        int
	sent          atomic.Int64
	tracks        []*track
	wake          chan struct{}

	epoch  time.Time
	sentAt []atomic.Int64 // since epoch, by number modulo pacedWindow
}

func newSender(s shape, number, size int) *sender {
	n := &sender{message: newBody(size, number), wake: make(chan struct{}, 1), epoch: time.Now()}
	n.body = n.message
	if s.asJSON {
		const before, after = `{"total":120,"note":"`, `"}`
		n.message = slices.Concat([]byte(before), n.body, []byte(after))
		n.body = n.message[len(before):]
	}
	n.inFlight = min(s.inFlight, max(1, maxInFlightBytes/size))
	n.window = 4 * n.inFlight
	if s.inFlight == 0 {
		n.window = unacknowledgedBytes / (size + framingBytes)
		if s.layout != paired {
			n.window /= s.publishers
		}
		n.window = max(1, n.window)
	}
	if s.interval > 0 {
		n.sentAt = make([]atomic.Int64, pacedWindow)
	}
	return n
}

// write sends the next n messages at once.
func (s *sender) write(n int) error {
	first := int(s.sent.Add(int64(n))) - n
	for i := range n {
		setNumber(s.body, first+i)
		s.add(s.message)
	}
	return s.flush()
}

// send goes as fast as it may for count messages or until stopped, and waits for them to arrive.
func (s *sender) send(t *trial, count int, stop *atomic.Bool) error {
	unconfirmed := 0
	for {
		if stop.Load() {
			count = 0
		}
		if count == 0 && unconfirmed == 0 {
			return s.await(t, 0)
		}
		n := min(count, s.inFlight-unconfirmed)
		if s.inFlight == 0 {
			n = min(count, max(1, s.window/4))
		}
		if n > 0 {
			if err := s.await(t, s.window-n); err != nil {
				return err
			}
			if err := s.write(n); err != nil {
				return err
			}
			count -= n
		}
		if s.inFlight > 0 {
			confirmed, err := s.confirmed()
			if err != nil {
				return err
			}
			unconfirmed += n - confirmed
		}
	}
}

// pace sends on a schedule that the broker cannot slow, so that a stall delays every message sent during it.
// A message's clock starts at its write, since a late timer is the load's fault, less any time that the broker held it back.
func (s *sender) pace(t *trial, interval time.Duration, burst int, stop *atomic.Bool) error {
	var heldBack time.Duration
	for due := time.Now(); ; due = due.Add(interval) {
		time.Sleep(time.Until(due))
		offered := time.Since(s.epoch) - heldBack
		if err := s.await(t, pacedWindow-burst); err != nil {
			return err
		}
		for i := range int64(burst) {
			s.sentAt[(s.sent.Load()+i)%pacedWindow].Store(int64(offered))
		}
		if err := s.write(burst); err != nil {
			return err
		}
		if stop.Load() {
			return s.await(t, 0)
		}
		heldBack = max(0, time.Since(s.epoch)-offered-interval)
	}
}

func (s *sender) age(n int) time.Duration {
	return time.Since(s.epoch) - time.Duration(s.sentAt[n%pacedWindow].Load())
}

// await returns once no subscriber is more than behind messages short.
func (s *sender) await(t *trial, behind int) error {
	want := s.sent.Load() - int64(behind)
	for _, k := range s.tracks {
		for k.wanted.Store(want); k.arrived.Load() < want; {
			select {
			case <-s.wake:
			case <-t.ctx.Done():
				return t.ctx.Err()
			}
		}
	}
	return nil
}

// A track is the account of one publisher's messages at one subscriber, or at all that compete.
type track struct {
	checker         checker
	arrived, wanted atomic.Int64
	wake            chan<- struct{}
}

func (k *track) arrive() {
	if k.arrived.Add(1) == k.wanted.Load() {
		select {
		case k.wake <- struct{}{}:
		default:
		}
	}
}
