package link

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/message"
)

// An outlet sends a bridge's queue to a broker, and settles what the broker answers.
type outlet struct {
	*Bridge
	broker    Broker
	out       *Outflow
	pace      Pace
	self, far string
	flight    chan flying // as large as the outflow's window
}

type flying struct {
	Claim
	confirm Confirm
}

func newOutlet(b *Bridge, broker Broker, out *Outflow) *outlet {
	return &outlet{b, broker, out, NewPace(b.MaxBytesPerSecond), b.Hub.ID(), b.brokerID(), make(chan flying, message.MaxBatchItems)}
}

func (o *outlet) start(l *Life) {
	l.Go(o.send)
	l.Go(o.settle)
}

// next returns one message, so that each has its ttl as of when it is sent.
func (o *outlet) next(ctx context.Context) (*Parcel, error) {
	parcels, err := o.out.Next(ctx, 0, o.far, o.prepare)
	if err != nil {
		return nil, err
	}
	return &parcels[0], nil
}

func (o *outlet) prepare(m *message.Message) error {
	// A broker's own bridge brings a message back as a client would, with its path still in a header.
	earlier := takePath(m)
	if slices.Contains(earlier, o.self) {
		return ErrSeen
	}
	m.Headers = append(m.Headers, message.Header{Name: ViaHeader, Value: strings.Join(append(earlier, m.Via...), " ")})
	if IsAddress(m.ReplyTo) {
		m.ReplyTo = ""
	}
	return o.Export(m)
}

func (o *outlet) launch(ctx context.Context, p *Parcel) flying {
	if err := o.pace.Wait(ctx, p.Size()); err != nil {
		return flying{p.Claim, Answered(err)}
	}
	return flying{p.Claim, o.broker.Send(ctx, &p.Message)}
}

func (o *outlet) send(ctx context.Context) error {
	if o.suspects.unanswered.Load() {
		if err := o.sendWarily(ctx); err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		p, err := o.next(ctx)
		if err != nil {
			return err
		}
		if first {
			o.suspects.unanswered.Store(true)
		}
		select {
		case o.flight <- o.launch(ctx, p):
		case <-ctx.Done():
			return nil
		}
	}
}

func (o *outlet) settle(ctx context.Context) error {
	for {
		select {
		case f := <-o.flight:
			if err := o.await(ctx, f); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

var errNoAnswer = errors.New("the broker has not acknowledged a message for " + AnswerTimeout.String())

// await settles a message by the broker's answer, or returns why there was none.
func (o *outlet) await(ctx context.Context, f flying) error {
	ctx, cancel := context.WithTimeoutCause(ctx, AnswerTimeout, errNoAnswer)
	defer cancel()
	outcome := f.confirm(ctx)
	if outcome != nil && !errors.Is(outcome, code.InvalidMessage) {
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		return outcome
	}
	o.suspects.unanswered.Store(false)
	o.out.Settle([]Claim{f.Claim}, []error{outcome})
	return nil
}
