package hublink

import (
	"cmp"
	"context"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/seqset"
)

// An account is what one hub remembers of a bridge. The hubs swap theirs after
// the greetings, and each draws the same conclusions from the two.
type account struct {
	self storeID
	// From its position.
	from   storeID
	held   mark
	stored []uint64
	// From its ledger; never empty.
	marks []mark
}

func (a *account) code(c *codec.Coder) {
	a.from.code(c)
	codeMark(c, &a.held)
	codeSeqs(c, &a.stored, maxUnsettled)
	if codec.Slice(c, &a.marks, codeMark); len(a.marks) == 0 {
		c.Fail()
	}
}

// follows reports whether the numbers that a has stored mean the same messages to their sender.
func (a *account) follows(sender *account) bool {
	return a.from == sender.self && slices.Contains(sender.marks, a.held)
}

const restored = "the %s hub was restored or repaired. What it had sent since its backup may come again, and what it had taken in since is lost"

// replaced returns a notice if a is another store than witness knew.
func (a *account) replaced(role string, witness *account) string {
	switch knew := witness.from; {
	case knew.Hub == "" || knew == a.self:
		return ""
	case knew.Hub != a.self.Hub:
		return notice("the %s hub was wiped or replaced: it was %s and is %s. What it had not yet sent is lost", role, knew.Hub, a.self.Hub)
	}
	return notice(restored, role)
}

// setBack returns a notice if a has forgotten something that witness saw it send or store.
func (a *account) setBack(role string, witness *account) string {
	forgotSending := witness.held.number >= a.marks[0].number && !slices.Contains(a.marks, witness.held)
	forgotStoring := a.held.number < witness.marks[0].number
	switch {
	case !forgotSending && !forgotStoring:
		return ""
	case a.held == mark{} && a.marks[0] == mark{}:
		return notice("the %s hub does not remember this bridge: it was deleted there, its client_id or the name of its credential has changed, "+
			"or that hub was restored from before it first connected. What was in flight may come again", role)
	}
	return notice(restored, role)
}

// compare returns a notice if either hub is not as the other left it.
func compare(dialling, answering *account) string {
	return cmp.Or(dialling.replaced("dialling", answering), answering.replaced("answering", dialling),
		dialling.setBack("dialling", answering), answering.setBack("answering", dialling))
}

// resume takes up the bridge where the two hubs left it. news is a notice that the greetings have brought.
func (e *exchange) resume(ctx context.Context, news string) (err error) {
	// The link is by now the queue's one consumer, so all that earlier links committed has been applied here.
	if e.position, err = loadPosition(e.hub, e.name); err != nil {
		return err
	}
	e.ledger.marks = []mark{{}}
	if err := e.ledger.load(e.hub, LedgerKind, e.name, e.ledger.code); err != nil {
		return err
	}
	p := e.position
	ours := &account{storeOf(e.hub), p.from, p.held, slices.Collect(p.stored.From(0)), e.ledger.marks}
	theirs, err := e.swap(ctx, ours)
	if err != nil {
		return err
	}
	dialling, answering := theirs, ours
	if e.dialled {
		dialling, answering = ours, theirs
	}
	if news = cmp.Or(compare(dialling, answering), news); news != "" {
		p.notice = news
		e.journal.Logger.Warn("a bridged hub is not as it was", "notice", news)
	}
	if !ours.follows(theirs) {
		p.stored = seqset.Set{}
	}
	if theirs.follows(ours) {
		for _, seq := range theirs.stored {
			e.answered.Add(seq)
		}
	}
	e.ledger.resume(theirs.held)
	// A store that has changed is entered only with its first mark, or a link that ends before that would misread the old one.
	p.from, p.bridge = cmp.Or(p.from, e.peer.storeID), e.peer.Bridge
	return p.save(ctx, e.own, p.code)
}

// swap sends ours and returns the other hub's. One goes first, as a socket may not have room for both.
func (e *exchange) swap(ctx context.Context, ours *account) (*account, error) {
	w := codec.Writer([]byte{frameAccount})
	if ours.code(&w); !e.dialled {
		if err := e.socket.write(ctx, w.Buffer()); err != nil {
			return nil, err
		}
	}
	kind, payload, err := e.socket.read()
	if err != nil {
		return nil, err
	}
	theirs, r := &account{self: e.peer.storeID}, codec.Reader(payload)
	if theirs.code(&r); kind != frameAccount || r.Err() != nil || len(theirs.from.Hub) > maxReasonBytes {
		return nil, errMalformed
	}
	if e.dialled {
		err = e.socket.write(ctx, w.Buffer())
	}
	return theirs, err
}
