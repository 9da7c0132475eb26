package hubjson

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Commit returns the commit that c asks for. An error names the item at fault.
func Commit(c *envelope.Commit) (*hub.Commit, error) {
	commit := new(hub.Commit)
	return commit, FillCommit(commit, c)
}

// FillCommit is [Commit] into the lists that commit already has.
func FillCommit(commit *hub.Commit, c *envelope.Commit) error {
	commit.ID = c.ID
	commit.Publish = slices.Grow(commit.Publish[:0], len(c.Publish))[:len(c.Publish)]
	var err error
	for i := range c.Publish {
		if commit.Publish[i], err = c.Publish[i].View(); err != nil {
			return fmt.Errorf("publish[%d]: %w", i, err)
		}
	}
	commit.Ack, err = AppendReceipts(commit.Ack[:0], "ack", c.Ack)
	return err
}

// AppendPublished appends the fields of an [envelope.Published], without braces.
func AppendPublished(dst []byte, p hub.Published) []byte {
	var id [64]byte
	dst = envelope.AppendString(append(dst, `"id":`...), string(p.AppendID(id[:0])))
	dst = appendCursor(dst, p.Cursor)
	if p.Duplicate {
		dst = append(dst, `,"duplicate":true`...)
	}
	return dst
}

// AppendCommitted appends the fields of an [envelope.Committed], without braces.
func AppendCommitted(dst []byte, c hub.Committed) []byte {
	if c.Duplicate {
		return append(dst, `"duplicate":true`...)
	}
	dst = append(dst, `"published":[`...)
	for i, p := range c.Published {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendPublished(append(dst, '{'), p), '}')
	}
	return append(dst, ']')
}

// Settle applies verb to each receipt of s on its own, and gives done those
// that failed, in a list that is never nil unless the request as a whole is
// refused. If all failed, done also gets the first one's error.
//
// A receipt that cannot be read refuses the request, and nothing changes.
func Settle(c *hub.Conn, verb hub.Verb, s *envelope.Settlement, done func([]envelope.Failed, error)) {
	settlement, err := parseSettlement(verb, s)
	if err != nil {
		done(nil, err)
		return
	}
	c.Settle(settlement, func(failures []hub.Failed, err error) {
		if err != nil {
			done(nil, err)
			return
		}
		if len(failures) == len(settlement.Receipts) {
			err = failures[0].Err
		}
		done(Failures(settlement.Receipts, failures), err)
	})
}

// Failures returns what became of some of the receipts, as JSON has it.
func Failures(receipts []hub.Receipt, failures []hub.Failed) []envelope.Failed {
	failed := make([]envelope.Failed, len(failures))
	for i, f := range failures {
		failed[i] = envelope.Failed{Receipt: receipts[f.Index].String(), Code: code.Of(f.Err), Detail: f.Err.Error()}
	}
	return failed
}

// AppendReceipts parses the receipts in a field of that name.
func AppendReceipts(dst []hub.Receipt, field string, texts []string) ([]hub.Receipt, error) {
	dst = slices.Grow(dst, len(texts))
	for i, text := range texts {
		receipt, err := hub.ParseReceipt(text)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
		dst = append(dst, receipt)
	}
	return dst, nil
}

func parseSettlement(verb hub.Verb, s *envelope.Settlement) (settlement hub.Settlement, err error) {
	settlement = hub.Settlement{Verb: verb, Description: s.Description}
	switch {
	case len(s.Receipts) == 0:
		return settlement, code.BadRequest.Errorf(`send "receipts": a list of the receipts that came with the messages`)
	case s.Delay != nil && verb != hub.Release:
		return settlement, code.BadRequest.Errorf(`only a release takes "delay"`)
	case s.Lease != nil && verb != hub.Extend:
		return settlement, code.BadRequest.Errorf(`only an extension takes "lease"`)
	case s.Description != "" && verb != hub.Reject && verb != hub.Release:
		return settlement, code.BadRequest.Errorf(`only a rejection or a release takes "description"`)
	case s.Delay != nil:
		settlement.After = new(time.Duration(*s.Delay))
	case s.Lease != nil:
		settlement.After = new(time.Duration(*s.Lease))
	}
	settlement.Receipts, err = AppendReceipts(nil, "receipts", s.Receipts)
	return settlement, err
}
