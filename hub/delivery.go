package hub

import (
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Receiver is a transport's end of a subscription, a consumer or a session.
// The hub makes one call at a time. A call must not block, nor call the hub.
type Receiver interface {
	// Deliver takes a message, which is valid only during the call. It reports
	// false if there is no room, and the hub offers it again after [Conn.Wake].
	Deliver(*Delivery) bool
	// Gap says that messages may have been missed.
	Gap()
	// Position says that nothing up to the cursor is still to come. It is called
	// once the retained values are through, and now and then while all is quiet.
	Position(Cursor)
	// Ended says that the hub has ended the subscription or consumer, and why.
	Ended(error)
}

// A Delivery is a message on its way to a client. Its Time is set, its TTL is
// what is left, and its ID is set only if the publisher chose one.
type Delivery struct {
	message.Message
	Cursor   Cursor // zero if the message is not stored
	Retained bool   // a retained value, sent because the subscription is new

	// On a message from a queue.
	Receipt Receipt
	Attempt int
	// On a dead or invalid message: why, and after how many attempts.
	Reason, Description string
	Attempts            int

	// For a [Session].
	MQTT struct {
		QoS               uint8
		Retain, Duplicate bool
		PacketID          uint16 // zero unless the session's state chose it
		SubscriptionIDs   []uint32
	}

	birth   Cursor // the generated id: the cursor as it was when first stored
	origin  uint64
	expired bool
	live    *live // while it is being offered
}

// load makes d the delivery of a stored message.
func (d *Delivery) load(h *Hub, seq uint64, m *state.Stored, now time.Duration) {
	*d = Delivery{Message: m.Message, Cursor: h.cursor(seq), birth: Cursor{m.Epoch, seq}, origin: m.Origin}
	if d.Time.IsZero() {
		d.Time = state.Time{Wall: m.Wall}.Date()
	}
	if d.TTL > 0 {
		d.TTL = max(d.TTL-max(now-m.Steady, 0), 0)
		d.expired = d.TTL == 0
	}
}

func (d *Delivery) explain(n state.Note) {
	d.Reason, d.Description, d.Attempts = n.Reason, n.Description, int(n.Attempts)
}

// AppendID appends the message's id: the publisher's, or else one that never changes and has no dot.
func (d *Delivery) AppendID(dst []byte) []byte { return appendID(dst, d.ID, d.birth) }

// MessageID returns what [Delivery.AppendID] appends.
func (d *Delivery) MessageID() string { return string(d.AppendID(make([]byte, 0, 32))) }

func appendID(dst []byte, chosen string, birth Cursor) []byte {
	if chosen != "" {
		return append(dst, chosen...)
	}
	return birth.append(dst)
}

// Clone returns a copy that stays valid. Its bytes must not be changed.
func (d *Delivery) Clone() *Delivery {
	clone := *d
	clone.live, clone.MQTT.SubscriptionIDs = nil, slices.Clone(d.MQTT.SubscriptionIDs)
	clone.Detach()
	return &clone
}

// Defer runs f once the hub has offered the rest of the frame that d is in. A
// transport starts writing then, so that each client gets it all in one system call.
// Outside a frame, and for leases, which come last and all together, it runs f at once.
func (d *Delivery) Defer(f func()) {
	if l := d.live; l != nil && l.inFrame {
		l.deferred = append(l.deferred, f)
	} else {
		f()
	}
}
