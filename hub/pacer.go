package hub

import (
	"context"
	"time"

	"github.com/hubbub-mq/hubbub/hub/state"
)

const (
	// shortestTurn is how long background work runs between two rests on a lightly loaded node.
	shortestTurn = 200 * time.Microsecond
	longestTurn  = 5 * time.Millisecond
	// restsPerTurn leaves three quarters of the time to the traffic.
	restsPerTurn = 3
)

// A pacer is the [state.Turns] of one piece of background work. While messages
// are coming it cuts the work into short turns: Go would let it have a core
// for 10 ms at a time, and does not look at the network while anything can run.
type pacer struct {
	hub    *Hub
	ctx    context.Context
	urgent bool // the work is not to rest

	began time.Time
	turn  time.Duration
	seq   uint64
	busy  time.Time // when a new message was last seen

	reads readLimit

	rested time.Duration // in all
}

func (h *Hub) pacer(ctx context.Context, urgent bool) *pacer {
	return &pacer{hub: h, ctx: ctx, urgent: urgent, began: time.Now(), turn: shortestTurn}
}

func (p *pacer) Lock()   { p.hub.mu.Lock() }
func (p *pacer) Unlock() { p.hub.mu.Unlock() }

func (p *pacer) Rest() {
	if p.urgent || time.Since(p.began) < p.turn && !p.reads.due() {
		return
	}
	ended := time.Now()
	if seq := view(p.hub, (*state.State).Seq); seq != p.seq {
		p.seq, p.busy = seq, ended
	}
	// A turn can run over, on a read from the disk above all, and the rest then makes up for it.
	rest := restsPerTurn * min(shortestTurn+max(ended.Sub(p.began)-p.turn, 0), longestTurn)
	rest = max(rest, p.reads.settle(view(p.hub, (*state.State).LogBytes), ended))
	if ended.Sub(p.busy) < janitorInterval/10 {
		sleep(p.ctx, rest, nil)
	}
	// A busy node lets the work resume late. A longer turn then keeps up its share.
	p.began = time.Now()
	p.rested += p.began.Sub(ended)
	p.turn = min(max((p.began.Sub(ended)-rest)/restsPerTurn, shortestTurn), longestTurn)
}

func (p *pacer) counts() state.Counts {
	return view(p.hub, func(s *state.State) *state.State { return s }).Counts(p)
}
