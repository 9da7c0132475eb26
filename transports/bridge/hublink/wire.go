package hublink

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// version changes with anything in this file, or with the coding of a message.
const version = 1

// A frame is one WebSocket message, and starts with its kind.
const (
	frameGreeting = 'G' // JSON; the first each way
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
	Version   int    `json:"version"`
	Hub       string `json:"hub"`
	Epoch     uint64 `json:"epoch"`
	Seq       uint64 `json:"seq"` // of its newest message
	BodyBytes int    `json:"body_bytes"`

	// From the hub that dials.
	Bridge            string   `json:"bridge,omitempty"`
	ClientID          string   `json:"client_id,omitempty"`
	In                []string `json:"in,omitempty"`
	MaxBytesPerSecond int      `json:"max_bytes_per_second,omitempty"`

	// From the hub that answers.
	Notice string `json:"notice,omitempty"`
	Error  string `json:"error,omitempty"`
}

// A batch is the next messages of the sender's queue.
type batch struct {
	floor    uint64 // the sender has settled all below it, on disk
	seqs     []uint64
	messages []message.Message
	weight   int64 // about what it takes in memory
}

var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(batchBytes)) // the options are valid
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// fitting returns how many of the parcels make a batch, now that prefixes and headers have made them larger.
func fitting(parcels []link.Parcel) int {
	bytes := 0
	for i := range parcels {
		if bytes += parcels[i].Size(); bytes > batchBytes && i > 0 {
			return i
		}
	}
	return len(parcels)
}

func encodeBatch(floor uint64, parcels []link.Parcel) []byte {
	size := 16
	for i := range parcels {
		size += parcels[i].Size() + 32
	}
	w := codec.Writer(make([]byte, 0, size))
	codec.Int(&w, &floor)
	w.Len(len(parcels))
	var previous uint64
	for i := range parcels {
		step := parcels[i].Seq - previous // wraps around for a redriven message
		codec.Int(&w, &step)
		previous = parcels[i].Seq
		parcels[i].Code(&w)
	}
	frame := binary.AppendUvarint(append(make([]byte, 0, size/2), frameBatch), uint64(len(w.Buffer())))
	return compressor().EncodeAll(w.Buffer(), frame)
}

func decodeBatch(payload []byte, maxBytes int) (*batch, error) {
	size, n := binary.Uvarint(payload)
	if n <= 0 || size > uint64(maxBytes) {
		return nil, errMalformed
	}
	plain, err := decompressor().DecodeAll(payload[n:], make([]byte, 0, size))
	if err != nil {
		return nil, errMalformed
	}
	r, b := codec.Reader(plain), new(batch)
	codec.Int(&r, &b.floor)
	count := r.Len(0)
	if count > message.MaxBatchItems {
		return nil, errMalformed
	}
	const structBytes, partBytes = 256, 32
	b.seqs, b.messages, b.weight = make([]uint64, count), make([]message.Message, count), int64(size)
	var seq, step uint64
	for i := range count {
		codec.Int(&r, &step)
		seq += step
		m := &b.messages[i]
		m.Code(&r)
		b.seqs[i], b.weight = seq, b.weight+int64(structBytes+partBytes*(len(m.Headers)+len(m.Via)))
	}
	if r.Err() != nil {
		return nil, errMalformed
	}
	return b, nil
}

// An answer says what became of the oldest messages that have had none: for
// each it has the reason why it was refused, or nothing if it is stored.
func encodeAnswer(refusals []error) []byte {
	w := codec.Writer([]byte{frameAnswer})
	count := len(refusals)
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

func decodeAnswer(payload []byte) (outcomes []error, err error) {
	r := codec.Reader(payload)
	var count, i uint64
	if codec.Int(&r, &count); count > message.MaxBatchItems {
		return nil, errMalformed
	}
	outcomes = make([]error, count)
	for len(r.Buffer()) > 0 {
		var reason string
		codec.Int(&r, &i)
		if r.StringView(&reason); i >= count {
			return nil, errMalformed
		}
		outcomes[i] = errors.New("the other hub refused it: " + reason)
	}
	if r.Err() != nil {
		return nil, errMalformed
	}
	return outcomes, nil
}
