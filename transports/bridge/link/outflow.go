package link

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	// WindowBytes bounds what a link holds unsettled. The rest stays on disk.
	WindowBytes = 16 << 20
	// readyBytes bounds the part of that which is in memory, as it has yet to be sent.
	readyBytes = 1 << 20
	// parcelBytes is about what a parcel takes besides its message's bytes.
	parcelBytes = 320
	chunkBytes  = 32 << 10
)

// ErrSeen stands for a message that is already where it is going. It is acknowledged and passed over.
var ErrSeen = errors.New("the message has been there before")

var errExpired = errors.New("its ttl passed")

// A Claim is what it takes to settle a message.
type Claim struct {
	Seq     uint64 // its place in the hub's order
	receipt hub.Receipt
	bytes   int
	// fleeting marks a reply with a ttl. Anyone may send one, so it is dropped where another would be parked.
	fleeting bool
}

// A Parcel is a message on its way out.
type Parcel struct {
	message.Message
	Claim
	expires time.Time // zero is never
}

// An Outflow takes messages from a bridge's queue, in order, for one link.
// One goroutine may call Next while another calls Settle.
type Outflow struct {
	life    *Life
	conn    *hub.Conn
	queue   string
	journal *Journal
	path    []string // this hub alone
	arrived Nudge

	mu      sync.Mutex
	waiting []Parcel
	ready   int    // bytes that waiting takes
	held    int    // bytes, until they are settled
	chunk   []byte // what the newest parcels point into
}

// OpenOutflow leases up to window messages at a time, until conn is closed.
func OpenOutflow(l *Life, h *hub.Hub, conn *hub.Conn, queue string, window int, j *Journal) (*Outflow, error) {
	o := &Outflow{life: l, conn: conn, queue: queue, journal: j, path: []string{h.ID()}, arrived: NewNudge()}
	err := conn.ConsumeAlone(l, queue, window, (*receiver)(o))
	if errors.Is(err, code.UnknownQueue) {
		return nil, code.UnknownQueue.Errorf("the queue %s was deleted; put the bridge again to make it anew", queue)
	}
	return o, err
}

// A receiver is the side of an outflow that the hub sees.
type receiver Outflow

func (o *receiver) Deliver(d *hub.Delivery) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held >= WindowBytes || o.ready >= readyBytes {
		return false
	}
	o.waiting = append(o.waiting, Parcel{Message: d.Message, Claim: Claim{receipt: d.Receipt, bytes: d.Size()}})
	p := &o.waiting[len(o.waiting)-1]
	_, p.Seq = d.Cursor.Parts()
	o.detach(&p.Message, p.bytes)
	if p.ID, p.Delay = d.MessageID(), 0; d.TTL > 0 || d.Expired() {
		p.expires, p.fleeting = time.Now().Add(d.TTL), strings.HasPrefix(p.Topic, hub.BridgeReplyPrefix)
	}
	o.held, o.ready = o.held+p.bytes, o.ready+p.bytes+parcelBytes
	o.arrived.Send()
	return true
}

// detach copies m's bytes, or a slow link would keep a whole frame in memory for each message.
func (o *receiver) detach(m *message.Message, size int) {
	if size += 256; cap(o.chunk)-len(o.chunk) < size {
		o.chunk = make([]byte, 0, max(size, chunkBytes))
	}
	w := codec.Writer(o.chunk)
	m.Code(&w)
	r := codec.Reader(w.Buffer()[len(o.chunk):])
	m.Code(&r)
	o.chunk = w.Buffer()
}

func (o *receiver) Gap()                {}
func (o *receiver) Position(hub.Cursor) {}
func (o *receiver) Ended(err error)     { o.life.End(err) }

// Next waits for messages, and returns one or as many as fit into maxBytes.
// Each has this hub added to its path and has been through prepare. Those that
// prepare refuses, that have expired or that have been to far are settled here.
func (o *Outflow) Next(ctx context.Context, maxBytes int, far string, prepare func(*message.Message) error) ([]Parcel, error) {
	for {
		taken, now := o.take(maxBytes), time.Now()
		o.conn.Wake()
		ready := taken[:0]
		var claims []Claim
		var outcomes []error
		for i := range taken {
			p := &taken[i]
			err := o.stamp(p, far, now)
			if err == nil {
				err = prepare(&p.Message)
			}
			if err == nil {
				ready = append(ready, *p)
			} else {
				claims, outcomes = append(claims, p.Claim), append(outcomes, err)
			}
		}
		if o.Settle(claims, outcomes); len(ready) > 0 {
			return ready, nil
		}
		if len(taken) == 0 {
			if err := o.arrived.Wait(ctx); err != nil {
				return nil, err
			}
		}
	}
}

func (o *Outflow) take(maxBytes int) []Parcel {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for bytes := 0; n < min(len(o.waiting), message.MaxBatchItems); n++ {
		if bytes += o.waiting[n].bytes; bytes > maxBytes && n > 0 {
			break
		}
		o.ready -= o.waiting[n].bytes + parcelBytes
	}
	taken := o.waiting[:n:n]
	if o.waiting = o.waiting[n:]; len(o.waiting) == 0 {
		o.waiting = nil
	}
	return taken
}

func (o *Outflow) stamp(p *Parcel, far string, now time.Time) error {
	if slices.Contains(p.Via, far) {
		return ErrSeen
	}
	if !p.expires.IsZero() {
		if p.TTL = max(p.expires.Sub(now), 0); p.TTL == 0 && !o.conn.Reprieved(p.receipt) {
			return errExpired
		}
	}
	if len(p.Via) == 0 {
		p.Via = o.path
	} else {
		p.Via = append(p.Via, o.path...)
	}
	return nil
}

// Settle acknowledges each message whose outcome is nil, and parks in
// QUEUE:invalid each that was refused. It takes up to [message.MaxBatchItems].
func (o *Outflow) Settle(claims []Claim, outcomes []error) {
	if len(claims) == 0 {
		return
	}
	acks := make([]hub.Receipt, 0, len(claims))
	var bytes, sent, refused int
	for i, c := range claims {
		bytes += c.bytes
		switch err := outcomes[i]; {
		case err == nil:
			sent++
			fallthrough
		case errors.Is(err, ErrSeen):
			acks = append(acks, c.receipt)
		case errors.Is(err, errExpired): // the hub dead-letters it
			o.conn.Settle(hub.Settlement{Verb: hub.Return, Receipts: []hub.Receipt{c.receipt}}, nil)
		case c.fleeting:
			acks, refused = append(acks, c.receipt), refused+1
		default:
			refused++
			o.conn.Settle(hub.Settlement{Verb: hub.Reject, Receipts: []hub.Receipt{c.receipt}, Description: err.Error()}, nil)
		}
	}
	o.journal.count(sent, 0, refused)
	if len(acks) > 0 {
		o.conn.Settle(hub.Settlement{Verb: hub.Ack, Receipts: acks}, nil)
	}
	o.mu.Lock()
	o.held -= bytes
	o.mu.Unlock()
	o.conn.Wake()
}
