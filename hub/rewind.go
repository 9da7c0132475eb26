package hub

import (
	"cmp"
	"context"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/history"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/hub/state"
	"github.com/hubbub-mq/hubbub/hub/where"
)

// movesPerCommit keeps a redrive or a rewind from stalling other traffic.
const movesPerCommit = 4096

// Redrive sends messages of NAME:dead or NAME:invalid back to NAME alone, with
// fresh attempts: those with the given cursors, or with nil all. It returns how many.
func (c *Conn) Redrive(ctx context.Context, name string, only []Cursor) (count int, err error) {
	const action = "redrive messages"
	if len(only) > message.MaxBatchItems {
		return 0, code.TooLarge.Errorf("there are %d messages to redrive and the limit is %d; split them, or redrive all", len(only), message.MaxBatchItems)
	}
	op := &state.Redrive{OnQueue: state.OnQueue{Name: name}}
	for _, cursor := range only {
		if cursor.epoch == c.hub.epoch {
			op.Seqs = append(op.Seqs, cursor.seq)
		}
	}
	first, err := administer(ctx, c, action, name, op)
	if err != nil || only != nil {
		return first.Count, err
	}
	// Going by cursor, so that a message which fails again at once is not redriven twice.
	for after, through := uint64(0), view(c.hub, (*state.State).Seq); after < through; {
		owed, err := c.hub.owed(name, after, movesPerCommit)
		if len(owed) == 0 {
			return count, err
		}
		op.Seqs = op.Seqs[:0]
		for _, m := range owed {
			op.Seqs, after = append(op.Seqs, m.Seq), m.Seq
		}
		applied, err := do(ctx, c, op)
		if count += applied.Count; err != nil {
			return count, err
		}
	}
	return count, nil
}

// Rewind makes a queue owe again what the history holds for it from a point on, and returns how many that adds.
func (c *Conn) Rewind(ctx context.Context, name string, to Point) (int, error) {
	if err := c.checkAdmin("rewind queues"); err != nil {
		return 0, err
	}
	info, unknown := c.hub.queue(name)
	after, err := c.hub.rewindPoint(to)
	if err = cmp.Or(unknown, err); err != nil {
		return 0, err
	}
	count, err := c.refill(ctx, name, info.Settings, after, view(c.hub, (*state.State).Seq))
	if err == nil || count > 0 {
		c.audit("rewind queues", name)
	}
	return count, err
}

func (h *Hub) rewindPoint(p Point) (after uint64, err error) {
	after, gap := h.resolve(p)
	if gap && !p.After.IsZero() {
		return 0, code.Gap.Errorf("the history no longer reaches back to that cursor; give a later one, or a time")
	}
	return after, nil
}

// refill adds the history's messages in a range to a queue, and lets it lease again whatever happens.
func (c *Conn) refill(ctx context.Context, name string, s QueueSettings, after, through uint64) (count int, err error) {
	h, op := c.hub, &state.Refill{OnQueue: state.OnQueue{Name: name}}
	bytes := 0
	send := func() error {
		applied, err := do(context.WithoutCancel(ctx), c, op)
		op.Messages, bytes, count = op.Messages[:0], 0, count+applied.Count
		return err
	}
	var d Delivery
	r := reader{hub: h}
	span := history.Range{Filters: append([]string{QueuePrefix + name}, s.Topics...), After: after, Through: through}
	for seq := range h.scan(span, false) {
		var ok bool
		if ok, err = r.deliver(seq, &d); !ok {
			err = cmp.Or(err, code.Gap.Errorf("the history moved on during the rewind; start from a later point"))
			break
		}
		v := state.Verdict{Pass: true}
		if s.Where != "" && !strings.HasPrefix(d.Topic, QueuePrefix) {
			v = h.filters.judge(state.Binding{Where: s.Where}, &where.Input{Message: &d.Message})
		}
		if !d.expired && (v.Pass || v.Error != "") {
			op.Messages = append(op.Messages, state.Refilled{Seq: seq, Key: strings.Clone(d.Key), TTL: d.TTL, FilterError: v.Error})
			bytes += len(d.Key) + len(v.Error)
		}
		if len(op.Messages) == movesPerCommit || bytes > fullFrameBytes {
			err = send()
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
	}
	if op.Last = true; err == nil {
		err = send()
	}
	if err != nil {
		h.note(&state.Refill{OnQueue: op.OnQueue, Last: true})
	}
	return count, err
}
