package hublink

import (
	"context"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// The kinds of the records that a link keeps, each under its bridge's name.
const (
	PositionKind = "bridge position"
	LedgerKind   = "bridge ledger"
)

// A record is one of those, as it was last read or committed. Its Value is nil if there is none.
type record hub.Record

func (r *record) load(h *hub.Hub, kind, name string, code func(*codec.Coder)) error {
	value, found := h.Record(kind, name)
	if *r = (record{Kind: kind, Name: name, Value: value}); !found {
		return nil
	}
	c := codec.Reader(value)
	code(&c)
	return c.Err()
}

// change returns what commits a new value, provided that nobody has changed or deleted the record meanwhile.
func (r *record) change(code func(*codec.Coder)) hub.RecordChange {
	w := codec.Writer(nil)
	code(&w)
	previous := r.Value
	r.Value = w.Buffer()
	return hub.RecordChange{Record: hub.Record(*r), Compare: true, Previous: previous}
}

func (r *record) save(ctx context.Context, conn *hub.Conn, code func(*codec.Coder)) error {
	_, err := conn.Relay(ctx, nil, nil, func(int) hub.RecordChange { return r.change(code) })
	return err
}
