package link

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// strikesToSuspect is how many links must end on one message before another is tried ahead of it.
const strikesToSuspect = 2

// suspects remembers, from one link to the next, what was being sent when they ended.
type suspects struct {
	unanswered atomic.Bool    // the broker has answered nothing that the newest link sent
	strikes    map[uint64]int // by Seq
}

func (s *suspects) strike(seq uint64) {
	if s.strikes == nil {
		s.strikes = map[uint64]int{}
	}
	s.strikes[seq]++
}

// accuses reports whether a link's end may be the fault of the message that it was sending.
// An error with a code is the hub's own, or says that the broker is busy.
func accuses(err error) bool {
	return code.Of(err) == code.Internal && !errors.Is(err, context.Canceled)
}

// lull is how long suspects wait for another message to try the broker with.
const lull = time.Second

// sendWarily finds a message that makes the broker hang up, which is how
// MQTT 3.1.1 refuses one. It sends one at a time, until the broker takes one.
//
// A message is parked only if it ends the link both before and after the broker
// has taken another. So a broker that hangs up on all has none parked.
func (o *outlet) sendWarily(ctx context.Context) error {
	var aside []*Parcel
	p, err := o.nextOrSuspect(ctx, &aside)
	if err != nil {
		return err
	}
	if err := o.await(ctx, o.launch(ctx, p)); err != nil {
		if accuses(err) {
			o.suspects.strike(p.Seq)
		}
		return err
	}
	for _, p := range aside {
		if err := o.await(ctx, o.launch(ctx, p)); err != nil {
			if accuses(err) {
				o.out.Settle([]Claim{p.Claim}, []error{Refusal("it hangs up on this message, and not on others: %v", err)})
			}
			o.suspects.unanswered.Store(true) // the next may be a suspect too
			return err
		}
	}
	o.suspects.strikes = nil
	return nil
}

// nextOrSuspect sets suspects aside and returns the first other message, or if none comes the first suspect.
func (o *outlet) nextOrSuspect(ctx context.Context, aside *[]*Parcel) (*Parcel, error) {
	p, err := o.next(ctx)
	ctx, cancel := context.WithTimeout(ctx, lull)
	defer cancel()
	for err == nil && o.suspects.strikes[p.Seq] >= strikesToSuspect {
		*aside = append(*aside, p)
		p, err = o.next(ctx)
	}
	if errors.Is(err, context.DeadlineExceeded) && len(*aside) > 0 {
		p, *aside, err = (*aside)[0], (*aside)[1:], nil
	}
	return p, err
}
