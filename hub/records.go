package hub

import (
	"cmp"
	"context"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/state"
)

// A Record is a small setting that all nodes share, such as a key or a bridge.
type Record = state.Record

// A RecordChange sets a record within a [Conn.Relay], or with no Value deletes it.
// It is for bookkeeping that moves with messages, and does not fire [Hub.Changed].
type RecordChange struct {
	Record
	// With Compare, the commit fails unless the record's value is Previous.
	Compare  bool
	Previous []byte
}

const maxRecordBytes = 1 << 20

// Record returns a record's value, which must not be changed.
func (h *Hub) Record(kind, name string) ([]byte, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.state.Record(kind, name)
}

// Records lists the records of one kind, by name.
func (h *Hub) Records(kind string) []Record {
	return view(h, func(s *state.State) []Record { return s.Records(kind) })
}

// RecordNames lists the names of the records of one kind, in order.
func (h *Hub) RecordNames(kind string) (names []string) {
	for _, r := range h.Records(kind) {
		names = append(names, r.Name)
	}
	return names
}

func (c *Conn) checkRecord(r Record) error {
	if err := c.checkAdmin("change " + r.Kind + "s"); err != nil {
		return err
	}
	if size := len(r.Name) + len(r.Value); size > maxRecordBytes {
		return code.TooLarge.Errorf("the %s has %d bytes and the limit is %d", r.Kind, size, maxRecordBytes)
	}
	return nil
}

// PutRecord sets a record. Changing a key's closes the connections that used the key.
func (c *Conn) PutRecord(ctx context.Context, kind, name string, value []byte) error {
	return c.putRecord(ctx, "change", Record{Kind: kind, Name: name, Value: value})
}

// DeleteRecord deletes a record.
func (c *Conn) DeleteRecord(ctx context.Context, kind, name string) error {
	return c.putRecord(ctx, "delete", Record{Kind: kind, Name: name})
}

func (c *Conn) putRecord(ctx context.Context, verb string, r Record) error {
	if err := c.checkRecord(r); err != nil {
		return err
	}
	op, err := do(ctx, c, &state.PutRecord{Record: r})
	if err != nil {
		return err
	}
	if len(r.Value) == 0 && !op.Existed {
		// The peers too must have applied the delete that came first.
		return cmp.Or(c.hub.awaitPeers(ctx), code.NotFound.Errorf("there is no %s %.140q", r.Kind, r.Name))
	}
	c.audit(verb+" "+r.Kind+"s", r.Name)
	return c.hub.awaitPeers(ctx)
}
