package state

import (
	"bytes"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
)

// A Record is a small setting that all nodes share, such as a key, a channel
// or a bridge. The state keeps it and does not look inside.
type Record struct {
	Kind, Name string
	Value      []byte
}

func recordKey(kind, name string) string { return kind + "\x00" + name }

// PutRecord sets a record, or with an empty Value deletes it.
type PutRecord struct {
	Record
	// With Compare, the op fails unless the record's value is Previous.
	Compare  bool
	Previous []byte
	// Quiet marks bookkeeping that changes with traffic and is no reconfiguration.
	Quiet bool

	// Result.
	Existed bool
}

func (*PutRecord) kind() opKind { return opPutRecord }

func (o *PutRecord) code(c *codec.Coder) {
	c.String(&o.Kind)
	c.String(&o.Name)
	c.Bytes(&o.Value)
	c.Flags(&o.Compare, &o.Quiet)
	c.View(&o.Previous)
}

func (o *PutRecord) check(s *State) error {
	if value, _ := s.Record(o.Kind, o.Name); o.Compare && !bytes.Equal(value, o.Previous) {
		return code.Conflict.Errorf("%s %q has changed meanwhile; read it again", o.Kind, o.Name)
	}
	return nil
}

func (o *PutRecord) apply(s *State) {
	if key := recordKey(o.Kind, o.Name); len(o.Value) == 0 {
		_, o.Existed = s.records.Delete(key)
	} else {
		_, o.Existed = s.records.Set(key, o.Value)
	}
	s.out.Reconfigured = s.out.Reconfigured || !o.Quiet
}

// Record returns a record's value, which must not be changed.
func (s *State) Record(kind, name string) ([]byte, bool) { return s.records.Get(recordKey(kind, name)) }

// Records lists the records of one kind, by name.
func (s *State) Records(kind string) (records []Record) {
	prefix := recordKey(kind, "")
	s.records.Ascend(prefix, func(key string, value []byte) bool {
		name, ok := strings.CutPrefix(key, prefix)
		if ok {
			records = append(records, Record{kind, name, value})
		}
		return ok
	})
	return records
}
