package link

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

const (
	// InboundWindow is how many messages a broker may send ahead of their acknowledgements.
	InboundWindow = 256
	// AnswerTimeout is how long a broker may take to acknowledge a message.
	AnswerTimeout = time.Minute

	// ViaHeader carries a message's path through brokers, which have no field for it.
	ViaHeader = "hubbub-via"
)

// A Broker is a connection to a broker that is not a hub.
type Broker interface {
	// Send starts to send m, after those before it. It is for one goroutine.
	Send(ctx context.Context, m *message.Message) Confirm
	// Close waits for the connection's goroutines. The link's life has ended.
	Close()
}

// A Confirm waits for the broker's answer to a message. An error from
// [Refusal] parks the message; any other ends the link.
type Confirm func(context.Context) error

// Answered returns a Confirm that need not wait.
func Answered(err error) Confirm { return func(context.Context) error { return err } }

// Refusal returns the error for a message that the broker will never take.
func Refusal(format string, args ...any) error {
	return code.InvalidMessage.Errorf("the broker refused it: "+format, args...)
}

// Busy returns the error for a message that the broker may take later. It ends the link, and is held against no message.
func Busy(reason string) error {
	return code.LimitReached.Errorf("the broker has no room: %s", reason)
}

// An Arrival is a message from a broker.
type Arrival struct {
	message.Message
	Ack func() error
}

// A DialFunc connects to a broker. It passes what comes in to arrive, which
// blocks while there is no room, and ends l if the connection is lost.
type DialFunc func(l *Life, b *Bridge, arrive func(Arrival)) (Broker, error)

// Forward runs one link to a broker, at least once each way, and returns why it ended.
func Forward(ctx context.Context, b *Bridge, dial DialFunc) error {
	return Live(ctx, func(l *Life) error {
		conn, err := Connect(b.Hub, l.End)
		if err != nil {
			return err
		}
		defer conn.Close()
		// A session's messages can come before the handshake is over.
		in := inlet{b, conn, make(chan Arrival, InboundWindow), b.Hub.ID(), b.brokerID()}
		l.Go(in.run)
		broker, err := dial(l, b, func(a Arrival) {
			select {
			case in.arrivals <- a:
			case <-l.Done():
			}
		})
		if err != nil {
			l.End(err) // before conn is closed under the inlet
			return err
		}
		defer broker.Close()
		if out, err := OpenOutflow(l, b.Hub, conn, b.Queue, message.MaxBatchItems, b.Journal); err != nil {
			l.End(err)
		} else {
			b.Journal.Enter(Connected)
			newOutlet(b, broker, out).start(l)
		}
		return l.Wait()
	})
}

// brokerID stands for the broker in a message's path, and does not give its address away.
func (b *Bridge) brokerID() string {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(b.URL))
	return fmt.Sprintf("%s-%x", b.Kind(), sum.Sum64())
}

// takeHeader removes the headers of a name from m, and returns the last one's value.
func takeHeader(m *message.Message, name string) (value string) {
	m.Headers = slices.DeleteFunc(m.Headers, func(h message.Header) bool {
		if h.Name == name {
			value = h.Value
		}
		return h.Name == name
	})
	return value
}

func takePath(m *message.Message) []string { return strings.Fields(takeHeader(m, ViaHeader)) }

// An inlet stores what a broker sends, and then acknowledges it.
type inlet struct {
	*Bridge
	conn      *hub.Conn
	arrivals  chan Arrival
	self, far string
}

func (in inlet) run(ctx context.Context) error {
	for {
		var batch []Arrival
		select {
		case a := <-in.arrivals:
			batch = append(batch, a)
		case <-ctx.Done():
			return nil
		}
		for range len(in.arrivals) {
			batch = append(batch, <-in.arrivals)
		}
		if err := in.store(ctx, batch); err != nil {
			return err
		}
	}
}

func (in inlet) store(ctx context.Context, batch []Arrival) error {
	messages, refusals := make([]message.Message, len(batch)), make([]error, len(batch))
	for i := range batch {
		messages[i] = batch[i].Message
		refusals[i] = in.admit(&messages[i])
	}
	for done := 0; done < len(batch); {
		n, err := Intake{Conn: in.conn, Journal: in.Journal}.Store(ctx, messages[done:], refusals[done:], nil)
		for ; err == nil && n > 0; n, done = n-1, done+1 {
			if err = in.park(ctx, &messages[done], refusals[done]); err == nil {
				err = batch[done].Ack()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in inlet) admit(m *message.Message) error {
	if m.Via = append(takePath(m), in.far); slices.Contains(m.Via, in.self) {
		return ErrSeen
	}
	if IsAddress(m.ReplyTo) {
		m.ReplyTo = ""
	}
	return in.Import(m)
}

// park keeps a refused message in hub:invalid, since the broker would drop it or send it for ever.
func (in inlet) park(ctx context.Context, m *message.Message, refusal error) error {
	if refusal == nil || errors.Is(refusal, ErrSeen) {
		return nil
	}
	if m.Sender = in.Queue; len(m.Body) > message.MaxBatchBytes {
		m.Body, refusal = m.Body[:message.MaxBatchBytes], fmt.Errorf("%w; only the start of the body is kept", refusal)
	}
	_, err := hub.Await(ctx, func(done func(hub.Published, error)) { in.conn.Park(m, refusal, done) })
	return err
}
