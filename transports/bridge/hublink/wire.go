package hublink

import (
	"errors"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// version changes with the coding of any frame, or of a message.
const version = 1

// A frame is one WebSocket message, and starts with its kind.
const (
	frameGreeting = 'G' // JSON; the first each way
	frameAccount  = 'C' // the second each way
	frameBatch    = 'B'
	frameAnswer   = 'A'
	framePulse    = 'P' // a sign of life, with any reason why the sender cannot store
)

const (
	// batchBytes is what a batch holds, unless it is one larger message.
	batchBytes = 512 << 10
	// frameSlack is room for what a batch takes besides its messages' bytes.
	frameSlack = 256 << 10
	// maxReasonBytes keeps an answer that refuses a whole batch within a frame.
	maxReasonBytes = 500
)

var errMalformed = code.BadRequest.Errorf("the other hub sent something that is not the bridge protocol")

// A greeting introduces a hub. The one that dials goes first.
type greeting struct {
	storeID
	Version   int `json:"version"`
	BodyBytes int `json:"body_bytes"`

	// From the hub that dials.
	Bridge            string   `json:"bridge,omitempty"`
	ClientID          string   `json:"client_id,omitempty"`
	In                []string `json:"in,omitempty"`
	MaxBytesPerSecond int      `json:"max_bytes_per_second,omitempty"`

	// From the hub that answers.
	Notice string `json:"notice,omitempty"`
	Error  string `json:"error,omitempty"`
}

// codeSeqs codes up to limit numbers, as steps from one to the next.
func codeSeqs(c *codec.Coder, seqs *[]uint64, limit int) {
	if n := c.Len(len(*seqs)); n > limit {
		c.Fail()
	} else if c.Reading() {
		*seqs = make([]uint64, n)
	}
	var previous uint64
	for i, seq := range *seqs {
		step := seq - previous // wraps around for a redriven message
		codec.Int(c, &step)
		previous += step
		(*seqs)[i] = previous
	}
}

// An answer says which mark is stored, and what became of the oldest messages that
// have had none: for each it has the reason why it was refused, or nothing if it is stored.
func encodeAnswer(held uint64, refusals []error) []byte {
	w := codec.Writer([]byte{frameAnswer})
	count := len(refusals)
	codec.Int(&w, &held)
	codec.Int(&w, &count)
	for i, err := range refusals {
		if err != nil && !errors.Is(err, link.ErrSeen) {
			reason := err.Error()
			reason = reason[:min(len(reason), maxReasonBytes)]
			codec.Int(&w, &i)
			w.StringView(&reason)
		}
	}
	return w.Buffer()
}

func decodeAnswer(payload []byte) (held uint64, outcomes []error, err error) {
	r := codec.Reader(payload)
	var count, i uint64
	codec.Int(&r, &held)
	if codec.Int(&r, &count); count > message.MaxBatchItems {
		return 0, nil, errMalformed
	}
	outcomes = make([]error, count)
	for len(r.Buffer()) > 0 {
		var reason string
		codec.Int(&r, &i)
		if r.StringView(&reason); i >= count {
			return 0, nil, errMalformed
		}
		outcomes[i] = errors.New("the other hub refused it: " + reason)
	}
	if r.Err() != nil {
		return 0, nil, errMalformed
	}
	return held, outcomes, nil
}
