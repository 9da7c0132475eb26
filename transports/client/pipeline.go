package client

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// The window of ops that await an answer. When it is full, submit waits.
const (
	windowBytes = maxFrameBytes
	windowOps   = 1000
)

// A messageOp is a publish or a request as it goes over WebSocket.
type messageOp struct {
	Op      string            `json:"op"`
	Ref     uint64            `json:"ref"`
	Timeout envelope.Duration `json:"timeout,omitempty"`
	envelope.Envelope
}

// A flight is an op on its way to the hub and back.
type flight struct {
	ref   uint64
	op    []byte
	once  bool // it must not be sent twice
	start time.Time
	sent  bool // guarded by the pipeline's mutex

	done   chan struct{} // closed once the fields below are set
	answer *frame
	err    error
}

func (f *flight) weight() int64 { return int64(max(len(f.op), windowBytes/windowOps)) }

// A pipeline sends ops over one socket without waiting for their answers.
// When the socket breaks it opens another, and sends what is unanswered in the same order.
type pipeline struct {
	client     *Client
	repeatable bool // its ops, unless volatile, may be sent twice
	window     *semaphore.Weighted
	lastRef    atomic.Uint64

	mu      sync.Mutex
	flights map[uint64]*flight
	socket  *socket // nil while there is none
	running bool
}

func (p *pipeline) init(c *Client, repeatable bool) {
	p.client, p.repeatable = c, repeatable
	p.window, p.flights = semaphore.NewWeighted(windowBytes), map[uint64]*flight{}
}

// submit sends op, or leaves it to be sent when there is a socket.
func (p *pipeline) submit(ctx context.Context, op *messageOp) (*flight, error) {
	op.Ref = p.lastRef.Add(1)
	data, err := envelope.Append(make([]byte, 0, len(op.Body)+len(op.Topic)+128), op)
	if err != nil {
		return nil, err
	}
	if len(data) > maxFrameBytes {
		return nil, code.TooLarge.Errorf("the message takes %d bytes to send, and no hub takes over %d; split it, or send a link to it", len(data), maxFrameBytes)
	}
	f := &flight{ref: op.Ref, op: data, once: !p.repeatable || op.Volatile, done: make(chan struct{})}
	if err := p.window.Acquire(ctx, f.weight()); err != nil {
		return nil, err
	}
	f.start = time.Now()

	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running {
		if err := p.client.spawn(p.run); err != nil {
			p.window.Release(f.weight())
			return nil, err
		}
		p.running = true
	}
	p.flights[f.ref] = f
	if p.socket != nil {
		p.send(f)
	}
	return f, nil
}

// await returns f's answer. If ctx ends first, f is given up.
func (p *pipeline) await(ctx context.Context, f *flight) (*frame, error) {
	select {
	case <-f.done:
	case <-ctx.Done():
		p.mu.Lock()
		p.giveUp(f, context.Cause(ctx))
		p.mu.Unlock()
	}
	return f.answer, f.err
}

// run keeps a socket open. Once one has broken, it goes on only while there is something to send.
func (p *pipeline) run() {
	life, pacer := p.client.life, newPacer()
	for first := true; ; first = false {
		s, err := p.client.dial(life)
		if err == nil {
			err = p.serve(s, pacer)
		}
		if life.Err() != nil {
			err = ErrClosed
		}
		if !p.regroup(err) {
			return
		}
		if first || s != nil { // once for each outage
			p.client.config.Logger.Warn("trying the hub again", "error", err)
		}
		pacer.wait(life)
	}
}

// serve sends what is waiting, and hands out answers until s breaks.
func (p *pipeline) serve(s *socket, pacer *pacer) error {
	p.attach(s)
	defer s.close()
	defer p.attach(nil)
	for {
		answer, err := s.read()
		if err != nil {
			return err
		}
		err = answer.err()
		if p.repeatable && (answer.Code == code.Unavailable || answer.Code == code.OutcomeUnknown) {
			return err // start afresh, so that this op is repeated ahead of those behind it
		}
		pacer.Reset()
		p.mu.Lock()
		if f := p.flights[answer.Ref]; f != nil {
			p.land(f, answer, err)
		}
		p.mu.Unlock()
	}
}

func (p *pipeline) attach(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.socket = s; s != nil {
		for _, ref := range slices.Sorted(maps.Keys(p.flights)) {
			p.send(p.flights[ref])
		}
	}
}

// regroup gives up the flights that get no further try after err, and reports whether any are left.
func (p *pipeline) regroup(err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Those behind a repeatable op go with it, or they would be stored past a hole.
	broken := false
	for _, ref := range slices.Sorted(maps.Keys(p.flights)) {
		f := p.flights[ref]
		broken = broken && p.repeatable || !p.client.mayRetry(f.start, err)
		if broken || f.once && f.sent {
			p.giveUp(f, err)
		}
	}
	p.running = len(p.flights) > 0
	return p.running
}

// The methods below need p.mu.

func (p *pipeline) send(f *flight) {
	f.sent = true
	p.socket.write(f.op)
}

func (p *pipeline) giveUp(f *flight, err error) {
	if p.flights[f.ref] == nil {
		return // its answer has just come
	}
	if f.sent {
		err = doubt(err)
	}
	p.land(f, nil, err)
}

func (p *pipeline) land(f *flight, answer *frame, err error) {
	delete(p.flights, f.ref)
	p.window.Release(f.weight())
	f.op, f.answer, f.err = nil, answer, err
	close(f.done)
}
