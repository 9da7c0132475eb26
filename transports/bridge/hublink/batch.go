package hublink

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/hubbub-mq/hubbub/hub/codec"
	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

// What a decoded batch takes in memory besides its bytes: for itself and each
// message, for each header and hop, and for each number.
const structBytes, partBytes, seqBytes = 256, 32, 8

// A batch is the next messages of the sender's queue.
type batch struct {
	mark     mark
	settled  []uint64 // the sender owes them no more, so the receiver may forget them
	seqs     []uint64
	messages []message.Message
	share    share // of the inbox
}

func (b *batch) append(next *batch) {
	b.mark, b.settled = next.mark, append(b.settled, next.settled...)
	b.seqs, b.messages = append(b.seqs, next.seqs...), append(b.messages, next.messages...)
	b.share.add(next.share)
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

func overhead(m *message.Message) int { return structBytes + partBytes*(len(m.Headers)+len(m.Via)) }

// fitting returns how many of the parcels make a batch, now that prefixes and headers have made them larger.
func fitting(parcels []link.Parcel) int {
	bytes := 0
	for i := range parcels {
		if bytes += parcels[i].Size() + overhead(&parcels[i].Message); bytes > batchBytes && i > 0 {
			return i
		}
	}
	return len(parcels)
}

// A packed batch says what it will take in memory, so that the receiver can find room before it unpacks it.
type packed struct {
	plainBytes, overheadBytes uint64
	compressed                []byte
}

func (p *packed) codeSizes(c *codec.Coder) {
	codec.Int(c, &p.plainBytes)
	codec.Int(c, &p.overheadBytes)
}

func encodeBatch(m mark, settled []uint64, parcels []link.Parcel) []byte {
	size, extra := 32+2*len(settled), structBytes+seqBytes*len(settled)
	for i := range parcels {
		size, extra = size+parcels[i].Size()+32, extra+overhead(&parcels[i].Message)
	}
	w, seqs := codec.Writer(make([]byte, 0, size)), seqsOf(parcels)
	codeMark(&w, &m)
	codeSeqs(&w, &settled, window)
	codeSeqs(&w, &seqs, message.MaxBatchItems)
	for i := range parcels {
		parcels[i].Code(&w)
	}
	frame := codec.Writer(append(make([]byte, 0, size/2), frameBatch))
	(&packed{plainBytes: uint64(len(w.Buffer())), overheadBytes: uint64(extra)}).codeSizes(&frame)
	return compressor().EncodeAll(w.Buffer(), frame.Buffer())
}

func seqsOf(parcels []link.Parcel) []uint64 {
	seqs := make([]uint64, len(parcels))
	for i := range parcels {
		seqs[i] = parcels[i].Seq
	}
	return seqs
}

func readPacked(payload []byte, maxBytes int) (p packed, err error) {
	const maxOverhead = frameSlack + partBytes*message.MaxHeaderBytes // one message of the smallest parts
	r := codec.Reader(payload)
	if p.codeSizes(&r); r.Err() != nil || p.plainBytes > uint64(maxBytes) || p.overheadBytes < structBytes || p.overheadBytes > maxOverhead {
		return p, errMalformed
	}
	p.compressed = r.Buffer()
	return p, nil
}

func (p packed) bytes() int64 { return int64(p.plainBytes + p.overheadBytes) }

func (p packed) unpack() (*batch, error) {
	plain, err := decompressor().DecodeAll(p.compressed, make([]byte, 0, p.plainBytes))
	if err != nil {
		return nil, errMalformed
	}
	r, b := codec.Reader(plain), new(batch)
	codeMark(&r, &b.mark)
	codeSeqs(&r, &b.settled, window)
	codeSeqs(&r, &b.seqs, message.MaxBatchItems)
	b.messages = make([]message.Message, len(b.seqs))
	extra := structBytes + seqBytes*len(b.settled)
	for i := range b.messages {
		b.messages[i].Code(&r)
		extra += overhead(&b.messages[i])
	}
	if r.Err() != nil || uint64(extra) > p.overheadBytes {
		return nil, errMalformed
	}
	return b, nil
}
