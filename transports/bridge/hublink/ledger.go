package hublink

import (
	"crypto/rand"
	"encoding/binary"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/codec"
)

// maxMarks is how many marks may be on their way. Past it the sender waits, and its batches grow.
const maxMarks = 64

// A mark names one moment of a sender's store. The sender commits a new one
// before it sends, and the receiver commits it with the messages.
//
// A store that is put back from a copy keeps its epoch and gives its numbers to
// other messages. But it lacks the marks that were made after the copy, and no
// clock or counter brings them back. So if a sender has the mark that its
// receiver holds, they mean the same messages by the same numbers.
type mark struct{ number, nonce uint64 }

func codeMark(c *codec.Coder, m *mark) {
	codec.Int(c, &m.number)
	codec.Int(c, &m.nonce)
}

// A ledger is the marks that the other hub may hold, oldest first. It is known
// to have stored the first, which on a new bridge is the zero mark.
type ledger struct {
	record
	marks []mark
	last  uint64 // the highest number that either hub has seen
}

func (l *ledger) code(c *codec.Coder) { codec.Slice(c, &l.marks, codeMark) }

// resume drops the marks that earlier links lost on the way, now that the other hub holds held.
func (l *ledger) resume(held mark) {
	if slices.Contains(l.marks, held) {
		l.marks[0] = held
	}
	l.marks, l.last = l.marks[:1], max(l.marks[0].number, held.number)
}

// confirm drops the marks before the one that the other hub says it has stored, and reports whether there were any.
func (l *ledger) confirm(number uint64) bool {
	i := slices.IndexFunc(l.marks, func(m mark) bool { return m.number == number })
	l.marks = l.marks[max(i, 0):]
	return i > 0
}

func (l *ledger) add() mark {
	var nonce [8]byte
	_, _ = rand.Read(nonce[:]) // it never fails
	l.last++
	m := mark{l.last, binary.LittleEndian.Uint64(nonce[:])}
	l.marks = append(l.marks, m)
	return m
}
